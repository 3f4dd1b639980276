#!/usr/bin/env bats
# How the end of a call is seen: without harm, and at a cost that its calls bound.

load helpers

on_x86() { [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"; }

# unharmed REGION SCENARIO: launched, attached by default, and attached with no budget.
unharmed() {
	local budget
	exact -r "$1" -- bin/relies "$2"
	for budget in 2% off; do
		gated app bin/relies "$2"
		attach -o result.json -p "${PID[app]}" -r "$1" --overhead "$budget"
		release app
		finish app
		finish tool
		agrees_with app.out
	done
}

plan() { run -0 regionstat stat --dry-run "$@"; }

@test "coroutines that switch stacks by hand compute the right sums" {
	on_x86
	unharmed next coroutines
}

@test "a signal handler throws through a leaf" {
	unharmed load signal_throws
}

@test "a program's own backtrace is whole" {
	unharmed one_deeper traces
}

@test "a handler that goes on at the return address completes no call" {
	unharmed ends_in_check catches
}

@test "only a leaf of an inert process gets a uretprobe, and never under a budget" {
	on_x86
	plan -r bystanding -r dispatch_round -- bin/returns
	contains "$output" '^bystanding .* uretprobe +[0-9]'
	lacks "$output" '^dispatch_round .* uretprobe +[0-9]'
	for options in '--overhead 50%' '--overhead 50% --returns hook' '--returns exits'; do
		# shellcheck disable=SC2086
		plan $options -r bystanding -- bin/returns
		lacks "$output" ' uretprobe +[0-9]'
	done
	# These can load a plugin, handle a signal and cancel a thread.
	for program in dlopened signals thread_ends; do
		plan -r '*' -- "bin/$program"
		lacks "$output" ' uretprobe +[0-9]'
	done
}

@test "--returns hook is taken on the user's word, but not for Go" {
	plan --returns hook -r pointed_at -- bin/returns
	contains "$output" ' uretprobe +[0-9]'
	exact --returns hook -r pointed_at -- bin/returns pointer
	plan --returns hook -r 'main.*' -- bin/gowork
	lacks "$output" ' uretprobe +[0-9]'
}

@test "--returns hook under a budget says that it has no effect" {
	run -0 regionstat stat --returns hook --overhead 5% -r ends_in_loop -- bin/returns loop
	contains "$output" 'hook has no effect under a budget'
}

@test "a tail jump is not followed into a function that the whole program uses" {
	exact -r ends_in_popular -- bin/returns direct
	gated app bin/returns direct
	exact_attached app -r ends_in_popular
}

@test "a launched command's callers are probed as they turn up, and no call is lost" {
	exact -r pointed_at -- bin/returns pointer
	copy_libc
	exact -r compare -- env LD_LIBRARY_PATH=lib bin/returns callback
}

@test "a rare call's return site is taken out between its calls, but never during one" {
	exact -r pointed_at -- bin/returns rare
	REGIONSTAT_WITHOUT=uprobe-multi exact -r pointed_at -- bin/returns rare
	exact -r enters_operations -- bin/returns reentered
}

@test "in a running process, a new caller's first calls are counted and not timed" {
	gated app bin/returns pointer
	watch -p "${PID[app]}" -r pointed_at
	release app
	finish app
	finish tool
	is 'row("pointed_at") | [.calls, .abandoned, .open]' '[20,0,0]'
	# shellcheck disable=SC2016
	holds . 'row("pointed_at") as $row | (.lost | add) == $row.untimed and $row.untimed + $row.completed == 20'
	holds 'row("pointed_at")' '.completed >= 10 and .total["minor-faults"] == 3 * .completed'
	run -0 regionstat report result.json
	contains "$output" 'counted but not timed'
	contains "$output" '^pointed_at .* (>=[0-9]+|[0-9]+±[0-9]+%) '
}

@test "with no budget, a caller that one region has met is ready for the others" {
	gated app bin/returns late
	watch -p "${PID[app]}" -r pointed_at -r pointed_at_later
	release app
	finish app
	finish tool
	is 'row("pointed_at_later") | [.calls, .completed, .total["minor-faults"]]' '[1,1,2]'
}

@test "a library's callers in other files are known beforehand" {
	exact -r library_forwarder -- bin/returns library
	gated app bin/returns library
	exact_attached app -r library_forwarder
}

@test "a return site ends every call that has jumped to the one it sees" {
	exact -r even -- bin/returns mutual
}

@test "a call inside an inlined copy ends before the copy does" {
	exact --returns exits -r stores_last -r inlined_wrapper -- bin/returns wrapped
}

@test "a call that longjmp leaves is not ended by the next call from its place" {
	exact -r ends_in_jump_out -- bin/returns left
}

@test "no probe goes on the branch of a loop that ends a function or an inlined copy" {
	exact --returns exits -r ends_in_loop -- bin/returns loop
	exact -r inlined_loop -- bin/returns inlined
}

@test "retpolines, return thunks and basic-block sections" {
	on_x86
	for how in thunk thunk-inline sections; do
		exact --returns exits -r tail_indirect -- "bin/tails-$how" indirect
		exact --returns exits -r tail_chain -r tail_direct -r callee -- "bin/tails-$how" chain
		exact --returns exits -r by_table -- "bin/branches-$how" table
		exact --returns exits -r variable_frame -- "bin/branches-$how" frame
	done
}

# pretend FILE LINE COMMAND...: runs the command where the file holds only that line.
pretend() {
	echo "$2" >pretended
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount --bind pretended "$0" && exec "$@"' "$1" "${@:3}"
}

@test "no call instruction is probed where there may be a shadow stack" {
	on_x86
	local call=' (entry|site|jump|exit) +call '
	gated app bin/returns
	local dry=("$BUILD/regionstat" stat --dry-run -p "${PID[app]}" -r 'returns:*')
	run -0 pretend /proc/cpuinfo 'flags : fpu' "${dry[@]}"
	contains "$output" "$call"
	run -0 pretend /proc/cpuinfo 'flags : fpu user_shstk' "${dry[@]}"
	lacks "$output" "$call"
	run -0 pretend "/proc/${PID[app]}/status" "$(grep -v ^x86 "/proc/${PID[app]}/status")
x86_Thread_features:	shstk" "${dry[@]}"
	lacks "$output" "$call"
}

@test "--dry-run gives the cost of a whole call" {
	local hits call
	plan --returns exits -r ends_in_popular -- bin/returns
	contains "$output" ' HIT +CALL '
	read -r hits call < <(awk 'NR > 1 { for (i = 2; $i != "ns"; i++); sum += $(i - 1) }
		NR == 2 { call = $(i + 1) } END { print sum, call }' <<<"$output")
	((call > hits / 2 && call < hits * 2))
}
