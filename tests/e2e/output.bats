#!/usr/bin/env bats
# What stat prints, and where.

load helpers

table() { { regionstat stat "$@" >truth; } 2>&1; }

@test "the table indents a region under its caller, and counts those never called" {
	output=$(table -r outer -r inner -- bin/nested)
	outer=$(grep -m 1 outer <<<"$output") inner=$(grep -m 1 inner <<<"$output")
	contains "$outer" 'outer +40 '
	contains "$inner" 'inner +80 '
	outer=${outer%%outer*} inner=${inner%%inner*}
	((${#inner} > ${#outer}))
	output=$(table -r 'tail_*' -- bin/tails direct)
	lacks "$output" tail_ping
	contains "$output" '[0-9]+ .*never'
}

@test "the table fits the terminal" {
	needs script
	script -qec "stty cols 70; '$BUILD/regionstat' stat -r 'shapes::*' -- bin/names >truth" \
		/dev/null </dev/null | sed 's/\x1b\[[0-9;]*m//g; s/\r//' >screen
	contains "$(<screen)" shapes::
	(($(grep -v '^regionstat' screen | LC_ALL=C.UTF-8 wc -L) <= 70)) || fail "$(<screen)"
}

@test "the table folds many processes" {
	output=$(table -r child_region -- bin/forks)
	contains "$output" 'child_region +200 '
	(($(wc -l <<<"$output") < 60))
}

@test "when nothing was hit, it says why that may be" {
	contains "$(table -r never_called -- bin/puppet </dev/null)" inlined
}

@test "--sort orders the rows" {
	order() { table -r 'shapes::scale' --sort "$1" -- bin/names | grep -oE 'int|double' | xargs; }
	contains "$(order calls)" 'double int'
	contains "$(table -r 'recurse_*' --sort minor-faults -- bin/recursion | tr -d '\n')" \
		'recurse_3000.*recurse_500.*recurse_10'
	contains "$(table -r 'recurse_*' --sort name -- bin/recursion | tr -d '\n')" \
		'recurse_10.*recurse_3000.*recurse_500'
}

@test "--by thread and --by region" {
	exact -r worker_region --by thread -- bin/threads
	is '.regions | [length, (map(.tid) | unique | length), (map(.calls) | unique)]' '[64,64,[10]]'
	exact -r child_region -r forking_region --by region -- bin/forks
	is '.regions | length' 2
}

@test "the format follows the file's extension, unless --format says otherwise" {
	regionstat stat -r touch -o result.csv -- bin/touch
	contains "$(head -n 1 result.csv)" '(^|,)calls,'
	contains "$(<result.csv)" 'touch.*,50,.*,5000,'
	regionstat stat -r touch -o result.txt --format json -- bin/touch
	[[ $(jq '.regions[0].calls' result.txt) == 50 ]]
}

@test "without a command the result goes to stdout, and is alone there" {
	puppet app
	regionstat stat -p "${PID[app]}" -d 10ms --format json >result.json
	is '[.schema, .processes[].comm]' '[1,"puppet"]'
}

@test "an output file is replaced only when the result is whole" {
	mkdir out
	echo old >out/result.json
	ln out/result.json before
	puppet app
	attach -p "${PID[app]}" -o out/result.json
	[[ $(<out/result.json) == old ]]
	stop tool
	[[ $(<before) == old && $(ls -A out) == result.json && $(jq .schema out/result.json) == 1 ]]
}

has_intervals() { (($(wc -l <tool.out) >= $1)); }
next_intervals() { eventually has_intervals $(($(wc -l <tool.out) + 2)); }

@test "-I prints a line for each interval, and adds a call only when it ends" {
	puppet app
	attach -p "${PID[app]}" -r work -r held -I 50ms --overhead off --format json
	tell app call 3
	tell app hold
	next_intervals
	jq -s '{regions: map(.regions[])}' tool.out >result.json
	is 'rows("held") | sum(.total["minor-faults"]) // 0' 0
	tell app ''
	tell app call 4
	next_intervals
	stop tool
	jq -s '{regions: map(.regions[])}' tool.out >result.json
	is 'rows("work") | [sum(.calls), sum(.total["minor-faults"]), length > 1]' '[7,14,true]'
	is 'rows("held") | [sum(.calls), sum(.completed), sum(.total["minor-faults"])]' '[1,1,5]'
}

@test "a process's name stays text" {
	name=$'a\e[2J"\n\xff'
	cp bin/touch "$name"
	lacks "$(table -r touch -- "./$name")" $'\e'
	exact -r touch -- "./$name"
	iconv -f utf-8 -t utf-8 result.json >/dev/null
}

@test "an event that the host lacks is null with a reason, and the rest still run" {
	exact -r touch -e +cycles -- bin/touch
	holds '[(.events[] | select(.name == "cycles")), row("touch").total.cycles]' \
		'if .[0].available then .[1] > 0 else .[1] == null and .[0].reason > "" end'
}

@test "--dry-run shows each site and its cost, and runs nothing" {
	run -0 regionstat stat --dry-run -r outer -r inner -- bin/nested
	contains "$output" outer
	contains "$output" 'entry'
	contains "$output" '[0-9] ?(ns|us|µs)'
	lacks "$output" $'\tcalls\t'
}
