#!/usr/bin/env bats
# A launched command keeps its input, signals, environment and status.

load helpers

@test "stdin and stdout are the command's, and the table goes to stderr" {
	run -0 --separate-stderr regionstat stat -- cat <<<"hello"
	[[ $output == hello ]]
	contains "${stderr-}" cat
}

@test "the exit status is the command's" {
	run -7 measure -- sh -c 'exit 7'
	is '.processes | length' 1
}

@test "death by a signal is 128 plus its number" {
	run -138 measure -- sh -c 'kill -USR1 $$'
}

@test "a missing command is 127, and one that cannot be run is 126" {
	rejects 127 no-such-command -- ./no-such-command
	touch plain
	rejects 126 plain -- ./plain
}

@test "the command inherits no descriptor, signal setting or limit from the tool" {
	ulimit -S -n 500
	inherited='ls /proc/self/fd; ulimit -a; env | grep -v ^_= | sort'
	for command in "grep ^Sig[BI] /proc/self/status" "bash -s"; do
		read -ra words <<<"$command"
		timeout 60 "${words[@]}" <<<"$inherited" >alone
		measure -- "${words[@]}" <<<"$inherited"
		# The C library keeps signals 32 and 33 for itself.
		sed -Ei 's/^(SigIgn:\s*[0-9a-f]{7})../\1/' alone truth
		diff alone truth
	done
}

# ends_by SIGNAL TARGET STATUS
ends_by() {
	tell tool call 5
	kill "-$1" -- "$2"
	finish tool || status=$?
	((status == $3)) || fail "the status is $status"
	is 'calls("work")' 5
}

@test "Ctrl-C ends the command, and the result is still written" {
	puppet tool "$BUILD/regionstat" stat -o result.json -r work -- bin/puppet
	ends_by INT "-${PID[tool]}" 130
}

@test "SIGTERM to the tool reaches the command" {
	puppet tool "$BUILD/regionstat" stat -o result.json -r work -- bin/puppet
	ends_by TERM "${PID[tool]}" 143
}

@test "Ctrl-Z stops the command, and fg loses nothing" {
	puppet untraced
	puppet tool "$BUILD/regionstat" stat -o result.json -r work -- bin/puppet
	command_pid=$REPLY
	kill -TSTP -- "-${PID[tool]}"
	eventually is_stopped "${PID[tool]}"
	eventually is_stopped "$command_pid"
	kill -CONT -- "-${PID[tool]}"
	ends_by TERM "$command_pid" 143
}

@test "-d prints the result, and then waits for the command" {
	puppet tool "$BUILD/regionstat" stat -o result.json -d 100ms -r work -- bin/puppet
	eventually says tool err 'has ended; waiting for bin/puppet'
	eventually test -s result.json
	eventually is_unprobed tool
	echo quit >&"${TO[tool]}"
	finish tool
	holds .elapsed_ns '. >= 100e6'
}

@test "a command that is held gets its signals, and its children's statuses" {
	# shellcheck disable=SC2016
	run -3 --separate-stderr regionstat stat -o result.json -r touch -- bash -c \
		'trap "echo resized" WINCH; trap "echo user" USR1; bin/touch >truth
		kill -WINCH $$; kill -USR1 $$; sh -c "kill -TERM \$\$"; echo $?; exit 3'
	[[ $output == $'resized\nuser\n143' ]]
	agrees_with truth
}

@test "kill -9 of the tool frees a command that is being held" {
	# shellcheck disable=SC2016
	puppet tool "$BUILD/regionstat" stat -r work -- sh -c 'echo $$; read -r line; exec bin/puppet'
	command_pid=$REPLY
	kill -STOP "${PID[tool]}"
	release tool
	eventually is_stopped "$command_pid"
	kill -KILL "${PID[tool]}"
	hear tool
	tell tool call 5
	is_unprobed tool
}

@test "--user runs the command as that user, with its groups" {
	run -0 regionstat stat -o result.json --user nobody -- id
	[[ $output == "$(id nobody)" ]]
	go_public
	cp "$BUILD/tests/programs/touch" .
	exact --user nobody -r touch -- ./touch
}

@test "kill -9 of the tool leaves the command running, untraced and unprobed" {
	puppet untraced
	puppet tool "$BUILD/regionstat" stat -r work -- bin/puppet
	command_pid=$REPLY
	is_probed tool
	kill -KILL "${PID[tool]}"
	eventually is_unprobed tool
	tell tool call 5
	eventually grep -q '^TracerPid:\s0$' "/proc/$command_pid/status"
}
