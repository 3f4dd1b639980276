# shellcheck shell=bash
# What a measured call costs, and how true its figures are.

PEERS=(funclatency bpftrace)

# loop_under TOOL KEY FILE FUNCTIONS COMMAND...: samples the command's CPU time for each call.
loop_under() {
	local functions
	read -ra functions <<<"$4"
	gated app "${@:5}"
	"observe_with_$1" "${PID[app]}" "$PWD/$3" "${functions[@]}"
	release app
	finish app
	stop_observing
	sample "$2" "$(stated '(each)')"
}

stated() { awk -F '\t' -v name="$1" '$1 == name { print $3 }' app.out; }

show_added() {
	local tool
	for tool; do
		show "$tool, ns added to a call" ".$tool - .none"
	done
}

added_ratio() { echo "(.$1 - .none) / (.$2 - .none)"; }

bench_push() {
	echo "a function that starts with push, default events"
	once() { loop_under "$1" "$1" costs empty_push ./costs empty_push 200000; }
	rounds 5 once none regionstat empty "${PEERS[@]}"
	show_added regionstat empty "${PEERS[@]}"
	show "regionstat / empty programs" "$(added_ratio regionstat empty)" '<= 1.15'
	show "regionstat / funclatency" "$(added_ratio regionstat funclatency)" '<= 1'
	show "regionstat / bpftrace" "$(added_ratio regionstat bpftrace)"
}

bench_endbr() {
	echo "a function that starts with endbr64"
	once() { loop_under "$1" "$1" costs empty_endbr ./costs empty_endbr 50000; }
	rounds 3 once none regionstat empty "${PEERS[@]}"
	show_added regionstat empty "${PEERS[@]}"
	show "funclatency / regionstat" "$(added_ratio funclatency regionstat)" '>= 6'
	show "bpftrace / regionstat" "$(added_ratio bpftrace regionstat)" '>= 6'
}

bench_throwing() {
	echo "a C++ function that can throw (if it did, the peers would crash the program)"
	once() { loop_under "$1" "$1" may_throw can_throw ./may_throw can_throw 50000; }
	rounds 3 once none regionstat empty "${PEERS[@]}"
	show_added regionstat empty "${PEERS[@]}"
	show "regionstat / funclatency" "$(added_ratio regionstat funclatency)"
}

bench_library() {
	local function=_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEmmPKc
	local command=(env LD_LIBRARY_PATH=. ./may_throw library 50000) library=libstdc++.so.6
	echo "std::string::compare in libstdc++, which can throw and needs no single-step"
	cp -L "$(ldd may_throw | awk '/libstdc/ { print $3 }')" .
	once() { loop_under "$1" "$1" "$library" "$function" "${command[@]}"; }
	rounds 3 once none regionstat funclatency
	show_added regionstat funclatency
	show "regionstat / funclatency" "$(added_ratio regionstat funclatency)" '<= 1.5'
}

bench_hooks() {
	local event
	echo "the fault and switch hooks"
	gated idle ./touch
	observe_with_untraced() { observe_with_regionstat "${PID[idle]}"; }
	once() { loop_under "${1/target/regionstat}" "$1" costs '' ./costs "$event" 100000; }
	for event in fault switches; do
		rounds 25 once none untraced target
		show "$event: unobserved, ns" .none
		show "$event: ns added in an untraced process" '.untraced - .none'
		show "$event: ns added in the target" '.target - .none'
		show "$event: % added in an untraced process" '100 * (.untraced / .none - 1)' '< 3'
		show "$event: % added in the target" '100 * (.target / .none - 1)' \
			"$([[ $event != fault ]] || echo '< 8')"
	done
	kill_spawned
}

# How many steps make the busy functions of `costs` take 10 us on this machine.
steps_for_10_us() { ./costs busy 2000 10000 | awk '$1 == "(each)" { print int(1e8 / $3) }'; }

bench_estimate() {
	local calls=400000 steps
	steps=$(steps_for_10_us)
	echo "a 10 us function in a tight loop, and one called 100 times a second, by default"
	once() {
		loop_under "$1" "$1" costs 'busy quiet' ./costs mixed "$calls" "$steps"
		sample busy "$(region busy .estimated.calls)"
		sample seen "$(region quiet .calls)"
		sample coverage "$(region quiet .coverage)"
		sample quiet "$(stated quiet)"
		loop_under "$1" "$1" costs busy_stepped ./costs busy_stepped "$calls" "$steps"
		sample stepped "$(region busy_stepped .estimated.calls)"
	}
	rounds 3 once budget
	show "hot: error of the estimated calls, %" "100 * (.busy / $calls - 1) | fabs" '<= 10'
	show "  where its entry is single-stepped" "100 * (.stepped / $calls - 1) | fabs"
	show "quiet: calls missed" '.quiet - .seen' '== 0'
	show "quiet: coverage" .coverage '== 1'
}

bench_empty() {
	local function
	echo "what an empty function reads, on each kind of site"
	once() {
		# shellcheck disable=SC2034
		local function=${1%,*} OPTIONS=(--returns "${1#*,}")
		loop_under regionstat "$1 cost" costs "$function" ./costs "$function" 20000
		sample "$1" "$(region "$function" .latency_ns.p50)"
	}
	rounds 3 once empty_{push,endbr,sub},{auto,exits}
	for function in empty_{push,endbr,sub},{auto,exits}; do
		show "${function/,/, --returns }: median, ns" ".[\"$function\"]"
		show "  over the probes' cost" ".[\"$function\"] / .[\"$function cost\"]" '< 0.1'
	done
}

bench_accuracy() {
	local steps
	steps=$(steps_for_10_us)
	echo "what a 10 us function reads, against its unprobed time"
	once() {
		if [[ $1 == parent ]]; then
			loop_under regionstat cost costs 'parent child' ./costs parent 10000 "$steps"
			sample parent "$(reading regionstat parent)"
		else
			loop_under "$1" "$1 cost" costs busy ./costs busy 10000 "$steps"
			[[ $1 == none ]] || sample "$1" "$(reading "$1" busy)"
		fi
	}
	rounds 5 once none regionstat parent bpftrace
	error() { echo "100 * (.$1 / .[\"none cost\"] - 1) | fabs"; }
	show "unprobed, ns" '.["none cost"]'
	show "regionstat: error, %" "$(error regionstat)" '<= 5'
	show "regionstat, with five probed children: error, %" "$(error parent)" '<= 15'
	show "bpftrace: error, %" "$(error bpftrace)"
}
