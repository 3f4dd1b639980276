#!/usr/bin/env bats
# Generated code, named by perf maps.

load helpers
load serve

SOURCES=$BATS_TEST_DIRNAME/../programs/jit

# observe COMMAND...: attaches regionstat to "app", and lets that run to its end.
observe() {
	local pid=${PID[app]}
	spawn tool "$BUILD/regionstat" "$@" -p "$pid" -o result.json
	eventually says tool err measuring
	release app
	finish app
	finish tool || status=$?
	rm -f "/tmp/perf-$pid.map"
}

# agrees FUNCTION EVENT FIGURE: with that figure of the program's. Twice the stated error, since a
# 95% interval misses once in 20, and 3% for what the program spends on reading its clocks.
agrees() {
	holds "[$(tail -n 1 app.out | jq ".$3"), (row(\"$1\") | .estimated.total[\"$2\"], .error.total[\"$2\"])]" \
		'.[2] < 0.3 and (.[1] - .[0] | fabs) <= (2 * .[2] + 0.03) * .[1]'
}

# reaches FUNCTION EVENT FIGURE: the same, for what may be a lower bound.
reaches() {
	holds "[$(tail -n 1 app.out | jq ".$3"), row(\"$1\").estimated.total[\"$2\"]]" \
		'.[1] > 0.7 * .[0] and .[1] < 1.3 * .[0]'
}

has_true_costs() {
	agrees "$1" cpu-time compute_ns
	agrees "$2" minor-faults grow_faults
	"${5:-agrees}" "$3" wall-time stall_ns
	is '[.regions[] | .estimated.calls, .latency_ns.p50] | unique' '[null]'
	is "[row(\"$1\", \"$2\", \"$3\").callers[].name] | unique" "[\"$4\"]"
}

start_java() {
	gated app java -XX:TieredStopAtLevel=1 -Xbatch -XX:-Inline -cp "$BUILD/tests/programs/jit" "$@"
}

@test "Java methods that compute, fault and wait" {
	needs jcmd
	start_java -XX:+PreserveFramePointer com.shop.Shop 40
	jcmd "${PID[app]}" Compiler.perfmap
	contains "$(regionstat stat -p "${PID[app]}" -d 1ms 2>&1)" "jcmd ${PID[app]} Compiler.perfmap"
	[[ $(regionstat list regions -p "${PID[app]}" 'jit:Shop.gr*') == jit:com.shop.Shop.grow ]]
	observe stat -r jit:Cart.total -r jit:com.shop.Shop.grow -r jit:stall -r 'jit:handleO*' --slowest 1
	# shellcheck disable=SC2016
	has_true_costs 'Shop$Cart.total' Shop.grow Shop.stall Shop.handleOrder reaches
	# The JVM's own threads wait in the interpreter.
	is 'row("Shop.stall").error.total["wall-time"]' null
	is 'row("Shop.grow") | [.file, .prefix]' '["com.shop","jit:"]'
	holds '[.slowest[] | select(.name == "Shop.stall") | .. | strings] | join(";")' \
		'test("Shop.stall;Shop.handleOrder;.*JavaMain")'
}

@test "a JVM without a map or frame pointers is told its flags" {
	needs java
	start_java com.shop.Shop 2
	observe stat -r jit:stall
	((status == 2))
	contains "$(<tool.err)" "no JIT function matches 'jit:stall' on any stack"
	contains "$(<tool.err)" 'jcmd [0-9]+ Compiler.perfmap'
	contains "$(<tool.err)" '-XX:\+PreserveFramePointer'
}

@test "Node functions that compute, fault and wait" {
	needs node
	gated app node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining \
		--no-maglev-inlining "$SOURCES/shop.js" 40
	observe stat -r jit:total -r jit:grow -r jit:stall -r 'jit:handleO*' -r jit:Cart.totl
	has_true_costs total grow stall handleOrder
	holds 'row("grow").file' 'endswith("/jit/shop.js")'
	contains "$(<tool.err)" 'did you mean: total'
}

@test "a Node function that was also interpreted is a lower bound, and one that was only is no 0" {
	needs node
	# The first call stays in the interpreter, and takes as long as all the others.
	gated app node --perf-basic-prof --no-sparkplug --no-maglev --no-use-osr --no-concurrent-recompilation \
		"$SOURCES/shop.js" 8
	observe stat -r jit:total -r 'jit:stal*'
	is 'row("total").error.total["cpu-time"]' null
	holds '.notes | join(" ")' 'test("No stack showed stall")'
}

# generate NAME PAGES: each step is in an interval of its own.
generate() {
	echo "$*" >&"${TO[app]}"
	eventually says app out "named $1"
	eventually has_intervals $(($(wc -l <result.json) + 2))
	release app
	eventually has_intervals $(($(wc -l <result.json) + 3))
}

@test "a map in another root and PID namespace, with an address that is reused" {
	gated app bin/generates
	attach -p "$(pgrep -P "${PID[app]}")" -r 'jit:*' -e minor-faults --overhead off -I 100ms -o result.json
	generate first 30
	generate second 50
	stop tool
	[[ $(jq -cs '[.[].regions[]] | group_by(.name) | map({(.[0].name): map(.estimated.total["minor-faults"]) | add})
		| add' result.json) == '{"first":30,"second":50}' ]]
}

@test "serve exports a JIT function's totals, and no calls" {
	needs curl
	gated app bin/generates
	serve agent --pid "$(pgrep -P "${PID[app]}")" --region jit:named --overhead off
	eventually shows 1 region_refused 'no stack has shown it'
	printf 'named 20\n\n' >&"${TO[app]}"
	eventually shows 20 region_minor_faults_total named
	[[ $(metric region_calls_total) == none ]]
	[[ $(metric region_refused) == none ]]
	lacks "$(<agent.err)" 'not measuring'
}

lacks_tmp() { ! find -L "/proc/${PID[tool]}/fd" -maxdepth 1 -type d -printf '%D\n' | grep -qx "$1"; }

@test "the /tmp of a process that has ended is let go" {
	gated app bin/generates
	gated other bin/generates
	pid=$(pgrep -P "${PID[app]}")
	device=$(stat -c %d "/proc/$pid/root/tmp")
	attach -p "$pid" -p "${PID[other]}" -r 'jit:*' --overhead off -o result.json
	printf 'named 20\n\nend x\n' >&"${TO[app]}"
	finish app
	eventually lacks_tmp "$device"
	stop tool
	is 'row("named").estimated.total["minor-faults"]' 20
}

@test "a profile passes through generated code, and names it after its process has ended" {
	gated app bin/generates
	spawn tool "$BUILD/regionstat" profile -p "$(pgrep -P "${PID[app]}")" --overhead off -o result.folded
	eventually says tool err measuring
	printf 'named 20\n\nend x\n' >&"${TO[app]}"
	finish tool
	contains "$(<result.folded)" 'main;(serve;)?enter;named;touch[^ ]* .*\b20$'
}
