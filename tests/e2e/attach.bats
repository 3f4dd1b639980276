#!/usr/bin/env bats
# Measuring a process that is already running.

load helpers

@test "-p counts what follows the attach, and ends when the process does" {
	gated app bin/nested
	exact_attached app -r outer -r inner
}

@test "threads that start after the attach" {
	gated app bin/threads
	exact_attached app -r worker_region
}

@test "the leader exits, or a thread execs, after the attach" {
	for shape in leader_exited executed thread_executed; do
		gated app bin/shapes "$shape"
		watch -p "${PID[app]}" -r work
		release app
		finish app
		finish tool
		holds 'rows("work")' 'sum(.calls) == 20 or (sum(.calls) >= 10 and any(.coverage != 1))'
	done
}

@test "two PIDs have a row each, and Ctrl-C prints the result" {
	puppet one
	puppet two
	tell one call 100
	watch -p "${PID[one]},${PID[two]}" -r work
	tell one call 3
	tell two call 4
	stop tool INT
	is '.regions | sort_by(.calls) | map([.pid, .calls])' "[[${PID[one]},3],[${PID[two]},4]]"
}

@test "a process's row counts from the attach, and SIGTERM prints it" {
	puppet app
	tell app call 1000
	tell app faults
	before=$REPLY
	watch -p "${PID[app]}"
	tell app call 50
	tell app faults
	stop tool TERM
	is '.processes | map(.total["minor-faults"])' "[$((REPLY - before))]"
}

@test "-d ends the measurement and leaves the process as it was" {
	puppet app
	measure -p "${PID[app]}" -r work -d 200ms
	holds .elapsed_ns '. >= 200e6'
	is_unprobed app
}

@test "a call that is running at the end is open, with what it had used" {
	puppet app
	watch -p "${PID[app]}" -r held
	tell app hold
	stop tool
	is 'row("held") | [.calls, .completed, .open, .total["minor-faults"]]' '[1,0,1,5]'
	tell app ''
	tell app call 1
}

@test "a call that began before the attach is not counted" {
	puppet app
	tell app hold
	watch -p "${PID[app]}" -r held --returns exits
	tell app ''
	tell app hold
	tell app ''
	stop tool
	is 'row("held") | [.calls, .completed, .total["minor-faults"]]' '[1,1,5]'
}

@test "a new child is probed, and coverage shows any calls that were missed" {
	puppet app
	watch -p "${PID[app]}" -r work
	tell app fork
	child=$REPLY
	tell app call 1
	eventually has_caught_up
	tell app call 100
	stop tool
	holds 'row("work")' ".pid == $child and (.calls == 101 or (.calls == 100 and .coverage != 1))"
}

@test "children that were there before the attach are measured too" {
	puppet app
	tell app fork
	child=$REPLY
	watch -p "${PID[app]}" -r work
	tell app call 5
	stop tool
	is 'row("work") | [.pid, .calls, .coverage]' "[$child,5,1]"
}

@test "once a process has forked, its short children are all counted" {
	cp bin/puppet app
	puppet app ./app
	watch -p "${PID[app]}" -r work
	tell app children 1
	eventually has_caught_up
	tell app children 200
	stop tool
	holds 'rows("work")' 'map(select(.calls == 1 and .coverage == 1)) | length >= 200'
}

@test "beside an untraced process, a short child that was missed has a row that says so" {
	puppet untraced
	puppet app
	watch -p "${PID[app]}" -r work
	tell app children 50
	is_unprobed untraced
	stop tool
	holds 'rows("work")' 'length == 50 and all(.calls == 1 or .coverage != 1)'
}

@test "a library that is loaded after the attach" {
	puppet app
	watch -p "${PID[app]}" -r "$PWD/bin/libplugin.so:plugin_work" -r work
	tell app load
	eventually has_caught_up
	tell app call 2000
	tell app plugin 20
	stop tool
	is 'row("plugin_work") | [.calls, .total["minor-faults"]]' '[20,40]'
}

@test "untraced processes, old and new, get no breakpoint and are not counted" {
	puppet old
	puppet app
	watch -p "${PID[app]}" -r work
	puppet new
	is_probed app
	for name in old new app; do
		[[ $name == app ]] || is_unprobed "$name"
		tell "$name" call 5
	done
	stop tool
	is '[.regions[], .processes[] | .pid] | unique' "[${PID[app]}]"
	is 'calls("work")' 5
}

@test "nor does an untraced process of a launched command" {
	puppet old
	puppet tool "$BUILD/regionstat" stat -o result.json -r work -- bin/puppet
	is_probed tool
	is_unprobed old
	tell old call 7
	tell tool call 5
	echo quit >&"${TO[tool]}"
	finish tool
	is 'calls("work")' 5
}

@test "nor one that starts while the command runs" {
	puppet tool "$BUILD/regionstat" stat -o result.json -r work -- bin/puppet
	puppet new
	tell new call 7
	eventually is_unprobed new
	tell tool call 5
	echo quit >&"${TO[tool]}"
	finish tool
	is 'calls("work")' 5
}

is_spinning() { tell app spun && ((REPLY > 100)); }

@test "a busy thread loses no call while its file is shared, and then unshared" {
	cp bin/puppet app
	puppet app ./app
	watch -p "${PID[app]}" -r hot -r work
	tell app spin
	eventually is_spinning
	tell app children 1
	eventually has_caught_up
	puppet new ./app
	is_probed new
	tell new call 1
	eventually is_unprobed new
	tell app rest
	stop tool
	is "rows(\"hot\")[] | select(.pid == ${PID[app]}) | [.calls, .completed, .coverage]" "[$REPLY,$REPLY,1]"
}

@test "kill -9 of the tool under a long call with others inside leaves no probe behind" {
	puppet app
	watch -p "${PID[app]}" -r ticking -r work
	tell app tick
	stop tool KILL || :
	eventually is_unprobed app
}

@test "a server's new worker misses nothing" {
	cp bin/puppet app
	puppet app ./app
	tell app fork
	watch -p "${PID[app]}" -r work
	tell app children 1
	stop tool
	is 'row("work") | [.calls, .coverage]' '[1,1]'
}

@test "kill -9 of the tool, in the middle of a call, leaves no probe behind" {
	puppet app
	watch -p "${PID[app]}" -r work -r held
	is_probed app
	tell app hold
	stop tool KILL || :
	tell app ''
	eventually is_unprobed app
	tell app call 5
}

@test "two tools on one process both count rightly" {
	puppet app
	spawn other "$BUILD/regionstat" stat -p "${PID[app]}" -r work --overhead off -o other.json
	eventually says other err '^regionstat: measuring'
	watch -p "${PID[app]}" -r work
	tell app call 5
	stop tool
	tell app call 5
	stop other
	is 'row("work") | [.completed, .total["minor-faults"]]' '[5,10]'
	mv other.json result.json
	is 'row("work") | [.completed, .total["minor-faults"]]' '[10,20]'
}

@test "processes whose probes do not fit in the limit on open files have no coverage" {
	puppet untraced
	puppet app
	for _ in {1..80}; do tell app fork; done
	ulimit -n 160
	watch -p "${PID[app]}" -r work
	stop tool
	holds 'rows("work")' 'length > 0 and length < 81 and all(.coverage == null)'
}

@test "-a counts a named file from its first call, in programs that start later" {
	cp bin/touch app
	contains "$(regionstat stat -a -r ./app:touch --dry-run)" 'touch.*entry|entry.*touch'
	watch -a -r ./app:touch
	./app >truth
	stop tool
	agrees_with truth
}

@test "-a has a row for a process that came and went" {
	watch -a
	bin/shapes accounted >truth
	stop tool
	agrees_with <(grep '^pid' truth)
}
