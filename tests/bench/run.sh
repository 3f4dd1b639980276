#!/bin/bash
# Usage: run.sh [NAME...]. Runs the named benchmarks, or all. `make bench` builds what it needs.
#
# A benchmark is a function bench_NAME. Every round runs each contender once, in a new order, and
# a ratio is the median of the rounds' own ratios, so that a drifting machine favours nobody.
set -eEo pipefail
HERE=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin
export LC_ALL=C
source "$HERE/../e2e/processes.bash"
source "$HERE/observers.bash"
source "$HERE/calls.bash"
source "$HERE/estimates.bash"
source "$HERE/events.bash"
source "$HERE/profile.bash"
source "$HERE/python.bash"
source "$HERE/jit.bash"
source "$HERE/markers.bash"
source "$HERE/redis.bash"
source "$HERE/regions.bash"
source "$HERE/reports.bash"
source "$HERE/steps.bash"
source "$HERE/tool.bash"
source "$HERE/twins.bash"
source "$HERE/serve.bash"
source "$HERE/servers.bash"
source "$HERE/simulate.bash"
source "$HERE/soak.bash"
source "$HERE/spawns.bash"

# rounds COUNT FUNCTION CONTENDER...: calls the function with each contender, in each round.
rounds() {
	local contender
	: >samples
	for ((ROUND = 0; ROUND < ${ROUNDS:-$1}; ROUND++)); do
		for contender in $(shuf -e "${@:3}"); do
			"$2" "$contender"
		done
	done
}

# sample KEY NUMBER
sample() { echo "{\"round\": $ROUND, \"$1\": ${2:-null}}" >>samples; }

# show LABEL FILTER [TARGET]: the median and range of a filter over the rounds' samples.
# TARGET is a comparison, such as "<= 1.15".
show() {
	local median low high verdict
	read -r median low high verdict < <(jq -rs "
		group_by(.round) | map(add | (try ($2) catch null) // infinite) | sort
		| .[length / 2 | floor] as \$median
		| [\$median, first, last | if isinfinite then \"unknown\"
			elif fabs >= 100 then round else . * 1000 | round / 1000 end]
		+ [if \$median | (isinfinite | not) and . ${3:-} then \"met\" else \"MISSED\" end]
		| @tsv" samples)
	printf '  %-50s %9s  %-22s%s\n' "$1" "$median" "($low to $high)" "${3:+ target $3: $verdict}"
}

describe_host() {
	echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) CPUs, $(uname -srm)"
	echo "$("$BUILD/regionstat" --version), $(bpftrace --version)," \
		"libbpf-tools $(dpkg-query -W -f '${Version}' libbpf-tools)," \
		"redis $(redis-server --version | sed 's/.* v=\([^ ]*\).*/\1/')"
	echo "Medians, with the range over the rounds."
}

mapfile -t known < <(compgen -A function bench_ | cut -d _ -f 2-)
(($#)) || set -- "${known[@]}"
for name; do
	[[ " ${known[*]} " == *" $name "* ]] || fail "no benchmark '$name'; there are: ${known[*]}"
done
for program in bpftrace "$FUNCLATENCY" redis-server jq /usr/bin/time; do
	command -v "$program" >/dev/null || fail "$program is missing: run 'make deps bench'"
done

work=$(mktemp -d)
trap 'kill_spawned; rm -rf "$work"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
cd "$work"
cp "$BUILD"/tests/programs/{costs,may_throw,many,touch} .
describe_host
for name; do
	printf '\n%s: ' "$name"
	"bench_$name"
done
