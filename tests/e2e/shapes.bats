#!/usr/bin/env bats
# Each way in which a launched process changes shape.

load helpers

# An untraced process on the same file rules out unfiltered probes, so the tool must follow each change.
alone_and_beside_untraced() {
	exact -r work -- "$@"
	gated untraced "$@"
	exact -r work -- "$@"
}

# Beside an untraced process, what cannot be stopped may be probed late, and the result must then say so.
alone_and_late_beside_untraced() {
	exact -r work -- "$@"
	gated untraced "$@"
	measure -r work -- "$@"
	holds 'rows("work")' 'sum(.calls) == 20 or (sum(.calls) >= 10 and any(.coverage != 1))'
}

@test "fork" {
	alone_and_beside_untraced bin/shapes forked
	is '.regions | map(.calls)' '[10,10]'
}

@test "vfork and exec" {
	alone_and_beside_untraced bin/shapes vforked
}

@test "posix_spawn" {
	alone_and_beside_untraced bin/shapes spawned
}

@test "exec" {
	alone_and_beside_untraced bin/shapes executed
}

@test "exec from a thread" {
	alone_and_beside_untraced bin/shapes thread_executed
}

@test "the leader thread exits first" {
	alone_and_late_beside_untraced bin/shapes leader_exited
}

@test "daemonising" {
	alone_and_beside_untraced bin/shapes daemonised
}

@test "a parent sees its child stop and continue" {
	alone_and_beside_untraced bin/shapes job_controlled
}

@test "a program that traces its own child" {
	alone_and_late_beside_untraced bin/shapes-traces debugged
}

@test "LeakSanitizer, which traces its own process at exit" {
	alone_and_late_beside_untraced bin/shapes-leaks forked
}

@test "200 short children beside an untraced process" {
	gated untraced bin/forks
	exact -r child_region -r forking_region -- bin/forks
}

@test "a library that is loaded, unloaded and loaded elsewhere" {
	exact -r plugin_work -- bin/dlopened
	exact -r libplugin:plugin_work -- bin/dlopened
}

@test "the same, while an untraced process has it loaded" {
	puppet untraced
	tell untraced load
	exact -r plugin_work -- bin/dlopened
}

@test "a library that takes the place of another of its size" {
	cp bin/libplugin.so second.so
	exact -r plugin_work -- bin/dlopened ./second.so
	is '.regions | map(.calls)' '[25,25]'
}

@test "a library with no code" {
	needs cc
	echo 'const int answer = 42;' | cc -x c -shared -nostdlib -o libdata.so -
	cc -D_GNU_SOURCE -O2 -o app "$BATS_TEST_DIRNAME/../programs/touch.c" \
		-Wl,--no-as-needed,-rpath,"$PWD" -L. -ldata
	exact -r touch -- ./app
}

@test "10,000 threads at once, launched and attached" {
	exact -r member -- bin/crowd
	gated app bin/crowd
	exact_attached app -r member
}

@test "a process with thousands of mappings" {
	gated app bin/many_mappings
	exact_attached app -r among_mappings
}

@test "a last call that was abandoned is not open" {
	exact -r jumper -- bin/last_jump
}

@test "a setuid program keeps its user, and is measured" {
	go_public
	[[ $(findmnt -n -o OPTIONS -T .) != *nosuid* ]] || skip "$PWD ignores setuid"
	install -o daemon -m 4755 "$BUILD/tests/programs/touch" "$(command -v id)" .
	exact --user nobody -r touch -- sh -c './id -un >&2; ./touch' 2>tool.err
	contains "$(<tool.err)" '^daemon$'
}

@test "a program that the command overwrites in place between two runs" {
	cp bin/shapes app
	exact -r work -- sh -c './app forked >/dev/null; cp bin/shapes-traces app
		./app share; printf "work\tcalls\t30\t30\n"'
}

@test "a command behind a shell wrapper" {
	printf '#!/bin/sh\nbin/touch\ntrue\n' >wrapper
	chmod +x wrapper
	exact -r touch -- ./wrapper 2>tool.err
	contains "$(<tool.err)" "'touch'"
}

@test "a name that never matches is said at once, and is an error at the end" {
	gated tool "$BUILD/regionstat" stat -r no_such_function -- sh -c bin/touch
	contains "$(<tool.err)" no_such_function
	release tool
	finish tool || status=$?
	((status == 125))
	contains "$(<tool.out)" calls
}
