#!/usr/bin/env bats

load ../guest

@test "faults, I/O and switches equal what the programs know" {
	all_agree counts/*
}

@test "recursion, longjmp, exceptions, tail calls, jump tables and calls that never return" {
	all_agree flow/*
}

@test "coroutines, seccomp, signals, vfork and readers of the return address are unharmed" {
	all_agree safety/*
}

@test "Go, through stack growth, sleeps and a panic" {
	all_agree go/*
}

@test "a USDT pair, split by a string, with its slowest calls" {
	all_agree usdt
	enter usdt
	is '.regions | map([.key, .calls]) | sort' '[["large",12],["small",30]]'
	is '.slowest[0].calls | length' 2
}
