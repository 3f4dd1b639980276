# shellcheck shell=dash
# Profiles of a program without frame pointers.

profile() {
	local dir="$1"
	shift
	record "$dir" regionstat profile -o "$dir/result.json" "$@"
}

dd if=/dev/zero of=/var/tmp/swap bs=1M count=4 2>/dev/null
mkswap /var/tmp/swap >/dev/null && swapon /var/tmp/swap
profile faults -r region -r signalled -r ask_time -r leaves -r plunge -r grows_stack \
	-r reads_cold -r all_kinds -- paths all_faults
swapoff /var/tmp/swap
rm 'mapped;<file>'

profile waits -r naps -e off-cpu-time -- paths waits
profile kernel --kernel -r naps -e off-cpu-time -- paths waits
profile growth -e resident-growth -- leaks 5

if has_pmu; then
	# QEMU notices that an instruction counter has overflowed only at the next tick of the clock.
	LENGTH=60000000 profile instructions -r loops -e instructions:u -c 100003 -- paths spins
	LENGTH=10000000 profile cycles -r loops -e cycles -c 200003 -- paths spins
fi

for program in frames frames-debug frames-bare gocalls; do
	profile "$program" -- "$program"
done
