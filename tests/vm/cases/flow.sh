# shellcheck shell=dash
# What rests on the kernel's registers, signals and user memory, which differ between machines.

measure refault --returns exits -r trapping_leaf -- signals refaulting
for scenario in direct:ends_in_popular pointer:pointed_at left:ends_in_jump_out library:library_forwarder; do
	measure "returns/${scenario%:*}" -r "${scenario#*:}" -- returns "${scenario%:*}"
done
measure returns/catches -r ends_in_check -- relies catches
measure returns/indirect -r tail_indirect -- tails indirect
measure returns/loop -r loops_to_entry -- branches loop
measure nesting -r usdt:nest__start..nest__done -- usdt nested
measure ifunc -r dispatched -- symbols ifunc

# It stays parked at its second gate until the measurement has ended.
gated gonap leaves
mkdir panic
regionstat stat -o panic/result.json --overhead off -p "${waiter:?}" -r main.crash -r main.wait \
	2>panic/stderr &
tool=$!
until grep -qs regionstat panic/stderr; do sleep 0.05; done
echo >&4
until grep -qs parked /tmp/gated; do sleep 0.05; done
kill -TERM "$tool"
wait "$tool"
echo $? >panic/status
release
mv /tmp/gated panic/truth
