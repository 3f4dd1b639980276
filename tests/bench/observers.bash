# shellcheck shell=bash
# The tools under comparison. `observe_with_TOOL PID FILE FUNCTION...` starts one as "tool" and
# returns when its probes are in. OPTIONS holds further options for regionstat.

# A command prefix: the peers need tracefs, which the host need not have mounted.
WITH_TRACEFS=(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/debug &&
	mkdir /sys/kernel/debug/tracing && mount -t tracefs none /sys/kernel/debug/tracing &&
	exec "$@"' -)

# Debian 13 gave it a suffix.
FUNCLATENCY=$(command -v funclatency-libbpf || echo funclatency)

observe_with_none() { :; }

observe_with_budget() {
	local function regions=()
	for function in "${@:3}"; do
		regions+=(-r "$2:$function")
	done
	attach -p "$1" -o result.json "${regions[@]}" "${OPTIONS[@]}"
}

observe_with_regionstat() {
	local OPTIONS=(--overhead off "${OPTIONS[@]}")
	observe_with_budget "$@"
}

# sites PID FILE FUNCTION: regionstat's plan, as lines of NAME, ADDRESS, PROBE and its handling.
sites() {
	"$BUILD/regionstat" stat --dry-run --overhead off -p "$1" -r "$2:$3" | awk '
		NR == 1 { width = index($0, "FILE") - 1; next }
		{
			name = substr($0, 1, width)
			$0 = substr($0, width + 1)
			print name "\t" $2 "\t" $3 "\t" (/ single-steps / ? "single-steps" : "emulates")
		}'
}

observe_with_empty() {
	local offsets
	# In these position-independent files, the address of code is its offset.
	mapfile -t offsets < <(sites "$@" | awk -F '\t' '{ print $2 ($3 == "uretprobe" ? "r" : "") }')
	spawn tool "$BUILD/tests/bench/empty_probes" "$1" "$2" "${offsets[@]}"
	eventually says tool out ready
}

# The least that a user would write to time a function.
bpftrace_script() {
	echo "uprobe:$1:$2 { @start[tid] = nsecs }
		uretprobe:$1:$2 /@start[tid]/ { @mean = avg(nsecs - @start[tid]); delete(@start[tid]) }"
}

observe_with_bpftrace() {
	local function script
	script=$(for function in "${@:3}"; do bpftrace_script "$2" "$function"; done)
	spawn tool "${WITH_TRACEFS[@]}" bpftrace -B none -p "$1" -e "$script
		interval:ms:50 /!@said/ { @said = 1; printf(\"ready\\n\") }"
	eventually says tool out ready
}

# It names libNAME.so as NAME, and the executable as nothing. Each takes one function.
observe_with_funclatency() {
	local library='' name=tool function
	[[ $2 =~ /lib([^/]*)\.so[^/]*$ ]] && library=${BASH_REMATCH[1]}
	for function in "${@:3}"; do
		spawn "$name" "${WITH_TRACEFS[@]}" stdbuf -oL "$FUNCLATENCY" -p "$1" "$library:$function"
		eventually says "$name" out Tracing
		name+=+
	done
}

# Some tools end with their target, and some die of the signal.
stop_observing() {
	local name
	for name in "${!PID[@]}"; do
		[[ $name != tool* ]] || stop "$name" INT 2>/dev/null || :
	done
}

# reading TOOL FUNCTION: the mean time of a call that the tool reported, in ns.
reading() {
	case $1 in
	bpftrace) sed -n 's/^@mean: //p' tool.out ;;
	*) region "$2" '.total["wall-time"] / .completed' ;;
	esac
}

# region NAME FILTER: a figure from regionstat's last result.
region() { jq --arg name "$1" "first(.regions[] | select(.name == \$name)) | $2" result.json; }
