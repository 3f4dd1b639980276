#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BUILD/tests/unit/symbols" files
}

list() { regionstat list regions "$@"; }

# refuses PATTERN ARGUMENT...: one message, and nothing on stdout.
refuses() {
	run -2 --separate-stderr list "${@:2}"
	contains "$stderr" "$1"
	[[ ! $output ]]
	(($(grep -c '^regionstat' <<<"$stderr") == 1))
}

@test "a function is listed once, without its clones" {
	run -0 list files/c
	[[ $(grep -E 'twin|split|special|cold' <<<"$output" | xargs) == \
		"has_cold_part specialised split split_alias twin" ]]
}

@test "probes are listed, and a pattern selects among them" {
	run -0 list files/c 'usdt:*'
	[[ ${lines[*]} == "usdt:depot:sale__start usdt:shop:sale__done usdt:shop:sale__start" ]]
	run -0 list files/c '*done'
	[[ $output == usdt:shop:sale__done ]]
}

@test "the names of libstdc++ are those that c++filt prints" {
	library=$(g++ -print-file-name=libstdc++.so.6)
	readelf -W --dyn-syms "$library" | awk '$4 == "FUNC" && $7 != "UND" { print $8 }' |
		cut -d@ -f1 | c++filt | LC_ALL=C sort -u >expected
	list "$library" >found
	(($(wc -l <expected) > 3000))
	[[ ! $(LC_ALL=C comm -23 expected <(LC_ALL=C sort found)) ]]
}

@test "a stripped Go program still has names" {
	[[ -e files/go-stripped ]] || skip "needs go"
	run -0 --separate-stderr list files/go-stripped 'main.*'
	[[ ${lines[*]} == "main.(*Shelf).put main.first[...] main.main main.mixed" && ! $stderr ]]
}

@test "a process is listed by file, even a deleted one" {
	((EUID == 0)) || skip "opening a process's mappings needs root"
	cp files/library.so copy.so
	spawn target env LD_PRELOAD="$PWD/copy.so" cat
	echo ready >&"${TO[target]}"
	eventually says target out ready
	rm copy.so
	run -0 --separate-stderr list -p "${PID[target]}" 'calls_*'
	[[ $output == "$PWD/copy.so:"$'\n  calls_chosen' ]]
}

@test "a program without a match is listed with its libraries, and names are found" {
	run -0 --separate-stderr list cat 'qsort_*'
	contains "${lines[*]}" '^/.*/libc.so.6:   qsort_r$'
	run -0 --separate-stderr list libc qsort_r
	[[ $output == qsort_r ]]
}

@test "control characters in a name stay text" {
	objcopy --redefine-sym lines=$'li\033[2Jnes' files/c hostile
	run -0 list hostile 'li*'
	[[ ${output,,} == 'li\x1b[2jnes' ]]
}

@test "a pattern that matches nothing gets suggestions" {
	refuses "did you mean: start_work" files/c strat_work
}

@test "a stripped file is called that" {
	refuses "is stripped" files/c-stripped twin
	run -0 --separate-stderr list files/library.so-stripped
	contains "$output" '^calls_chosen$'
	contains "$stderr" "is stripped"
}

@test "bad files and processes get one message" {
	echo text >text
	head -c 3000 files/c >short
	mkfifo pipe
	refuses "text is not an ELF file" text
	refuses "short is cut short" short
	refuses "pipe is not a regular file" pipe
	refuses "cannot open absent: No such file" absent
	refuses "no process has pid 2147483647" -p 2147483647
	refuses "takes one process ID" -p x
	refuses "give a FILE"
}

@test "a failed write is an error" {
	status=0
	list files/c >/dev/full 2>full.err || status=$?
	((status == 2))
	contains "$(<full.err)" "cannot write"
}
