#!/usr/bin/env bats

load ../guest

@test "children and libraries of a command" {
	all_agree launched/*
}

@test "spawning, exec from a thread and a leader that exits, beside a bystander" {
	all_agree bystander/*
}

@test "attaching to a process and its threads" {
	all_agree attached/*
}

@test "the budget takes a hot function's probes out, and says so" {
	enter budget
	holds 'row("busy")' '.calls < 50000 and .abandoned == 0 and .coverage != 1'
}
