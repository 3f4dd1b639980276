# shellcheck shell=bash
# Whether the stated error of the probes' correction holds, against unprobed twins.

bench_twins() {
	# FUNCTION,STEPS,PAUSE_US,RETURNS. A step takes about 1 ns.
	# shellcheck disable=SC2054
	local each cases=({leaf,stepped},{50,1000,100000},{0,1000},exits leaf,1000,{0,1000},hook
		parent,1000,{0,1000},exits)
	echo "what a function reads beside its unprobed twin, in a loop and after a sleep"
	cp "$BUILD/tests/programs/twins" .
	# A percentile also has the error of its bucket, which is at most 1/32.
	once() {
		local function steps pause returns
		IFS=, read -r function steps pause returns <<<"$1"
		# shellcheck disable=SC2034
		local OPTIONS=(--returns "$returns")
		loop_under regionstat unused twins "${function/parent/parent leaf}" \
			./twins "$function" "$steps" "$pause" 300
		sample "$1" "$(region "$function" "{
			twin: $(stated '(median)'), p50: .latency_ns.p50,
			median: ((.latency_ns.p50 - $(stated '(median)')) /
				(.latency_error_ns + .latency_ns.p50 / 32) | fabs),
			mean: ((.total[\"wall-time\"] - .calls * $(stated '(mean)')) /
				.total_bias[\"wall-time\"] | fabs)}" | jq -c)"
	}
	rounds 5 once "${cases[@]}"
	for each in "${cases[@]}"; do
		show "$each: the twin's median, ns" ".[\"$each\"].twin"
		show "  the function's" ".[\"$each\"].p50"
		show "  the difference over the stated error" ".[\"$each\"].median"
	done
	inside() { echo "[.[] | objects | if .$1 <= 1 then 100 else 0 end] | add / length"; }
	show "medians inside the stated error, %" "$(inside median)" '>= 90'
	show "totals inside the stated error, %" "$(inside mean)" '>= 90'
}
