#!/usr/bin/env bats
# Every figure equals what the program knows.

load helpers

@test "faults for each call, without the probe's own" {
	exact_both_ways -r touch -- bin/touch
}

@test "static, non-PIE, unoptimised and hardened executables" {
	for variant in static nopie O0 guarded; do
		exact_both_ways -r touch -- "bin/touch-$variant"
	done
}

@test "faults that the kernel takes for the thread" {
	exact_both_ways -r read_fresh -r map_populate -- bin/kernel_side
}

@test "major faults and block I/O" {
	[[ $(stat -f -c %T /var/tmp) != tmpfs ]] || skip "/var/tmp is not on a disk"
	TMPDIR=/var/tmp exact -r read_cold -r write_file -- bin/major
}

@test "64 threads in one region, beside threads that fault outside it" {
	exact_both_ways -r worker_region -- bin/threads
}

@test "total and self of nested regions, and who called whom" {
	exact_both_ways -r outer -r inner -- bin/nested
	is 'row("inner").callers | map([.name, .calls])' '[["outer",80]]'
}

@test "time on and off the CPU, beside a rival" {
	exact -r sleepy -r short_spin -e +runqueue-time -- bin/sleepy
	holds 'row("sleepy").total' '.["involuntary-switches"] > 0 and .["runqueue-time"] > 0
		and .["runqueue-time"] <= .["off-cpu-time"] - 190e6'
}

@test "percentiles are within 5%" {
	exact -r wait_for -- bin/latency
}

@test "switches and migrations" {
	(($(nproc) > 1)) || skip "needs two CPUs"
	exact -r hop -e sched -- bin/migrates
}

@test "the whole faults set" {
	exact -r touch -e faults -- bin/touch
	is 'row("touch").total["page-faults"]' 5000
	holds 'row("touch").total' '.["fault-time"] > 0 and .["fault-time"] <= .["wall-time"]'
}

@test "1,000 functions under one glob" {
	exact -r 'fn_*' -- bin/many
	is '.regions | length' 1000
}

@test "a function that two patterns match is counted once" {
	exact -r touch -r 'touc?' -- bin/touch
}

@test "short-lived children, and a function that returns in two processes" {
	exact_both_ways -r child_region -r forking_region -- bin/forks
	is '.processes | length' 211
}

@test "a process's row equals its rusage, with or without regions" {
	exact -r work -- bin/shapes accounted
	measure -- bin/shapes accounted
	agrees_with <(grep '^pid' truth)
	is .regions '[]'
}

@test "100,000 short processes each have a row" {
	measure -e minor-faults -- bin/churn
	is '[(.processes | length), .lost]' '[100001,{}]'
}

@test "100,000 short processes lose no call" {
	exact -r brief --by region -- bin/churn
}
