#!/usr/bin/env bats
# What the budget charges besides hits. How much a target loses is for the benchmarks to show.

load helpers

@test "calls on several CPUs at once add up, from each CPU's copy of their row" {
	exact -r contended --slowest 3 -- bin/contends
	holds '[.slowest[0].tail_calls, row("contended").calls]' '.[0] * 100 == .[1]'
}
