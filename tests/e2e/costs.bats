#!/usr/bin/env bats
# What the budget charges besides hits. How much a target loses is for the benchmarks to show.

load helpers

@test "calls on several CPUs at once add up, from each CPU's copy of their row" {
	exact -r contended --slowest 3 -- bin/contends
	holds '[.slowest[0].tail_calls, row("contended").calls]' '.[0] * 100 == .[1]'
}

# run_jobs NAME WAY MILLISECONDS: leaves their number in $JOBS.
run_jobs() {
	tell "$@"
	JOBS=${REPLY% *}
}

# A copy that nothing else runs, so that its probes can be system-wide.
start_spawner() {
	cp bin/spawns bin/libplugin.so .
	puppet app ./spawns
}

@test "breakpoints that no child hits are charged, and the budget takes them out" {
	start_spawner
	attach -p "${PID[app]}" -r 'job_9*' --overhead 0.5% --by region -o result.json
	run_jobs app exec 700
	stop tool
	holds 'row("job_999")' '.calls == 0 and .coverage == null'
	holds .overhead '.probes_ns > 0'
}

@test "the calls of short children are estimated or given as a lower bound, never wrong" {
	start_spawner
	attach -p "${PID[app]}" -r 'job_*' --by region -o result.json
	run_jobs app exec 1500
	stop tool
	holds 'row("job_000")' ".calls < $JOBS and
		(.coverage == null or (.estimated.calls / $JOBS - 1 | fabs) <= 0.15)"
}

@test "short programs that ran between windows make a lower bound, not an exact count" {
	cp bin/spawns .
	puppet shell bash -c 'echo; read -r; for i in {1..40}; do ./spawns job; done; echo; read -r'
	attach -p "${PID[shell]}" -r './spawns:job_*' --comm none --overhead 0.1% --by region -o result.json
	tell shell go
	stop tool
	holds 'row("job_000")' '.calls < 40 and .coverage == null'
	holds 'row("job_999")' '.calls == 0 and .coverage == null'
}

@test "children whose notices are read late keep their system-wide probes" {
	start_spawner
	attach --comm spawns -r job_000 --overhead off --by region -o result.json
	kill -STOP "${PID[tool]}"
	run_jobs app fork 300
	kill -CONT "${PID[tool]}"
	stop tool
	is 'row("job_000") | [.calls, .coverage]' "[$JOBS,1]"
}

@test "an untraced process that runs a program with system-wide probes is charged" {
	start_spawner
	cp spawns target
	puppet target ./target
	ln target untraced
	attach --comm target -r 'job_9*' --overhead off -o result.json
	./untraced job
	stop tool
	holds .overhead '.probes_ns > 0'
	is '[.regions[].calls] | add // 0' 0
}

@test "a library that comes and goes is charged for its breakpoints each time" {
	start_spawner
	attach -p "${PID[app]}" -r ./libplugin.so:plugin_work --overhead off -o result.json
	run_jobs app dlopen 500
	stop tool
	holds .overhead ".probes_ns > 100 * $JOBS"
}

has_interval() { [[ $(tail -n 1 tool.out | jq "$1") == true ]]; }

@test "threads that start too fast are skipped and marked, and followed again when they slow down" {
	start_spawner
	attach -p "${PID[app]}" -r job_000 --overhead 0.1% -I 200ms --format json
	echo thread 2000 >&"${TO[app]}"
	eventually has_interval '.lost | tostring | test("threads that started too fast")'
	has_interval '.processes[0].total["minor-faults"] == null and .regions[0].coverage == null'
	hear app
	eventually has_interval '.processes[0].total["minor-faults"] == 0'
}
