#!/usr/bin/env bats

load ../guest

@test "the programs load under every setting, whichever clang built them" {
	for dir in loads-*; do
		[[ $(grep -c ': loaded$' "$dir/truth") == 24 ]] || fail "$dir: $(<"$dir/truth")"
	done
}
