#!/usr/bin/env bats
# --simulate. A region's return may miss once too, so figures have a slack of a few.

load helpers

setup() {
	needs valgrind
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BUILD/tests/programs" bin
}

SIMULATE=(--simulate --caches 'L1D=32K,L2=256K,L3=1M')

# about REGION EVENT NUMBER [total|self]
about() { holds "rows(\"$1\") | sum(.${4:-total}[\"$2\"])" ". >= $3 and . <= $3 + ${SLACK:-3}"; }

misses() { about "$1" L1D-misses "$2" && about "$1" L2-misses "$3" && about "$1" L3-misses "$4"; }

@test "simulate: lines, rows and columns, and working sets around each level" {
	measure "${SIMULATE[@]}" -r read_bytes -r 'by_*' -r 'set_*' -- bin/caches </dev/null 2>tool.err
	contains "$(<tool.err)" 'will run twice'
	about read_bytes L1D-accesses 1000000
	misses read_bytes 15625 15625 15625
	misses by_rows 16384 16384 16384
	misses by_columns 262144 262144 16384
	misses set_under_l1 0 0 0
	misses set_over_l1 2304 0 0
	misses set_under_l2 14336 0 0
	misses set_over_l2 18432 18432 0
	misses set_under_l3 57344 57344 0
	misses set_over_l3 73728 73728 73728
	is 'row("by_rows") | [.calls, .total["wall-time"]]' '[1,null]'
	is '[gaps]' '[]'
	for format in table csv json markdown html; do
		contains "$(regionstat report result.json --format "$format")" '[Ss]imulated'
	done
}

@test "simulate: nested regions and pairs, through threads, forks and an exec" {
	measure "${SIMULATE[@]}" -e instructions,L1D-misses -r job -r begin..end -r inner -- bin/caches family
	is '[calls("job", "begin..end", "inner"), (.processes | length), .lost]' '[5,5,15,3,{}]'
	SLACK=50
	about job L1D-misses 15000
	about begin..end L1D-misses 10000
	for region in job begin..end inner; do about "$region" L1D-misses 5000 self; done
	is '(.regions | sum(.self.instructions)) + (.processes | sum(.outside.instructions))' \
		"$(query '.processes | sum(.total.instructions)')"
}

@test "simulate: runs repeat exactly without root, and do not mix with counted ones" {
	local as=()
	((EUID)) || as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	go_public
	cp "$BUILD/regionstat" "$BUILD/tests/programs/caches" .
	for name in before after; do
		TMPDIR=$PWD "${as[@]}" ./regionstat stat --simulate --caches L1D=32K -e instructions -r job \
			-o $name.json -- ./caches job
	done
	regionstat diff before.json after.json --fail-over instructions=0% -o result.json
	is '[.changes[] | select(.measure == "instructions") | [.change, .simulated]]' '[[0,true],[0,true]]'
	jq 'del(.simulated)' after.json >counted.json
	for command in diff report; do
		run -2 regionstat $command before.json counted.json
		contains "$output" 'simulated and counted'
	done
}

@test "simulate: a profile has the region's misses by function and line" {
	regionstat profile "${SIMULATE[@]}" -r job -o result.json -- bin/caches job
	is '.samples | sum(.value)' "$(query 'row("job").total["L1D-misses"]')"
	run -0 regionstat report result.json
	contains "$output" '^inner +100[0-9] '
	contains "$output" '^  caches.c:[0-9]+ +2000 '
	regionstat profile "${SIMULATE[@]}" -r job -r inner -o result.json -- bin/caches job
	is '.samples | map(select(.region == "job")) | sum(.value)' "$(query 'row("job").self["L1D-misses"]')"
	for format in csv folded svg; do
		contains "$(regionstat report result.json --format "$format")" simulated
	done
	contains "$(regionstat report result.json --format pprof | zcat | tr -cd '[:print:]')" simulated
}

@test "simulate: what it cannot do is refused before the command runs" {
	echo input | rejects 125 'standard input cannot be read twice' "${SIMULATE[@]}" -- echo ran
	rejects 125 'only calls of native functions' "${SIMULATE[@]}" -r marker:a -- echo ran
	rejects 125 "no function matches 'absent'" "${SIMULATE[@]}" -r absent -- echo ran
	rejects 2 'needs a COMMAND' --simulate -p $$
	run -125 env PATH=/nowhere "$BUILD/regionstat" stat --simulate -- /bin/true
	contains "$output" 'apt install valgrind'
}

@test "simulate: one line suggests it where hardware events are unavailable" {
	((EUID == 0)) || skip "loading BPF programs needs root"
	measure -e cache -r job -- bin/caches job
	[[ $(query '[.events[1:][].reason] | unique[0]') == *PMU ]] || skip "this host has a PMU"
	run -0 regionstat report result.json --format markdown
	(($(grep -c unavailable <<<"$output") == 1))
	holds '.notes[-1]' 'endswith(": regionstat stat --simulate -e cache -r job -- bin/caches job")'
}
