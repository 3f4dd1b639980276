#!/bin/bash
# run.sh UNIT_TEST...: runs those, and the end-to-end tests of chosen.txt, with $BUILD/regionstat.
# A sanitizer's report fails the run, even from a process whose status no test looks at.
set -euo pipefail

here=$(dirname "$0")
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report:detect_leaks=1:detect_stack_use_after_return=1
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
export LSAN_OPTIONS=max_leaks=5
status=0

CMOCKA_MESSAGE_OUTPUT=TAP prove --jobs "$(nproc)" --exec '' "$@" || status=1

"$here/../e2e/run_chosen.sh" "$here/chosen.txt" || status=1

find "$reports" -type f -exec cat {} + | grep '' && status=1
exit "$status"
