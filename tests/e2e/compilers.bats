#!/usr/bin/env bats
# The verifier accepts what each clang makes of the BPF programs, under any settings.

load helpers

loads_with() {
	[[ -e bin/loads-$1 ]] || skip "needs $1"
	run -0 "bin/loads-$1"
	(($(grep -c ': loaded$' <<<"$output") == 24))
}

@test "clang 14" { loads_with clang-14; }
@test "clang 19" { loads_with clang-19; }

@test "the newest clang that is installed" {
	newest=$(basename -a bin/loads-* | tail -n 1)
	[[ $newest > loads-clang-19 ]] || skip "needs a clang after 19"
	loads_with "${newest#loads-}"
}
