#!/usr/bin/env bats
# --split and --slowest.

load helpers

KEYS='.regions | map([.key, .calls, .total["minor-faults"]]) | sort'

@test "a row for each value of an argument" {
	exact -r lookup --split arg0 -- bin/keyed few
	is "$KEYS" '[["1",5,5],["2",10,20]]'
}

@test "DWARF gives an argument its width and sign" {
	for key in 0=-100 1=156 2=18446744073709551615; do
		exact -r narrow --split "arg${key%=*}" -- bin/keyed typed
		is '.regions | map(.key)' "[\"${key#*=}\"]"
	done
}

@test "a pointer for the result is no argument, and one that is not there is unreadable" {
	measure -r in_memory --split arg0 -- bin/keyed typed
	is '.regions | map(.key)' '["42"]'
	measure -r in_memory --split arg1 -- bin/keyed typed
	is '.regions | map(.key_kind)' '["unreadable"]'
}

@test "a row for each string" {
	exact -r lookup --split arg1:str -- bin/keyed few
	is "$KEYS" '[["apple",8,11],["pear",7,14]]'
}

@test "USDT arguments, constant and not" {
	exact -r usdt:order__start..order__done --split arg0 -- bin/usdt
	is "$KEYS" '[["-1",30,30],["-6",12,72]]'
	exact -r usdt:order__start..order__done --split arg1:str -- bin/usdt
	is "$KEYS" '[["large",12,72],["small",30,30]]'
}

@test "a Go string" {
	measure -r main.nap --split arg0:str -- bin/gonap
	is '.regions | map([.key, .calls]) | sort' '[["left",40],["right",40]]'
}

@test "empty, unreadable, long and hostile strings stay apart, and stay text" {
	exact -r lookup --split arg1:str -- bin/keyed odd_strings
	is '.regions | map(.calls) | sort' '[2,3,4,5]'
	is '.regions | map(select(.key == "").calls)' '[2]'
	lacks "$(regionstat stat -r lookup --split arg1:str -- bin/keyed odd_strings 2>&1)" $'\e'
}

@test "keys are bounded, and the rest share one row" {
	measure -r lookup --split arg1 -e minor-faults -- bin/keyed flood
	is 'calls("lookup")' 200000
	is '.regions | map(select(.calls > 1)) | length' 1
}

@test "a statement's literals are folded before it becomes a key" {
	exact -r execute --split arg0:sql --slowest 1 -- bin/keyed statements
	is '.regions | map("\(.calls) \(.key)") | sort | join("; ")' \
		'1 select sleep(?); 6000 select * from t0 where a = ? and b in (?); 6000 select * from t1 where a = ? and b in (?)'
	is '.slowest[0].calls[0].key' 'select sleep(?)'
}

@test "a slowest call keeps its text when there is no room for its key" {
	measure -r execute --split arg0:str --slowest 1 -e minor-faults -- bin/keyed statements
	is '.regions | map(select(.key_kind == "other").calls)' '[2001]'
	is '.slowest[0].calls[0].key' 'select sleep(0.2)'
}

@test "a string that is not yet in memory is read at the call's end" {
	exact -r execute --split arg0:str -- bin/keyed cold
	is '.regions | map(.key)' '["select 1"]'
	exact -r execute --split arg0:sql --slowest 1 -- bin/keyed cold
	is '[.regions[].key, .slowest[0].calls[].key]' '["select ?","select ?"]'
}

@test "the slowest calls, each with its time, thread, key and counts" {
	started=$(date +%s%N)
	exact -r request --slowest 3 --split arg0 -- bin/keyed slow
	is '.slowest[0].calls | map([.key, .counts["minor-faults"]])' '[["50",50],["30",30],["10",10]]'
	holds '.slowest[0].calls' "all(.tid == .pid and .tid > 0 and .counts[\"wall-time\"] >= 100e6
		and .began_unix_ns > $started and .began_unix_ns < $(date +%s%N))"
}

@test "the slowest 1% beside the typical call" {
	exact -r request --slowest 1 -- bin/keyed slow
	is '.slowest[0] | [.tail["minor-faults"] / .tail_calls, .typical["minor-faults"] / .typical_calls]' \
		'[30,1]'
}
