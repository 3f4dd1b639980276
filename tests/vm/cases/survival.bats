#!/usr/bin/env bats

load ../guest

@test "a program that runs a copy of its code survives, and the result says so" {
	for dir in copied/*; do
		(enter "$dir" && is '[row("work").coverage, row("stays").completed, .lost]' '[null,40,{}]')
	done
}

@test "ignored signals interrupt nothing" {
	enter signals
	is 'row("wait_in").completed' 6
}

@test "light markers spare a program under strict seccomp" {
	all_agree no_tsc
}
