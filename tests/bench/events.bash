# shellcheck shell=bash
# A run pays only for the events that it asks for.

is_counted() {
	"$BUILD/regionstat" stat -e "$1" -o result.json -- true 2>/dev/null &&
		jq -e '.events | all(.available)' result.json >/dev/null
}

bench_events() {
	local event events=()
	echo "what each event adds to a call, over wall-time alone"
	for event in cpu-time minor-faults page-faults voluntary-switches read-bytes tsc cycles \
		instructions cache-misses; do
		if is_counted "$event"; then
			events+=("$event")
		else
			echo "  $event is unavailable here"
		fi
	done
	once() {
		local OPTIONS=(-e "$1")
		loop_under regionstat "$1" costs empty_push ./costs empty_push 100000
	}
	rounds 7 once wall-time "${events[@]}"
	show "wall-time alone, ns" '.["wall-time"]'
	for event in "${events[@]}"; do
		show "$event, ns more" ".[\"$event\"] - .[\"wall-time\"]"
	done
}

bench_counters() {
	local count counters=(cycles instructions branches branch-misses)
	# The kernel ignores config1 here, but it makes each a counter of its own.
	is_counted cycles || counters=("msr/tsc,config1="{0..3}/)
	if ! is_counted "${counters[0]}"; then
		echo "this host has neither a PMU nor tsc"
		return
	fi
	echo "what each added perf counter costs: ${counters[*]}"
	once() {
		local counter OPTIONS=(-e cpu-time)
		for counter in "${counters[@]:0:$1}"; do
			OPTIONS+=(-e "$counter")
		done
		loop_under regionstat "call $1" costs empty_push ./costs empty_push 100000
		loop_under regionstat "switch $1" costs '' ./costs switches 50000
	}
	rounds 5 once 0 1 2 3 4
	show "a call, with none, ns" '.["call 0"]'
	for count in 1 2 3 4; do
		show "  with $count, ns more" ".[\"call $count\"] - .[\"call 0\"]"
	done
	show "a switch between two targets, with none, ns" '.["switch 0"]'
	for count in 1 2 3 4; do
		show "  with $count, ns more" ".[\"switch $count\"] - .[\"switch 0\"]"
	done
}
