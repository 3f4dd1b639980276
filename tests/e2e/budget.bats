#!/usr/bin/env bats
# The budget and the correction. How much time they save is for the benchmarks to show.

load helpers

has_spun() { tell app spun && ((REPLY >= $1)); }

spin_for() {
	tell app spun
	eventually has_spun $((REPLY + $1))
}

# is_scaled_to NAME CALLS: under half were seen, and the estimate is within a factor of two or within
# its error. How near it comes is tested on a simulation, in budget_test.c.
is_scaled_to() {
	holds "row(\"$1\")" ".calls > 0 and .calls < $2 / 2 and .abandoned == 0 and .error.calls > 0
		and ((.estimated.calls / $2 | log2 | fabs) < 1
			or (.estimated.calls - $2 | fabs) < .error.calls * .estimated.calls)"
}

@test "a hot function is sampled and estimated, and a quiet one beside it stays exact" {
	gated app bin/costs mixed 300000 10000
	attach -p "${PID[app]}" -r busy -r quiet -o result.json
	release app
	finish app
	finish tool
	is 'row("quiet") | [.calls, .coverage]' "[$(awk '$1 == "quiet" { print $3 }' app.out),1]"
	is_scaled_to busy 300000
}

@test "a function that drowns in its probes is sampled, and gets an estimate" {
	needs redis-server
	start_redis
	attach -p "${PID[redis]}" -r setCommand -o result.json
	redis-benchmark -s redis.sock -P 32 -t set -n 3200000 >/dev/null
	stop tool
	is_scaled_to setCommand 3200000
}

@test "a quiet process stays exact beside a busy one, until it turns busy itself" {
	local name
	for name in quiet busy later; do puppet "$name"; done
	attach -p "${PID[quiet]},${PID[busy]},${PID[later]}" -r work -o result.json
	tell quiet call 5
	tell busy call 50000
	tell quiet call 5
	tell later call 50000
	tell quiet call 5
	stop tool
	holds ".regions[] | select(.pid == ${PID[quiet]})" '.calls == 15 and .coverage == 1'
	for name in busy later; do
		holds ".regions[] | select(.pid == ${PID[$name]})" '.calls < 10000 and .coverage != 1'
	done
}

@test "the table marks estimates, and says what overhead was spent" {
	puppet app
	tell app spin
	run -0 regionstat stat -p "${PID[app]}" -r hot -d 1s
	contains "$output" 'hot.*(~|≥|>)'
	contains "$output" '[Oo]verhead.*%'
}

@test "a launched command has no budget unless it is given one" {
	exact -r empty_push -- bin/costs empty_push 300000
	measure --overhead 2% -r empty_push -- bin/costs empty_push 100000000
	holds 'row("empty_push")' '.calls < 1e7 and .coverage != 1'
}

@test "a command that its probes slow heavily is told so, and its times are called rough" {
	spawn tool "$BUILD/regionstat" stat -o result.json -r empty_push -- bin/costs empty_push 9999999999
	eventually says tool err 'probes slow bin/costs heavily'
	stop tool TERM || :
	holds .notes 'any(test("times .* are rough"))'
}

@test "with sampled children, a parent's estimated self leaves them out" {
	measure --overhead 2% -r parent -r child -r main -- bin/costs parent 100000
	holds 'row("child")' '.calls < 500000 and .abandoned == 0'
	holds 'row("main")' '(.estimated.self["wall-time"] // infinite) < .total["wall-time"] / 5'
}

@test "hooks that alone pass the budget are dropped, and their events are unavailable" {
	measure --overhead 0.1% -- bin/costs switches 500000
	holds '.processes[0].total' '.["cpu-time"] == null and .["voluntary-switches"] > 0'
	holds '.events[] | select(.name == "cpu-time")' '.reason | test("budget|overhead")'
}

@test "expensive hooks are dropped while a hot region is sampled, too" {
	measure --overhead 0.5% -r fault -- bin/costs fault 1000000
	holds .notes 'any(test("page-fault traps"))'
}

@test "Ctrl-Z takes the probes out, and fg puts them back" {
	puppet app
	attach -p "${PID[app]}" -r hot -r work -o result.json
	tell app call 1
	kill -TSTP "${PID[tool]}"
	eventually is_stopped "${PID[tool]}"
	is_unprobed app
	tell app call 1000
	kill -CONT "${PID[tool]}"
	eventually is_probed app
	stop tool
	holds 'row("work")' '.calls == 1 and .coverage != 1'
}

@test "calls are a lower bound if the target ends during Ctrl-Z" {
	puppet app
	attach -p "${PID[app]}" -r work -o result.json
	tell app call 1
	kill -TSTP "${PID[tool]}"
	eventually is_stopped "${PID[tool]}"
	tell app call 1000
	kill "${PID[app]}"
	wait "${PID[app]}" || true
	kill -CONT "${PID[tool]}"
	finish tool
	holds 'row("work")' '.calls == 1 and .estimated.calls_at_least'
}

is_blocked() { grep -qs pipe_write /proc/"$1"/task/*/wchan; }

@test "hot probes do not stay in while the output is blocked" {
	puppet app
	mkfifo tool.out
	exec {unread}<>tool.out
	dd if=/dev/zero of=tool.out oflag=nonblock bs=4096 2>/dev/null || :
	attach -p "${PID[app]}" -r hot -I 20ms --format json
	eventually is_blocked "${PID[tool]}"
	tell app spin
	spin_for 20000
	eventually is_unprobed app
	exec {unread}<&-
}

@test "an empty function is corrected, never below zero, and flagged as too short" {
	for function in empty_push empty_endbr empty_sub; do
		exact -r "$function" -- bin/costs "$function" 20000
		holds '.regions[0]' '.too_short and .subtracted_ns > 0
			and ([.total[], .self[], .latency_ns[] | numbers] | all(. >= 0 and . < 1e12))'
	done
	exact -r busy -- bin/costs busy 1000
	holds '.regions[0]' '.too_short | not'
}

@test "children's probes are taken out of their parent" {
	exact -r parent -r child -- bin/costs parent 1000
	holds '[row("parent").subtracted_ns, row("child").subtracted_ns]' '.[0] > 1.2 * .[1] and .[1] > 0'
}
