# shellcheck shell=bash
# The tool's own time and memory.

# timed KEY COMMAND...: samples KEY_ms and KEY_mb. Every tool pays for the same wrapper, untimed.
timed() {
	local began ended
	# shellcheck disable=SC2016
	"${WITH_TRACEFS[@]}" bash -c 'began=$EPOCHREALTIME
		/usr/bin/time -o memory -f %M "$@" &>timed.log || { cat timed.log >&2; exit 1; }
		echo "${began/./} ${EPOCHREALTIME/./}" >clock' - "${@:2}"
	read -r began ended <clock
	sample "$1_ms" "$((ended - began))e-3"
	sample "$1_mb" "$(($(<memory) * 1024))e-6"
}

bench_startup() {
	local command=(./costs empty_push 100)
	echo "start to exit on a short command"
	once() {
		case $1 in
		none) timed "$1" "${command[@]}" ;;
		regionstat) timed "$1" "$BUILD/regionstat" stat -r empty_push -- "${command[@]}" ;;
		bpftrace) timed "$1" bpftrace -e "$(bpftrace_script "$PWD/costs" empty_push)" -c "${command[*]}" ;;
		esac
	}
	rounds 9 once none regionstat bpftrace
	show "the command alone, ms" .none_ms
	show "regionstat, ms" .regionstat_ms
	show "bpftrace, ms" .bpftrace_ms
	show "regionstat, MB" .regionstat_mb
	show "bpftrace, MB" .bpftrace_mb
	show "time: bpftrace / regionstat" '.bpftrace_ms / .regionstat_ms' '>= 10'
	show "memory: regionstat / bpftrace" '.regionstat_mb / .bpftrace_mb' '<= 0.25'
}

bench_attach() {
	echo "attach to many functions, and detach"
	gated app ./many
	once() {
		case $1 in
		regionstat)
			timed "$1" "$BUILD/regionstat" stat -p "${PID[app]}" -r 'fn_*' -d 1ms --overhead off
			;;
		bpftrace)
			timed "$1" bpftrace -p "${PID[app]}" \
				-e "$(bpftrace_script "$PWD/many" 'fn_00*') interval:ms:1 { exit() }"
			;;
		esac
	}
	rounds 3 once regionstat bpftrace
	kill_spawned
	show "regionstat, 1,000 functions, ms" .regionstat_ms '< 1000'
	show "bpftrace, 10 functions, ms" .bpftrace_ms
}
