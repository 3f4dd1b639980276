# shellcheck shell=bash
# What a CPU profile of JIT code costs beside perf record -g, in the CPU time of tool and target.

JIT_SECONDS=2
JIT_RATE=997

start_java() {
	gated app java -XX:+PreserveFramePointer -Xbatch -XX:TieredStopAtLevel=1 -XX:-Inline \
		-cp "$BUILD/tests/programs/jit" Interrupted "$JIT_SECONDS"
	jcmd "${PID[app]}" Compiler.perfmap >/dev/null
}

start_node() {
	gated app node --perf-basic-prof --interpreted-frames-native-stack \
		"$HERE/../programs/jit/interrupted.js" "$JIT_SECONDS"
}

perf_with_map() {
	rm -f perf.data
	spawn tool perf record -q -e cpu-clock -F "$JIT_RATE" -g -B -N -o perf.data -p "${PID[app]}"
	eventually test -s perf.data
	sleep 0.3
}

# The CPU time of this shell's children that have ended, in ms.
children_ms() {
	local fields
	read -ra fields <"/proc/$$/stat"
	CHILDREN_MS=$(((fields[15] + fields[16]) * 10))
}

# jit_under KEY RUNTIME COMMAND...: the command starts the tool. Rates are in % of one CPU.
jit_under() {
	local before during scale="/ $JIT_SECONDS / 1e7"
	"start_$2"
	"${@:3}"
	before=$(tool_cpu_ns)
	release app
	sleep "$JIT_SECONDS"
	eventually says app out '^[0-9]'
	during=$(($(tool_cpu_ns) - before))
	sample "$1_tool" "$(jq -n "$during $scale")"
	sample "$1_target" "$(jq -n "$(tail -n 1 app.out) $scale")"
	children_ms
	before=$CHILDREN_MS
	[[ $1 == none ]] || stop tool || :
	# perf names its frames in a second step.
	[[ $1 != perf ]] || perf report --stdio -i perf.data >perf.txt 2>/dev/null
	children_ms
	sample "$1_once" $((CHILDREN_MS - before - during / 1000000))
	rm -f "/tmp/perf-${PID[app]}.map"
	kill_spawned
}

bench_jit() {
	local runtime
	echo "a CPU profile of 30 JIT frames at $JIT_RATE Hz, in % of one CPU; $(perf --version)"
	once() {
		case $1 in
		none) jit_under "$1" "$runtime" : ;;
		own)
			jit_under "$1" "$runtime" profile_app -e cpu-clock -F "$JIT_RATE" --overhead off
			grep -q watchClock result.json || fail "regionstat named no frame"
			;;
		perf)
			jit_under "$1" "$runtime" perf_with_map
			grep -q watchClock perf.txt || fail "perf named no frame"
			;;
		esac
	}
	cost() { echo "(.$1_tool + .$1_target - .none_target)"; }
	for runtime in ${RUNTIMES:-java node}; do
		command -v "$runtime" >/dev/null || { echo "skipped: needs $runtime" && continue; }
		rounds 3 once none own perf
		show "$runtime: regionstat, in the target" '.own_target - .none_target'
		show "  in the tool" .own_tool
		show "  to start and to report, ms" .own_once
		show "perf record, in the target" '.perf_target - .none_target'
		show "  in the tool" .perf_tool
		show "  to start and to report, ms" .perf_once
		show "while sampling: regionstat / perf" "$(cost own) / $(cost perf)" '<= 0.5'
	done
}
