#!/usr/bin/env bats
# What older kernels and other architectures use, forced here. counters.bats and tests/vm
# have the tests without bpf_perf_event_read_value.

load helpers

@test "without uprobe_multi: threads, nesting, children and semaphores" {
	export REGIONSTAT_WITHOUT=uprobe-multi
	exact -r worker_region -- bin/threads
	exact_both_ways -r outer -r inner -- bin/nested
	exact -r work -- bin/shapes spawned
	exact -r usdt:order__start..order__done -- bin/usdt
}

@test "without uprobe_multi: an attached process, its threads and an untraced process" {
	export REGIONSTAT_WITHOUT=uprobe-multi
	puppet app
	puppet untraced
	watch -p "${PID[app]}" -r work
	is_unprobed untraced
	contains "$(cat "/proc/${PID[tool]}"/fdinfo/*)" '^link_type:.perf'
	tell app threads 5
	stop tool
	is 'calls("work")' 5
	eventually is_unprobed app
}

@test "without uprobe_multi: the budget" {
	REGIONSTAT_WITHOUT=uprobe-multi measure --overhead 2% -r empty_push -- \
		bin/costs empty_push 300000000
	holds 'row("empty_push")' '.calls < 3e7 and .coverage != 1'
}

@test "without the fault tracepoints: traps are still counted by mode" {
	export REGIONSTAT_WITHOUT=fault-tracepoints
	exact -r touch -- bin/touch
	exact -r read_fresh -r map_populate -- bin/kernel_side
	exact -r trapping_leaf -- bin/signals segfaulting
}

@test "without the fault tracepoints: a new library is noticed, and faults are timed" {
	export REGIONSTAT_WITHOUT=fault-tracepoints
	exact -r plugin_work -- bin/dlopened
	exact -r touch -e faults -- bin/touch
	holds 'row("touch").total' '.["fault-time"] > 0 and .["fault-time"] <= .["wall-time"]'
}

@test "where a uretprobe would trip seccomp, a confined process gets none" {
	export REGIONSTAT_WITHOUT=seccomp-fix
	exact -r confined -- bin/seccomp
	run -0 regionstat stat --dry-run --returns hook -r confined -- bin/seccomp
	contains "$output" ' entry '
	lacks "$output" ' uretprobe +[0-9]'
}

@test "with every fallback at once" {
	export REGIONSTAT_WITHOUT=uprobe-multi,fault-tracepoints,counter-times,seccomp-fix
	exact -e +time -r outer -r inner -- bin/nested
	exact -r thrower -- bin/throws
}
