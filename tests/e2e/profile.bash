# shellcheck shell=bash
# What profiles of tests/programs/paths.c must show, on the host and in every guest.

query() { jq -r -L "$BATS_TEST_DIRNAME" "${@:2}" "include \"profile\"; $1" result.json; }

has_two_paths() {
	is 'stacks("region")' \
		'{"...;left;touch;touch_pages":300,"...;right;detour;touch;touch_pages":500}'
}

has_odd_stacks() {
	holds 'stacks("signalled")' \
		'[.[]] == [110] and (keys[0] | test("^\\.\\.\\.;.*kill;\\[signal];handler;touch;touch_pages$"))'
	holds 'stacks("ask_time")' '[.[]] == [10] and (keys[0] | test("^\\.\\.\\.;[^;]*clock_getres;"))'
	# shellcheck disable=SC2016
	is '. as $all | [samples("ask_time") | $all.places[$all.frames[.frame].place].file] | unique' \
		'["[vdso]"]'
	is 'stacks("leaves")' '{"...;touch;touch_pages":2}'
	is 'sums(samples("plunge"); [.cut, (from("plunge") | gsub("(descend;)+"; "descend+;"))])
		| [to_entries[] | (.key | fromjson) + [.value]]' \
		'[["too deep","descend+;touch;touch_pages",1],[null,"...;descend+;touch;touch_pages",1],[null,"...;realigned;left;touch;touch_pages",3]]'
}

# has_all_kinds ZEROS: what a read of untouched memory is called.
has_all_kinds() {
	local first=46 other=5 zeros='"first touch"'
	[[ $1 == other ]] && first=16 other=35 zeros='"other"'
	is 'sums(samples("all_kinds") | select(.mode != "read()"); .kind)' \
		"{\"copy-on-write\":24,\"file cached\":1,\"first touch\":$first,\"no trap\":50,\"other\":$other}"
	is 'sums(samples("all_kinds") | select(.access == "read" and .memory == "anonymous"); .kind)' \
		"{$zeros:30}"
	is '[samples("all_kinds") | select(.mode == "read()") | .kind, .access, .value]' \
		'["first touch","write",40]'
	is 'sums(samples("all_kinds"); .memory // "none" | sub(".*/"; "/"))' \
		'{"/mapped;<file>":5,"anonymous":100,"heap":6,"none":50,"shared":5}'
	is 'sums(samples("grows_stack"); .memory)' '{"stack":16}'
	is '[total(samples("all_kinds")), counted("all_kinds")]' '[166,166]'
	holds '[samples | select(.observed > 0) | .time_ns]' 'all(. > 0)'
}

# has_ratio_of_loops PERCENT [RATIO]: 3 by default, and nothing from outside the region.
has_ratio_of_loops() {
	holds 'stacks("loops") | (.["...;three_parts;count_down"] / .["...;one_part;count_down"])' \
		". / ${2:-3} - 1 | fabs * 100 <= $1"
	holds '[samples.stack]' 'all(contains("elsewhere") | not)'
}

has_two_naps() {
	holds 'sums(samples("naps") | select(.kind == "blocked"); [(from("naps") | split(";")[1]), .mode] | join(" "))' \
		'length == 2 and .["short_nap clock_nanosleep()"] > 19e6
		and .["long_nap clock_nanosleep()"] > 59e6'
	holds '[total(samples), .regions[0].total["off-cpu-time"]]' '.[0] / .[1] - 1 | fabs < 0.01'
}
