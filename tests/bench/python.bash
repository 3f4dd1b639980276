# shellcheck shell=bash
# What a CPU profile of Python costs beside py-spy, in the CPU time of the tool and of the target.

PY_SPY=$BUILD/tests/programs/pythons/py-spy/bin/py-spy
PYTHON_SECONDS=2

py_spy_app() {
	spawn tool "$PY_SPY" record -p "${PID[app]}" -f raw -o stacks.folded "$@"
	eventually says tool out Sampling
}

# python_under KEY COMMAND...: the command starts the tool. Figures are in % of one CPU.
python_under() {
	local before cpu wall scale="/ $PYTHON_SECONDS / 1e7"
	gated app /usr/bin/python3 "$HERE/interrupted.py" "$PYTHON_SECONDS"
	"${@:2}"
	before=$(tool_cpu_ns)
	release app
	sleep "$PYTHON_SECONDS"
	eventually says app out '^[0-9]'
	sample "$1_tool" "$(jq -n "($(tool_cpu_ns) - $before) $scale")"
	read -r cpu wall < <(tail -n 1 app.out)
	sample "$1_target" "$(jq -n "$cpu $scale")"
	sample "$1_stalled" "$(jq -n "$wall $scale")"
	sample "$1_start" $((before / 1000000))
	# The tool goes first: a process that is killed under ptrace waits for its tracer.
	[[ ! ${PID[tool]-} ]] || stop tool KILL 2>/dev/null || :
	kill_spawned
}

bench_python() {
	local rate peer
	[[ -x $PY_SPY ]] || { echo "skipped: py-spy needs micromamba" && return; }
	echo "a CPU profile of 30 Python frames, in % of one CPU; $("$PY_SPY" --version)"
	once() {
		case $1 in
		none) python_under "$1" : ;;
		own) python_under "$1" profile_app -e cpu-clock -F "$rate" --overhead off ;;
		spy) python_under "$1" py_spy_app -r "$rate" ;;
		nonblocking | native) python_under "$1" py_spy_app -r "$rate" "--$1" ;;
		esac
	}
	cost() { echo "(.$1_tool + .$1_target - .none_target)"; }
	for rate in ${RATES:-100 997}; do
		rounds 3 once none own spy nonblocking native
		show "$rate Hz: regionstat, tool and target" "$(cost own)"
		show "  the target's wall time" '.own_stalled - .none_stalled'
		show "py-spy, tool and target" "$(cost spy)"
		show "  the target's wall time" '.spy_stalled - .none_stalled'
		show "  regionstat / py-spy" "$(cost own) / $(cost spy)" '<= 0.5'
		for peer in nonblocking native; do
			show "  regionstat / py-spy --$peer" "$(cost own) / $(cost $peer)" '<= 0.5'
		done
	done
	show "to start, ms of CPU: regionstat" .own_start
	show "to start, ms of CPU: py-spy" .spy_start
}
