#!/bin/bash
# run.sh COMMAND...: runs tests of sanitized programs.
# A sanitizer's report fails the run, even from a process whose status no test looks at.
set -euo pipefail

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report:detect_leaks=1:detect_stack_use_after_return=1
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
export LSAN_OPTIONS=max_leaks=5
status=0

"$@" || status=1

find "$reports" -type f -exec cat {} + | grep '' && status=1
exit "$status"
