# shellcheck shell=bash
# What a profile adds to each page fault, in the CPU time of the program and of the tool.

PERF_RECORD=(perf record -q -e page-faults -c 1 --call-graph dwarf -m 128M -B -N -o perf.data)

# The kernel memory of the BPF maps that a process holds, and its own, in kB.
memory_kb() {
	awk '/^map_type/ { is_map = 1 } /^prog_type|^link_type/ { is_map = 0 }
		/^memlock/ && is_map { sum += $2 / 1024 } /^RssAnon/ { sum += $2 }
		END { printf "%d", sum }' "/proc/$1/fdinfo"/* "/proc/$1/status"
}

profile_app() {
	spawn tool "$BUILD/regionstat" profile -p "${PID[app]}" -o result.json "$@"
	eventually says tool err measuring
}

tool_cpu_ns() {
	[[ ${PID[tool]-} ]] || { echo 0 && return; }
	awk '{ sum += $1 } END { printf "%.0f", sum }' "/proc/${PID[tool]}"/task/*/schedstat
}

# storm_under KEY CALLS COMMAND...: a call is eight faults, and the command starts the tool.
storm_under() {
	local before began
	LINGER=1 CALLS=$2 gated app "$BUILD/tests/programs/paths" storm
	"${@:3}"
	before=$(tool_cpu_ns)
	began=${EPOCHREALTIME/./}
	release app
	eventually says app out '^[0-9]'
	sample "$1_wall" $((1000 * (${EPOCHREALTIME/./} - began) / (8 * $2)))
	[[ $1 != perf ]] || sleep 0.5
	sample "$1_tool" $((($(tool_cpu_ns) - before) / (8 * $2)))
	sample "$1" "$(tail -n 1 app.out)"
	release app
	finish app
	[[ ! ${PID[tool]-} ]] || finish tool
}

perf_app() {
	spawn tool "${PERF_RECORD[@]}" -p "${PID[app]}"
	eventually test -s perf.data
	sleep 0.3
}

bench_walk() {
	command -v perf >/dev/null || fail "perf is missing: run 'make deps bench'"
	echo "a stack for each page fault; $(perf --version)"
	once() {
		case $1 in
		none) storm_under "$1" 5000 : ;;
		every)
			storm_under "$1" 5000 profile_app --overhead off
			sample every_bytes "$(stat -c %s result.json)"
			;;
		perf)
			storm_under "$1" 5000 perf_app
			sample perf_bytes "$(stat -c %s perf.data)"
			rm perf.data
			;;
		esac
	}
	rounds 5 once none every perf
	show "unobserved, ns for each fault" .none
	show "regionstat, every fault: ns added to the program" '.every - .none' '<= 750'
	show "perf record: ns added to the program" '.perf - .none'
	show "  regionstat / perf" '(.every - .none) / (.perf - .none)' '<= 0.333'
	show "regionstat: ns in the tool" .every_tool
	show "perf record: ns in the tool" .perf_tool
	show "both together: regionstat / perf" \
		'(.every - .none + .every_tool) / (.perf - .none + .perf_tool)' '<= 0.5'
	show "file: perf / regionstat" '.perf_bytes / .every_bytes' '>= 100'
}

bench_profile() {
	local early
	echo "a profile of a program that does nothing but fault"
	once() {
		case $1 in
		long) storm_under "$1" 300000 : ;;
		budget) storm_under "$1" 300000 profile_app ;;
		esac
	}
	rounds 3 once long budget
	show "regionstat by default: % of one CPU added" \
		'100 * (.budget - .long + .budget_tool) / .budget_wall' '<= 5'

	once() {
		CALLS=1200000000 spawn app "$BUILD/tests/programs/paths" storm
		profile_app --overhead off
		sleep 1.5
		early=$(memory_kb "${PID[tool]}")
		sleep 3
		sample growth $(($(memory_kb "${PID[tool]}") - early))
		sample memory "$early"
		stop tool
		kill_spawned
	}
	ROUNDS=1 rounds 1 once memory
	show "memory of the tool and its maps, kB" .memory
	show "its growth over 3 s of faults, kB" .growth '<= 64'
}
