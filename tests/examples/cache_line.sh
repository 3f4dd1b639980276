#!/bin/sh
# cache_line.sh [BYTES]
# Finds the size of a cache line from the L1 misses of one function. Run `make examples` first.
set -eu

build=${BUILD:-build}
bytes=${1:-1000000}
event=L1-dcache-load-misses
result=$(mktemp --suffix .json)
trap 'rm -f "$result"' EXIT

"$build/regionstat" stat -e "$event" -r read_array -o "$result" -- \
	"$build/tests/examples/cache_line" "$bytes"
jq -r --arg event "$event" --argjson bytes "$bytes" '
	.regions[0].total[$event] as $misses
	| if $misses > 0 then
		"\($misses) misses for \($bytes) bytes: a line is \(pow(2; $bytes / $misses | log2 | round)) bytes"
	else
		"\($event): \(.events[1].reason // "nothing was counted")\n" | halt_error(1)
	end' "$result"
