# shellcheck shell=bash
# For cases/NAME.bats. Each test starts in the directory that cases/NAME.sh filled in $GUEST.

BATS_TEST_DIRNAME=$BATS_TEST_DIRNAME/../../e2e
# shellcheck source=../e2e/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup() { cd "$BUILD/vm/results/$GUEST/$(basename "$BATS_TEST_FILENAME" .bats)" || return; }
teardown() { :; }

needs_pmu() { [[ $GUEST == arm64-* ]] || skip "QEMU emulates no PMU for x86-64"; }

# enter DIRECTORY: of a command that succeeded.
enter() {
	cd "$1" || return
	[[ $(<status) == 0 ]] || fail "$1: status $(<status): $(<stderr)"
}

# all_agree DIRECTORY...: each result holds what its program printed. Names every one that does not.
all_agree() {
	local dir failed=()
	for dir; do
		(enter "$dir" && agrees_with truth) || failed+=("$dir")
	done
	((${#failed[@]} == 0)) || fail "wrong: ${failed[*]}"
}
