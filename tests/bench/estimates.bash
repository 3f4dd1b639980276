# shellcheck shell=bash
# The default's figures beside a truth from outside the tool, and what they cost the target.
# A load is a function load_NAME that leaves result.json and truth.json; see estimates.jq.

RUN_SECONDS=${RUN_SECONDS:-10}
SCENARIOS=(steady short tree phases turns bursts rare outliers faults sleeps unequal threads processes
	requests batches service)
ACCURACY_LOADS=(redis postgres nginx "${SCENARIOS[@]}" stall_sleep stall_fault slowdown)
COST_LOADS=(redis_speed speed walk)

# observe_program REGIONS PROGRAM ARGUMENT...: with no regions, nothing observes it.
observe_program() {
	gated app "$BUILD/tests/programs/$2" "${@:3}"
	[[ ! $1 ]] || attach -p "${PID[app]}" -r "$1" -o result.json "${OPTIONS[@]}"
	release app
	PATIENCE=$((PATIENCE + RUN_SECONDS)) eventually has_ended_soon "${PID[app]}"
	finish app
	stop_observing
	tail -n 1 app.out >truth.json
}

# Looks seldom, to leave the CPUs to the load.
has_ended_soon() { sleep 0.3 && has_ended "$1"; }

load_stall_sleep() {
	# shellcheck disable=SC2034
	local OPTIONS=(--slowest 100)
	observe_program handle rare_stall sleep "$RUN_SECONDS"
	jq '.stall_ns = 500e6' truth.json >stalls.json
	mv stalls.json truth.json
}

load_stall_fault() { observe_program handle rare_stall fault "$RUN_SECONDS"; }
load_slowdown() { observe_program hot slowdown "$RUN_SECONDS"; }

judge() { jq -L "$HERE" "${@:2}" "include \"estimates\"; $1"; }

run_load() {
	if [[ " ${SCENARIOS[*]} " == *" $1 "* ]]; then
		observe_program 'w_*' estimates "$1" "$RUN_SECONDS"
	else
		"load_$1"
	fi
	# shellcheck disable=SC2016
	{
		"$BUILD/regionstat" report --by region --format json result.json |
			judge 'compare($load; $truth[0])' -c --arg load "$1" --slurpfile truth truth.json
		judge 'count_stalls($load; $truth[0])' -c --arg load "$1" --slurpfile truth truth.json <result.json
	} >>records
}

show_accuracy() {
	: >records
	rounds 10 run_load "$@"
	echo "  For regions with 5% or more of the event, in %. An error is the median, then the worst."
	judge by_load -rs <records | column -t -s $'\t' | sed 's/^/  /'
	judge overall -rs <records | awk -F '\t' '{ printf "  %-50s %9s  %s\n", $1, $2, $3 }'
}

# Interrupts slow the twin too, but few of its requests, so its median is the machine's own speed.
cost_speed() {
	local figure
	echo "  slowdown: requests of 100 us, by their CPU time over the median of an unprobed twin's"
	once() {
		observe_program "${1#none}" slowdown "$RUN_SECONDS"
		sample "$1" "$(jq -c '.twin.p50 as $unit | .hot + {$unit, mean: ((.hot.mean + .twin.mean) / 2),
			gained: (.hot.max - .twin.max)}' truth.json)"
	}
	rounds 10 once none hot
	show "% of unprobed speed" '100 * (.none.mean / .none.unit) / (.hot.mean / .hot.unit)' '>= 98'
	for figure in p99 p999; do
		show "${figure/p999/p99.9}, % added" "100 * ((.hot.$figure / .hot.unit) / (.none.$figure / .none.unit) - 1)" \
			"$([[ $figure != p99 ]] || echo '<= 5')"
	done
	show "the slowest request less the twin's, us" '.hot.gained / 1000' '<= 1000'
}

cost_redis_speed() { printf '  redis: ' && bench_redis_default; }
cost_walk() { printf '  walk: ' && bench_walk; }

bench_estimates() {
	local load loads accuracy=()
	read -ra loads <<<"${LOADS:-${ACCURACY_LOADS[*]} ${COST_LOADS[*]}}"
	echo "the default, in ${ROUNDS:-10} runs of $RUN_SECONDS s for each load"
	for load in "${loads[@]}"; do
		[[ " ${ACCURACY_LOADS[*]} ${COST_LOADS[*]} " == *" $load "* ]] ||
			fail "no load '$load'; there are: ${ACCURACY_LOADS[*]} ${COST_LOADS[*]}"
		if [[ $load == nginx ]] && ! command -v nginx >/dev/null; then
			echo "  SKIPPED nginx: it is not installed; run 'make deps bench'"
		elif [[ " ${ACCURACY_LOADS[*]} " == *" $load "* ]]; then
			accuracy+=("$load")
		fi
	done
	((!${#accuracy[@]})) || show_accuracy "${accuracy[@]}"
	for load in "${loads[@]}"; do
		[[ " ${COST_LOADS[*]} " != *" $load "* ]] || "cost_$load"
	done
}
