#!/bin/bash
# run_chosen.sh LIST: runs the end-to-end tests that LIST names, as lines of a file and a pattern.
set -euo pipefail

status=0
while read -r file pattern; do
	file=$(dirname "$0")/$file.bats
	(($(bats --count --filter "$pattern" "$file"))) || { echo "not ok: no test in $file is '$pattern'" && status=1; }
	bats --tap --filter "$pattern" "$file" </dev/null | grep -v '^1\.\.' || status=1
done < <(grep '^[a-z]' "$1")
exit "$status"
