#!/usr/bin/env bats
# A file of intervals whose writer was killed, or is still at work.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	head -n 2 "$BATS_TEST_DIRNAME/saved/0.1/intervals.jsonl" >whole.jsonl
	head -n 3 "$BATS_TEST_DIRNAME/saved/0.1/intervals.jsonl" | head -c -200 >half.jsonl
}

@test "report shows the whole intervals, and says what it left out" {
	regionstat report half.jsonl -o result.json 2>report.err
	contains "$(<report.err)" 'half.jsonl ends in half a line.* interval is 2'
	holds '.notes' 'any(test("half a line"))'
	diff <(jq 'del(.notes)' result.json) <(regionstat report whole.jsonl --format json | jq 'del(.notes)')
}

@test "so does diff" {
	regionstat diff whole.jsonl half.jsonl --fail-over calls=0% >/dev/null 2>diff.err
	contains "$(<diff.err)" 'half.jsonl ends in half a line'
}

@test "half of the first line is an error" {
	head -c 200 whole.jsonl >first.jsonl
	run -2 regionstat report first.jsonl
	contains "$output" 'cut short'
}
