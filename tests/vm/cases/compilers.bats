#!/usr/bin/env bats

load ../guest

@test "the largest programs load, whichever clang built them" {
	compgen -G 'loads-*' >/dev/null || skip "only the host's architecture has these builds"
	for dir in loads-*; do
		[[ $(grep -c ': loaded$' "$dir/truth") == 2 ]] || fail "$dir: $(<"$dir/truth")"
	done
}
