#!/usr/bin/env bats

load ../guest

@test "faults, I/O and switches equal what the programs know" {
	all_agree counts/*
}

@test "recursion, longjmp, exceptions and calls that never return" {
	all_agree flow/*
}

@test "coroutines, seccomp filters and signal handlers are unharmed" {
	all_agree safety/*
}

@test "arm64 code: signed returns, tail calls, jump tables, unwinding and vfork" {
	[[ $GUEST == arm64-* ]] || skip "tests/e2e has these for x86-64"
	all_agree code/*
}

@test "Go, through stack growth, sleeps and a panic" {
	all_agree go/nap
	enter go/work
	# A hit is lost, and counted, if the kernel cannot read its goroutine at that moment.
	holds '[row("main.work").completed, ([.lost[]] | add // 0)]' \
		'.[0] <= 1000 and add >= 1000 and .[1] <= 3'
}

@test "a USDT pair, split by a string, with its slowest calls" {
	all_agree usdt
	enter usdt
	is '.regions | map([.key, .calls]) | sort' '[["large",12],["small",30]]'
	is '.slowest[0].calls | length' 2
}
