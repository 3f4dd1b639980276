#!/usr/bin/env bats
# At any ulimit -n or -v the result is right, or the error names that limit.

load helpers

# right_or_named FLAG VALUE OPTION...: adds the outcome to $SEEN.
right_or_named() {
	local status=0
	rm -f result.json
	(ulimit "$1" "$2" && exec "$BUILD/regionstat" stat -o result.json "${@:3}") \
		>truth 2>tool.err || status=$?
	echo "ulimit $1 $2: $status"
	if ((status == 0)); then
		agrees_with truth
		SEEN+=" right"
	elif ((status != 127)); then # the dynamic loader's
		contains "$(<tool.err)" "raise it with ulimit $1"
		SEEN+=" named"
	fi
}

@test "open files" {
	for limit in 8 32 {64..124..6} 256; do
		right_or_named -n "$limit" -r touch -- bin/touch
		right_or_named -n "$limit" -r touch -- env bin/touch
	done
	contains "$SEEN" 'named.*right$'
}

@test "address space" {
	for limit in {16000..96000..5000} 1000000; do right_or_named -v "$limit" -r touch -- bin/touch; done
	contains "$SEEN" 'named.*right$'
}

@test "a profile" {
	for limit in {96..146..5}; do
		(ulimit -n "$limit" && regionstat profile -e page-faults -r touch -o stacks.folded -- bin/touch) \
			>/dev/null 2>tool.err || contains "$(<tool.err)" 'raise it with ulimit -n'
	done
}
