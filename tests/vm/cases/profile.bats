#!/usr/bin/env bats

load ../guest
load profile # from tests/e2e, where guest.bash has moved to
load stacks

@test "a profile has exactly the two stacks inside the region" {
	enter faults
	has_two_paths
}

@test "stacks pass signal frames, the vDSO and realigned frames, and a cut is marked" {
	enter faults
	has_odd_stacks
}

@test "every kind of fault and of memory, disk and swap included" {
	enter faults
	has_all_kinds "$([[ $GUEST == arm64-* ]] && echo other)"
	is 'sums(samples("reads_cold"); .kind)' '{"file read from disk":7,"swap":9}'
}

@test "stacks are whole by .eh_frame, by .debug_frame, and by instructions alone" {
	for program in frames frames-debug frames-bare; do
		(
			enter "$program"
			has_whole_frames
		)
	done
}

@test "stacks are whole through Go and cgo" {
	enter gocalls
	has_whole_go_stacks
}

@test "waits have their stacks" {
	enter waits
	has_two_naps
}

@test "sampled instructions split between two loops in their ratio, and add up to the count" {
	needs_pmu
	enter instructions
	has_ratio_of_loops 8
	holds 'total(samples)' '. / 480e6 - 1 | fabs < 0.01'
}

@test "so do sampled cycles" {
	needs_pmu
	enter cycles
	has_ratio_of_loops 4
}

@test "a wait has the kernel's frames, and none of the hook that took it" {
	enter kernel
	holds '[samples | select(.kind == "blocked").stack]' \
		'any(test(";do_nanosleep;")) and all(test("bpf_|kprobe") | not)'
}

@test "resident-growth finds a leak, and pages that were moved" {
	enter growth
	# shellcheck disable=SC2016
	is '[("churn", "leak", "moved") as $name | total(samples | select(.stack | endswith(";\($name);touch_pages")))]' \
		'[0,204800,1228800]'
}
