#!/usr/bin/env bats
# Bad input gets one clear message, before anything starts.

load helpers

@test "an unknown function, with near names" {
	puppet app
	rejects 2 'did you mean.*never_called' -p "${PID[app]}" -r never_caled
	rejects 125 'did you mean.*outer' -r bin/nested:outre -- bin/nested
}

@test "a dead PID" {
	dead=$(sh -c 'echo $$')
	rejects 2 "$dead" -p "$dead"
}

@test "a file that is missing, is not ELF, or is cut short" {
	rejects 125 'missing' -r ./missing:touch -- bin/touch
	seq 1000 >text
	rejects 125 'text.*ELF' -r ./text:touch -- bin/touch
	head -c 3000 bin/touch >short
	rejects 125 'short.*(cut|truncated)' -r ./short:touch -- bin/touch
}

@test "a FIFO for a file does not hang the tool" {
	mkfifo pipe
	rejects 125 pipe -r ./pipe:touch -- bin/touch
}

@test "nor does one that DWARF names as its supplementary file" {
	needs cc
	mkfifo pipe
	# One skeleton unit, whose DW_AT_dwo_name has the form DW_FORM_GNU_strp_alt.
	cat >dwarf.s <<-END
		.section .debug_abbrev; .uleb128 1, 0x4a, 0, 0x76, 0x1f21, 0, 0, 0
		.section .debug_info; .long 21; .short 5; .byte 4, 8; .long 0; .quad 1; .byte 1; .long 0
		.section .gnu_debugaltlink; .asciz "$PWD/pipe"; .fill 20, 1, 7
		.section .note.GNU-stack
	END
	cc -D_GNU_SOURCE -O2 -o app "$BATS_TEST_DIRNAME/../programs/touch.c" dwarf.s
	measure -r touch -- ./app
	is 'row("touch").calls' 50
	holds 'remarks("touch")' 'any(.reason | test("pipe"))'
}

@test "a stripped binary" {
	strip -o bare bin/touch
	rejects 125 stripped -r ./bare:touch -- ./bare
	gated app ./bare
	rejects 2 stripped -r touch -p "${PID[app]}"
}

@test "no privilege: the capability is named" {
	go_public
	cp "$BUILD/regionstat" .
	run -125 setpriv --reuid 65534 --regid 65534 --clear-groups ./regionstat stat -- touch ran
	contains "$output" 'CAP_(BPF|PERFMON|SYS_ADMIN)'
	[[ ! -e ran ]]
}

@test "an output file that cannot be written" {
	rejects 125 no/such -o no/such/result.json -- bin/touch
	rejects 125 bin -o bin/ -- bin/touch
}

@test "a full disk is an error" {
	run -125 regionstat stat -o /dev/full -- true
	contains "$output" 'No space'
}

@test "a misspelt event, with near names" {
	rejects 125 minor-faults -e minor-fualts -- bin/touch
}

@test "each bad value is named" {
	for option in -d -I --by --sort --format --overhead --returns --split --slowest --user; do
		rejects 125 bogus -r touch "$option" bogus -- bin/touch
	done
	for option in -p --cgroup --container; do
		rejects 2 bogus "$option" bogus -d 1s
	done
}

@test "a name that selects no process is said at once, and is an error at the end" {
	for option in --comm --unit; do
		run -2 regionstat stat -o result.json "$option" bogus -d 10ms
		contains "${lines[0]}" "no process matches $option bogus"
		contains "${lines[-1]}" "no process has matched $option bogus"
	done
}

@test "a /proc of another PID namespace" {
	run -125 unshare --pid --fork "$BUILD/regionstat" stat -r touch -- bin/touch
	contains "$output" '/proc does not show this PID namespace'
}

@test "numbers out of range" {
	for argument in -d=-1s -d=1e99s -I=0 --overhead=-2% --overhead=nan --slowest=-1 --split=arg99; do
		rejects 125 . -r touch "${argument%=*}" "${argument#*=}" -- bin/touch
	done
	for pid in 0 -1 99999999999; do
		rejects 2 . -p "$pid" -d 1s
	done
}

@test "a malformed region" {
	for region in '' 'a..' '..b' 'usdt:a' 'touch.c:9..x'; do
		rejects 125 . -r "$region" -- bin/touch
	done
}

@test "no target" {
	rejects 2 'COMMAND|target' -r touch
}
