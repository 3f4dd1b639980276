#!/usr/bin/env bats
# Light markers in a program that may not read the time-stamp counter.

load helpers

@test "a command that forbids it in mid-run" {
	exact --markers light -- bin/no_tsc by_prctl
	exact --markers light -- bin/no_tsc by_seccomp
	exact --markers light -r 'marker:*' -- env bin/no_tsc by_prctl
}

@test "a running process that forbids it later, or has already" {
	for way in by_prctl by_seccomp; do
		gated app bin/no_tsc "$way"
		exact_attached app --markers light
		gated app bin/no_tsc "$way" early
		exact_attached app --markers light
	done
}
