# shellcheck shell=dash
# Following processes, attaching to them, and the budget.

measure launched/fork -r work -- shapes forked
measure launched/dlopen -r plugin_work -- dlopened
measure launched/last_jump -r jumper -- last_jump

# An untraced process on the same file rules out unfiltered probes.
gated shapes forked
measure untraced/spawned -r work -- shapes spawned
measure untraced/thread_executed -r work -- shapes thread_executed
measure leaderless -r work -- shapes leader_exited
release

gated threads
attached attached/threads --overhead off -r worker_region

mkdir /sys/fs/cgroup/chosen
gated nested
echo "${waiter:?}" >/sys/fs/cgroup/chosen/cgroup.procs
watched attached/cgroup --cgroup /sys/fs/cgroup/chosen --comm absent --overhead off -r outer -r inner

# While one CPU is busy, QEMU may hardly run the other, so the tool shares its target's.
read -r self _ </proc/self/stat
taskset -p 1 "$self" >/dev/null
gated costs mixed 100000
attached budget --overhead 10% -r busy -r quiet
