#!/usr/bin/env bats
# What a launched command can tell of being traced, and what the result tells of its end.

load helpers

@test "ignored signals neither end a system call nor put off its timeout" {
	measure -r wait_in -- bin/ignores
	agrees_with truth
}

@test "every format says that the command was killed" {
	run -139 regionstat stat -o result.json -- sh -c 'kill -SEGV $$'
	is .killed_by SIGSEGV
	for format in table csv markdown html; do
		contains "$(regionstat report result.json --format "$format")" 'killed.by.*SIGSEGV'
	done
	run -137 regionstat profile -e page-faults -o result.json -- sh -c 'kill -KILL $$'
	for format in table csv folded svg; do
		contains "$(regionstat report result.json --format "$format")" 'killed.by.*SIGKILL'
	done
	regionstat report result.json --format pprof | zgrep -qa 'killed by SIGKILL'
	run -3 regionstat stat -o result.json -- sh -c 'exit 3'
	is 'has("killed_by")' false
}
