#!/usr/bin/env bats
# regionstat profile -e resident-growth, on a program that prints what it has kept.

load helpers
load profile

# The bytes, and their error, of the stacks that end in one of the program's functions.
bytes_of() { echo "[samples | select(.stack | test(\";$1(;touch_pages)?\$\")) | select(.memory != \"stack\")]"; }

@test "a command's leaks are exact at its exit, whatever else has used their pages" {
	regionstat profile -e resident-growth -o result.json -- bin/leaks >truth
	for name in $(jq -r 'keys[]' truth); do
		is "$(bytes_of "$name") | map(.value) | add // 0" "$(jq ".$name" truth)"
	done
	is '[.profile.unit, any(samples; .estimated)]' '["bytes",false]'
	regionstat profile -e resident-growth -r leak -o result.json -- bin/leaks >truth
	is 'total(samples)' "$(jq .leak truth)"
}

@test "under the budget, a leak with 5% of the faults comes first, within its error, and resident memory is right" {
	gated app bin/leaks 1000
	spawn tool "$BUILD/regionstat" profile -e resident-growth -p "${PID[app]}" -o result.json
	eventually says tool err '^regionstat: measuring'
	release app
	eventually says app err alone
	stop tool
	leaked=$(grep '^{' app.out | jq .leak)
	holds "$(bytes_of leak)" "(map(.value) | add - $leaked | fabs) <= 2 * (map(.noise // 0) | add)"
	holds "$(bytes_of churn)" "(map(.value) | add // 0) < $leaked / 20 + 2 * (map(.noise // 0) | add // 0)"
	holds "[($(bytes_of leak)), ($(bytes_of churn))] | map(map(.value) | add // 0)" '.[0] > .[1]'
	# Its first thread has exited by now.
	resident=$(awk '/^VmRSS/ { print $2 * 1024 }' "/proc/${PID[app]}"/task/*/status)
	holds '.processes[0]' "(.resident_bytes - $resident | fabs) < 1e6 and .resident_growth_bytes > $leaked"
}
