#!/usr/bin/env bats
# Programs that run a copy of their code: they survive, and the result says what it could not count.

load helpers
load serve

WAYS=(elsewhere remapped copied_back writable through_file two_views)

tells_of_copy() {
	holds 'rows("work")' 'length > 0 and all(.coverage == null)'
	holds '.remarks' 'map(select(.reason | test("copy")).name) == ["work"]'
}

@test "a command survives, and what it has not copied stays exact" {
	for way in "${WAYS[@]}"; do
		measure -r work -r stays -- bin/copies "$way"
		tells_of_copy
		is 'row("stays") | [.completed, .total["minor-faults"], .coverage]' '[40,400,1]'
		is .lost '{}'
	done
}

@test "a program's own breakpoints are not taken for copies" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	copy_libc
	measure -r "$PWD/lib/libc.so.6:f*" -- env LD_LIBRARY_PATH=lib bin/copies own_breakpoints
}

@test "a program survives that starts with the probes already in its file" {
	cp bin/copies "app$$"
	watch --comm "app$$" -r "./app$$:work"
	for way in "${WAYS[@]}"; do "./app$$" "$way" >/dev/null; done
	stop tool
	tells_of_copy
	is 'rows("work") | length' "${#WAYS[@]}"
}

@test "so does one that is no target" {
	cp bin/copies app
	watch --comm "absent$$" -r ./app:work
	./app copied_back >/dev/null
}

survives_or_is_noted() {
	touch deaths
	"$@" >/dev/null && return
	echo >>deaths
	return 1
}

@test "a trap that a stopped tool has missed is counted, and later ones are repaired" {
	cp bin/copies "app$$"
	watch --comm "app$$" -r "./app$$:work"
	kill -STOP "${PID[tool]}"
	eventually is_stopped "${PID[tool]}"
	ulimit -c 0
	run -133 "./app$$" copied_back
	run -133 "./app$$" copied_back
	kill -CONT "${PID[tool]}"
	eventually survives_or_is_noted "./app$$" copied_back
	stop tool
	is '.lost | with_entries(select(.key | test("copied code"))) | map(.)' "[$((2 + $(wc -l <deaths)))]"
}

@test "another tracer's breakpoints do not hold a program up, even if the tool cannot answer" {
	local stopped
	cp bin/copies "app$$"
	cp bin/crowded crowded
	watch --comm "app$$" -r "./app$$:work"
	"./app$$" elsewhere >/dev/null
	stopped=${PID[tool]}
	kill -STOP "$stopped"
	eventually is_stopped "$stopped"
	regionstat stat -o other.json -r work -- ./crowded 0.3 >crowded.out
	kill -CONT "$stopped"
	stop tool
	jq -e '.longest_ns < 1e9' crowded.out
}

@test "a service survives each restart under serve" {
	cp bin/copies "app$$"
	serve agent --comm "app$$" -r "$PWD/app$$:work"
	eventually shows 1 target_up
	for way in "${WAYS[@]}"; do "./app$$" "$way" >/dev/null; done
}

@test "attached after the copy, the function is not said to be never called" {
	for way in "${WAYS[@]}"; do
		gated app bin/copies "$way"
		watch -p "${PID[app]}" -r work -r stays
		release app
		finish app
		finish tool
		tells_of_copy
	done
}
