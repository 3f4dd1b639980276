#!/usr/bin/env bats

load ../guest

@test "a program on btrfs and its snapshot are both counted" {
	enter snapshots
	is 'rows("touch") | map([.completed, .total["minor-faults"]])' '[[50,5000],[50,5000]]'
}

@test "and both are in a profile" {
	enter snapshot_profile
	[[ $(awk '/main;touch(;[^ ]*)? / { sum += $NF } END { print sum }' stacks.folded) == 10000 ]]
}

@test "a program that overlayfs has copied up, before it started or while it ran" {
	all_agree copied_up/*
}
