#!/usr/bin/env bats
# Pairs, USDT, source lines, and functions whose names are not simple.

load helpers

@test "a pair of empty functions" {
	exact -r start_profiling..end_profiling -- bin/pair
}

@test "an unmatched begin or end is counted and spoils no later call" {
	exact -r open_span..close_span -- bin/unmatched
}

@test "a pair whose calls the compiler deleted: the fix is printed" {
	run regionstat stat -r deleted_begin..deleted_end -- bin/unmatched
	contains "$output" 'nothing calls deleted_.*asm volatile'
	"${CC:-cc}" -O2 -D_GNU_SOURCE -rdynamic -o exported "$BATS_TEST_DIRNAME/../programs/unmatched.c"
	run regionstat stat -r deleted_begin..deleted_end -- ./exported
	contains "$output" 'never fired.*asm volatile'
	run regionstat stat -r deleted_begin..close_span -- ./exported
	contains "$output" 'begin of deleted_begin..close_span never fired .* but its end did'
}

@test "a USDT pair with semaphores and several sites" {
	exact -r usdt:order__start..order__done -- bin/usdt
	name=usdt:shop:order__start..order__done
	gated app bin/usdt "$name"
	exact_attached app -r "$name"
}

@test "a USDT pair nests within itself, and one that longjmp left spoils no other" {
	exact -r usdt:nest__start..nest__done -- bin/usdt nested
}

line_of() { grep -n "/\* $1 \*/" "$BATS_TEST_DIRNAME/../programs/lines.c" | cut -d : -f 1; }

@test "a range of source lines" {
	range=lines.c:$(line_of first)..$(line_of last)
	exact -r "$range" -- bin/lines "$range"
}

@test "a range that spans two functions is refused" {
	rejects 125 lines.c -r "bin/lines:lines.c:$(line_of first)..$(line_of elsewhere)" -- bin/lines
}

# whole_or_said NAME CALLS FAULTS
whole_or_said() {
	measure -r "$1" -r stages -- bin/lines
	holds "[(row(\"$1\") | .calls, .total[\"minor-faults\"]), remarks(\"$1\"), row(\"$1\").coverage]" \
		".[:2] == [$2, $3] or (.[0] < $2 and .[3] == null and (.[2] | any(.reason | test(\"inliner\"))))"
}

@test "inlined copies are measured, or the result says where calls are missing" {
	whole_or_said sometimes_inlined 40 80
	whole_or_said always_inlined 20 20
}

@test "C++ overloads, templates, operators and anonymous namespaces" {
	exact -r shapes::scale -r shapes::fill -r 'shapes::Grid::operator()' \
		-r '(anonymous namespace)::hidden' -- bin/names
	is '.regions | length' 6
}

@test "a C++ signature picks one overload" {
	measure -r 'shapes::scale(char*, int)' -- bin/names
	is '.regions | map(.calls)' '[11]'
}

@test "compiler clones belong to their function, and no call counts twice" {
	contains "$(nm bin/symbols | xargs)" 'constprop.*\.part.*isra'
	for returns in auto exits; do
		measure --returns "$returns" -r 'with_*' -- bin/symbols clones
		# shellcheck disable=SC2016
		wrong=$(query 'contradictions($truth), imbalances' --rawfile truth truth)
		[[ ! $wrong ]] || fail "$wrong"
		# Only with_guard may have a copy that cannot be probed, in a function that never runs.
		is '[.lost, (.regions | length), row("with_constant", "with_struct").coverage]' '[{},3,1,1]'
	done
}

@test "static functions of one name" {
	exact_both_ways -r helper -- bin/symbols statics
}

@test "an alias, by its own name and once under a glob" {
	exact -r named_second -- bin/symbols aliases
	measure -r 'named_*' -- bin/symbols aliases
	is '.regions | map(.calls)' '[24]'
}

@test "both versions of a symbol" {
	measure -r libcallee:versioned -- bin/symbols versions
	is '.regions | [sum(.calls), sum(.total["minor-faults"])]' '[24,36]'
}

@test "an IFUNC is what it resolved to" {
	exact -r dispatched -- bin/symbols ifunc
	exact -r multiversioned -- bin/symbols targets
}

@test "memcpy in a command whose loader has not chosen yet" {
	copy_libc
	measure -r "$PWD/lib/libc.so.6:memcpy" -- \
		env LD_LIBRARY_PATH=lib GLIBC_TUNABLES=glibc.malloc.perturb=0 bin/allocates
	holds 'row("memcpy").completed' '. >= 700 and . < 750'
	is 'remarks("memcpy") | map([.extra, (.reason | test("memmove"))])' '[[true,true]]'
}

split_debug() {
	objcopy --only-keep-debug bin/touch app.debug
	strip -o app bin/touch
}

@test "a separate debug file, by debuglink" {
	split_debug
	objcopy --add-gnu-debuglink=app.debug app
	exact -r touch -- ./app
}

@test "a separate debug file, by build ID" {
	split_debug
	id=$(readelf -n app | awk '/Build ID/ { print $3 }')
	install -D app.debug "debug/.build-id/${id::2}/${id:2}.debug"
	rm app.debug
	[[ -d /usr/lib/debug ]] || skip "needs /usr/lib/debug to mount over"
	unshare --mount sh -c 'mount --bind debug /usr/lib/debug && exec "$@"' - \
		"$BUILD/regionstat" stat -o result.json -r touch -- ./app >truth
	agrees_with truth
}

@test "an address, in a stripped file" {
	split_debug
	address=$(printf '0x%x' "0x$(nm bin/touch | awk '$3 == "touch" { print $1 }')")
	measure -r "./app:$address" -- ./app
	is '.regions | map([.completed, .total["minor-faults"]])' '[[50,5000]]'
}

@test "Rust, in both manglings, with panics" {
	for program in crates crates-v0; do
		exact -r crates::shop::price -r crates::shop::pay -r '*Cart*::add' -- "bin/$program"
		is '.regions | map(select(.name | endswith("::add")).calls)' '[40]'
	done
}

@test "Go, through stack growth, also when stripped" {
	for program in gowork gowork-stripped; do
		exact -r main.work -- "bin/$program"
		is 'row("main.work").total | [.["minor-faults"], .["cpu-time"]]' '[null,null]'
	done
}

@test "Go latency follows the goroutine, and a panic is survived" {
	exact -r main.nap -r main.fail -- bin/gonap
}

@test "a Go call that a panic left is abandoned, and one that is parked is open" {
	gated app bin/gonap leaves
	watch -p "${PID[app]}" -r main.crash -r main.wait
	release app
	eventually says app out parked
	stop tool
	agrees_with app.out
}
