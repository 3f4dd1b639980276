#!/usr/bin/env bats

load ../guest

@test "a call that faults at once and is left by siglongjmp is no retry" {
	all_agree refault
}

@test "return sites, and a function that is counted in its callers" {
	all_agree returns/*
}

@test "a USDT pair nests within itself" {
	all_agree nesting
}

@test "a command's own IFUNC" {
	all_agree ifunc
}

@test "a Go call that a panic left is abandoned" {
	all_agree panic
}
