#!/usr/bin/env bats
# report and diff, on saved results. All but the last tests need no privilege.

load helpers
load browser

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BUILD/tests/programs" bin
	# Saved by release 0.1. Every later release must open them.
	cp "$BATS_TEST_DIRNAME"/saved/0.1/* .
}

needs_root() { ((EUID == 0)) || skip "loading BPF programs needs root"; }

# with_faults N: touch.json, had its 50 calls taken N faults and not 5000.
with_faults() { jq --argjson n "$1" '.regions[0].total["minor-faults"] = $n' touch.json; }

with_hostile_name() {
	jq '.regions[0].name = "</td><script>document.title=1</script>|`*x*`[a](b)\u001b[2J\n"' touch.json
}

# with_estimate N: touch.json, as a tenth of calls that took N faults, with 16% noise and 6% bias.
with_estimate() {
	jq --argjson n "$1" '.regions[0] |= . + {
		estimated: {calls: 500, total: (.total | .["minor-faults"] = $n), self: .self,
			total_noise: {"minor-faults": ($n * 0.16)}, total_bias: {"minor-faults": ($n * 0.06)}},
		error: {calls: 0, total: {}}}' touch.json
}

# fails PATTERN COMMAND...: with status 2, a message, and no output.
fails() {
	run -2 --separate-stderr regionstat "${@:2}"
	# shellcheck disable=SC2154
	contains "$stderr" "$1"
	[[ ! $output ]]
}

# The schema allows further members; the tool must write none that it does not describe.
follows_schema() {
	/usr/bin/python3 -c 'import jsonschema' || skip "needs python3-jsonschema"
	jq 'walk(if type == "object" and has("required") then .additionalProperties = false else . end)' \
		"$BATS_TEST_DIRNAME/../../docs/result.schema.json" >closed.json
	jq -c . "$@" | /usr/bin/python3 -c '
import json, jsonschema, sys
for line in sys.stdin:
	jsonschema.validate(json.loads(line), json.load(open("closed.json")))'
}

# in_browser PAGE SCRIPT: prints the page's DOM after the script has run in it.
in_browser() {
	echo "<script>$2</script>" | cat "$1" - >driven.html
	browse driven.html
}

@test "results of release 0.1 open in every format" {
	for file in touch.json keyed.json intervals.jsonl sampled.json; do
		for format in table json csv markdown html; do
			contains "$(regionstat report "$file" --format "$format")" minor-faults
		done
	done
	contains "$(regionstat report touch.json)" 'touch +50 '
	contains "$(regionstat report keyed.json)" 'Slowest calls of'
	contains "$(regionstat report sampled.json)" '^touch +550±15% +18.2% +>=71.6ms .* 55k±15% '
}

@test "report needs no privilege" {
	needs_root
	go_public
	cp "$BUILD/regionstat" "$BATS_TEST_TMPDIR/touch.json" .
	contains "$(setpriv --reuid 65534 --regid 65534 --clear-groups ./regionstat report touch.json)" 'touch +50 '
}

@test "runs merge by region" {
	jq '.host = "other" | (.processes, .regions)[].pid += 1' touch.json >other.json
	regionstat report touch.json - -o result.json <other.json
	is '[.regions[] | .calls, .total["minor-faults"], .pid]' '[100,10000,null]'
	is '[.regions[0].latency_ns.buckets[][1]] | add' 100
	is .host null
	regionstat report touch.json other.json --by process -o result.json
	is '[.regions[].calls]' '[50,50]'
	fails 'merged by process, and cannot be split by thread' report touch.json --by thread
}

@test "intervals add up, and keep their processes" {
	regionstat report intervals.jsonl -o result.json
	is '[.regions[].calls] | add' "$(jq -s '[.[].regions[].calls] | add' intervals.jsonl)"
	is .elapsed_ns "$(jq -s 'map(.elapsed_ns) | add' intervals.jsonl)"
	holds '.regions[0].pid' '. > 0'
	contains "$(regionstat report intervals.jsonl --format html)" 'Over time'
}

@test "several runs give their mean and spread, and a region that a run lacks counts as 0" {
	output=$({ with_faults 4000 && with_faults 6000 && with_faults 5000; } |
		COLUMNS=300 regionstat report - --sort minor-faults)
	contains "$output" 'standard deviation of 3 runs'
	contains "$output" '^touch +50 +0% +5000 +20.0% '
	contains "$(regionstat report touch.json <(jq '.regions = []' touch.json))" '^touch +25 +141% '
}

@test "noise shrinks as saved results merge, and bias stays" {
	with_estimate 50000 | regionstat report - -o one.json
	contains "$(regionstat report one.json --sort minor-faults)" '^touch +500 +10.0% +50k±17% '
	regionstat report one.json one.json -o two.json
	regionstat report two.json two.json -o result.json
	is '.regions[0].estimated.total["minor-faults"]' 200000
	is '.regions[0].error.total["minor-faults"] * 1000 | round' 100
	follows_schema one.json result.json
}

@test "a change within the errors is noise" {
	run -0 regionstat diff <(with_estimate 50000) <(with_estimate 60000) --fail-over minor-faults=10%
	contains "$output" 'minor-faults +100±17% +120±17% .* noise'
	run -1 regionstat diff <(with_estimate 50000) <(with_estimate 70000) --fail-over minor-faults=10%
}

@test "a bad file is named with its cause, and the old output stays" {
	head -c 900 touch.json >cut.json
	jq '.schema = 2' touch.json >newer.json
	echo '{"name": "left-pad"}' >foreign.json
	echo old >out.txt
	fails 'cut.json: cut short' report touch.json cut.json -o out.txt
	fails 'newer.json: written by a newer' diff touch.json newer.json
	fails 'foreign.json: not a regionstat result' report foreign.json
	fails 'not a regionstat result' report "$BUILD/regionstat"
	fails 'absent.json: No such file' report absent.json
	fails 'Is a directory' report .
	fails 'did you mean: minor-faults' report touch.json --sort minor-fault
	[[ $(<out.txt) == old ]]
}

@test "a byte order mark, CRLF and another order of members change nothing" {
	{ printf '\xef\xbb\xbf' && jq -S . touch.json | sed 's/$/\r/'; } >edited.json
	diff <(regionstat report touch.json) <(regionstat report edited.json)
}

@test "diff fails only over the limit" {
	with_faults 5400 >little.json
	with_faults 6000 >much.json
	run -0 regionstat diff touch.json little.json --fail-over minor-faults=10%
	contains "$output" 'touch +minor-faults +100 +108 +\+8.0%'
	run -1 regionstat diff touch.json much.json --fail-over minor-faults=10%
	contains "$output" 'minor-faults +100 +120 +\+20.0% +OVER 10%'
	run -0 regionstat diff much.json touch.json --fail-over minor-faults=10%
	run -0 regionstat diff touch.json much.json -o result.json
	holds '.changes[] | select(.region == "touch" and .measure == "minor-faults")' '.change + 0 == 0.2'
	contains "$(regionstat diff touch.json much.json --format csv)" '^touch,both,minor-faults,count,100,120,0.2,'
}

@test "a limit that cannot be checked is an error" {
	jq 'del(.events[] | select(.name == "minor-faults"))' touch.json >without.json
	fails 'not measured after' diff touch.json without.json --fail-over minor-faults=10%
	fails 'unknown for touch before' diff <(with_faults null) touch.json --fail-over minor-faults=10%
	fails 'no region completed' diff touch.json keyed.json --fail-over minor-faults=10%
	for limit in minor-faults minor-faults= =1% minor-faults=-1% minor-faults=nan minor-faults=1x; do
		fails EVENT=PERCENT diff touch.json touch.json --fail-over "$limit"
	done
}

@test "diff lists new and vanished regions, and tells change from noise" {
	output=$(regionstat diff touch.json <(jq '.regions[0].name = "poke"' touch.json) | tr '\n' ' ')
	contains "$output" 'New regions - poke: 50 calls.*Vanished regions - touch: 50 calls'
	for n in 4000 5000 6000; do
		with_faults "$n" >>before.json
		with_faults $((n + 750)) >>near.json
		with_faults $((n + 5000)) >>far.json
	done
	run -0 regionstat diff before.json near.json --fail-over minor-faults=10%
	contains "$output" '\+15.0% +noise'
	contains "$(regionstat diff before.json far.json)" '\+100% +real'
}

@test "names stay text in Markdown" {
	needs cmark-gfm
	with_hostile_name | regionstat report - -o page.MD
	output=$(cmark-gfm --unsafe -e table -e strikethrough -e autolink page.MD)
	# shellcheck disable=SC2016
	grep -F '>&lt;/td&gt;&lt;script&gt;document.title=1&lt;/script&gt;|`*x*`[a](b)\x1b[2J\x0a</td>' <<<"$output"
	lacks "$output" '<script|<em>|<a '
}

@test "in a browser, names stay text, columns sort and rows filter" {
	needs chromium
	with_hostile_name |
		jq '.regions += [.regions[0] | .name = "f\(range(20))" | .calls = 9] | .regions[9] += {name: "rare", calls: 7}' |
		regionstat report - -o page.html
	lacks "$(<page.html)" 'https?:|src=|href='
	output=$(in_browser page.html '
		const table = document.querySelector("table"), seen = [document.title.slice(0, 10)];
		for (const _ of [1, 2]) {
			table.tHead.lastElementChild.cells[1].click();
			seen.push(table.tBodies[0].rows[0].cells[0].textContent.slice(1, 4));
		}
		const box = document.querySelector("input");
		box.value = "F1";
		box.oninput();
		seen.push([...table.tBodies[0].rows].filter(row => row.offsetHeight).length);
		document.body.append("seen:" + seen.join());')
	contains "$output" 'seen:regionstat,/td,are,11'
}

@test "what stat saves, report gives back whole, and the schema describes" {
	needs_root
	regionstat stat -o plain.json -r request -- bin/keyed slow >truth
	regionstat stat -o split.json -r lookup --split arg1:str --slowest 3 --by thread -- bin/keyed odd_strings >truth
	regionstat stat -o lines.json -I 100ms -- sleep 0.3
	for file in plain.json split.json; do
		regionstat report "$file" --format json | cmp - "$file"
	done
	regionstat report sampled.json plain.json split.json split.json -o merged.json
	follows_schema plain.json split.json lines.json merged.json touch.json keyed.json intervals.jsonl
}

@test "stat makes one HTML page of its intervals" {
	needs_root
	regionstat stat -o page.html -I 100ms -- sleep 0.5
	(($(grep -c '<!doctype' page.html) == 1))
	contains "$(<page.html)" 'Over time'
}

@test "--repeat saves each run, and shows their mean" {
	needs_root
	regionstat stat --repeat 3 -r touch -o runs.json -- bin/touch >truth
	[[ $(jq -c '.regions[] | [.calls, .total["minor-faults"]]' runs.json | xargs) == \
	'[50,5000] [50,5000] [50,5000]' ]]
	COLUMNS=300 regionstat stat --repeat 3 -r touch --sort minor-faults -o table -- bin/touch >truth
	contains "$(<table)" '^touch +50 +0% +5000 +0% '
	contains "$(<table)" '^touch +150 +15000 +100 '
}

@test "every run of --repeat inherits the same, and a failure or a signal ends them" {
	needs_root
	run -0 --separate-stderr regionstat stat --repeat 2 -- grep -hE 'SigBlk|SigIgn|open files' /proc/self/{status,limits}
	[[ ${#lines[@]} == 6 && ${lines[*]:0:3} == "${lines[*]:3}" ]]
	run -3 regionstat stat --repeat 5 -o runs.json -- sh -c '[ ! -e ran ] && : >ran || exit 3'
	contains "$output" 'stopped after run 2 of 5, because the command failed'
	(($(wc -l <runs.json) == 2))
	puppet app
	attach -p "${PID[app]}" --repeat 5 -d 1h
	stop tool
	contains "$(<tool.err)" 'stopped after run 1 of 5'
	rejects 2 'needs a COMMAND, or -d' --repeat 2 -a
	rejects 125 'do not go together' --repeat 2 -I 1s -- true
	rejects 125 'a number from 1' --repeat 0 -- true
}
