# shellcheck shell=bash
# What a begin and an end cost, in each way of watching them.

LIBRARY=$BUILD/libregionstat.so.0

# The least that a user would write to time a pair of USDT probes.
observe_usdt_pair() {
	spawn tool "${WITH_TRACEFS[@]}" bpftrace -B none -p "${PID[app]}" -e "
		usdt:$PWD/marker_costs:$1 { @start[tid] = nsecs }
		usdt:$PWD/marker_costs:$2 /@start[tid]/ {
			@mean = avg(nsecs - @start[tid]); delete(@start[tid]) }
		interval:ms:50 /!@said/ { @said = 1; printf(\"ready\\n\") }"
	eventually says tool out ready
}

observe_markers() { attach -p "${PID[app]}" -o result.json --overhead off --markers "$1"; }

# marker_loop KEY WAY COUNT [OBSERVER...]
marker_loop() {
	gated app ./marker_costs "$2" "$3"
	"${@:4}"
	release app
	finish app
	stop_observing
	sample "$1" "$(stated '(each)')"
}

# Empty programs raise no semaphore, but the library's presence makes the probes' nops run.
observe_floor() { observe_with_empty "${PID[app]}" "$PWD/marker_costs" marker:empty; }

# library_loop KEY COUNT EVENTS [OUTPUT]
library_loop() {
	LD_PRELOAD=$LIBRARY REGIONSTAT_EVENTS=$3 REGIONSTAT_OUTPUT=${4-result.json} \
		./marker_costs marker "$2" >app.out
	sample "$1" "$(stated '(each)')"
}

bench_markers() {
	echo "an empty marked region: ns for a begin and an end"
	cp "$BUILD/tests/bench/marker_costs" .
	once() {
		case $1 in
		unwatched) marker_loop "$1" marker 50000000 ;;
		light) marker_loop "$1" marker 2000000 observe_markers light ;;
		nested) marker_loop "$1" nested 1000000 observe_markers light ;;
		exact) marker_loop "$1" marker 100000 observe_markers exact ;;
		floor) LD_PRELOAD=$LIBRARY marker_loop "$1" marker 100000 observe_floor ;;
		same) marker_loop "$1" marker 100000 observe_usdt_pair regionstat:empty__{begin,end} ;;
		plain) marker_loop "$1" sdt 100000 observe_usdt_pair plain:{begin,end} ;;
		none | funclatency) loop_under "$1" "$1" costs empty_push ./costs empty_push 100000 ;;
		linked) library_loop "$1" 10000000 '' '' ;;
		time) library_loop "$1" 2000000 wall-time ;;
		perf) library_loop "$1" 200000 page-faults:u ;;
		default) library_loop "$1" 100000 '' ;;
		clocks) marker_loop "$1" clocks 2000000 ;;
		by_hand) marker_loop "$1" by_hand 100000 ;;
		esac
	}
	rounds 5 once unwatched light nested exact floor same plain none funclatency linked time \
		perf default clocks by_hand
	show "unwatched" .unwatched '< 2'
	show "light" .light
	show "light, each of two nested" '.nested / 2'
	show "funclatency on a function / light" '(.funclatency - .none) / .light' '>= 20'
	show "exact" .exact
	show "exact / bpftrace on the same pair" '.exact / .same' '<= 1'
	show "bpftrace on a sys/sdt.h pair / exact" '.plain / .exact' \
		"$("$BUILD/regionstat" stat --dry-run -r marker:empty -- ./marker_costs 2>&1 |
			sed -n '/nop10/{s/.*/>= 2/p;q}')"
	show "  the same for empty programs in place of ours" '.plain / .floor'
	show "library, not switched on" .linked
	show "library, time only" .time
	show "  / two clock_gettime calls" '.time / .clocks' '<= 1.5'
	show "library, one perf event" .perf
	show "  reset, enable, disable and read / that" '.by_hand / .perf' '>= 2'
	show "library, default events" .default
}
