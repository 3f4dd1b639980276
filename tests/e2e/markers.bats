#!/usr/bin/env bats
# Markers under the tool. library.bats has them measure themselves.

load helpers
load markers

@test "the three ways agree on nested, hot and recursive regions" {
	three_ways nested
	three_ways hot
	three_ways recursion
	three_ways burst
}

@test "the three ways agree on faults without a trap, and on sleeps" {
	three_ways populate
	three_ways sleeps
}

@test "the three ways agree with threads that come and go, forks and signals" {
	three_ways threads
	three_ways forks
	three_ways signals
}

@test "the three ways agree on calls that are abandoned or still open" {
	three_ways abandons
	three_ways exits_inside
}

@test "the three ways agree on a marked plugin that calls back" {
	three_ways plugin
	is 'row("step").callers | map(.name)' '["in_library"]'
}

@test "light: the last calls survive an exec and SIGKILL" {
	exact --markers light -- bin/marked execs
	run -137 measure --markers light -- bin/marked dies
	agrees_with truth
}

@test "the fallbacks for older kernels agree" {
	export REGIONSTAT_WITHOUT=uprobe-multi,fault-tracepoints
	exact -r marker:outer -r marker:step -- bin/marked hot
	cp bin/marked copy # the first run's probes are still going out
	exact -r marker:outer -r marker:step --markers light -- ./copy hot
}

@test "a marker that is not asked for is transparent" {
	for mode in exact light; do
		measure -r 'marker:out*' --markers "$mode" -- bin/marked nested
		is '.regions | map([.name, .self["minor-faults"]])' '[["outer",1600]]'
	done
}

@test "attaching in mid-region counts from the next begin" {
	for mode in exact light; do
		spawn app bin/marked midway
		eventually says app out '^waiting'
		exact_attached app --markers "$mode"
	done
}

@test "two light tools at once each see their own markers" {
	gated app bin/marked hot
	spawn other "$BUILD/regionstat" stat -p "${PID[app]}" --overhead off --markers light \
		-r marker:outer -o other.json
	eventually says other err '^regionstat: measuring'
	watch -p "${PID[app]}" --markers light -r marker:step
	release app
	finish app && finish tool && finish other
	is '.regions | map([.name, .calls, .total["minor-faults"]])' '[["step",50000,50]]'
	mv other.json result.json
	is '.regions | map([.name, .calls, .self["minor-faults"]])' '[["outer",1,50]]'
}

@test "light: a log that the program ruins is reported as lost" {
	measure --markers light -- bin/marked scribbles
	holds .lost 'keys | any(test("light markers"))'
	holds 'row("step")' '.calls <= 2000 and .total["wall-time"] < 60e9'
}

@test "light: a time namespace does not move the times" {
	unshare --time true || skip "needs time namespaces"
	exact --markers light -- unshare --time --monotonic 1000 --fork bin/marked sleeps
}

@test "light: counters are estimates, and what it cannot know is unavailable" {
	measure --markers light -e read-bytes,software/config=0/ -- bin/marked spins
	holds '.events[1]' '.available == false and (.reason | test("light"))'
	holds 'row("spin")' '.total["software/config=0/"] > 0'
	measure --markers light -e software/config=0/ --format table -- bin/marked spins
	contains "$(<result.json)" '^spin .* ~[0-9]'
}

@test "the slowest calls of a light marker have their counts" {
	measure --markers light -r marker:nap --slowest 3 -- bin/marked sleeps
	is '.slowest[0].calls | map(.counts["voluntary-switches"])' '[1,1,1]'
}

@test "with no -r, markers are found in a command, its libraries and a process" {
	exact -- bin/marked nested
	measure -- bin/marks_by_library
	agrees_with truth
	gated app bin/marked nested
	exact_attached app
	measure --markers off -- bin/marked nested
	is .regions '[]'
}

@test "with no -r, a command without markers is not traced" {
	measure -- grep TracerPid /proc/self/status
	contains "$(<truth)" $'\t0$'
}

@test "a wrong name or mode is refused" {
	rejects 125 'did you mean: in_library' -r marker:in_librar -- bin/marks_by_library
	rejects 125 "only markers, and 'main'" --markers light -r main -- bin/marked nested
	rejects 125 'no REGIONSTAT_END' -r marker:endless -- bin/marks_by_library
}

@test "a marker with a newer layout is refused" {
	sed 's/: .2byte 0, 0, 1, /: .2byte 0, 0, 2, /' "$BATS_TEST_DIRNAME/../../user/lib/regionstat.h" >new.h
	gcc -DALONE -include new.h -o app "$BATS_TEST_DIRNAME/../programs/marks_by_library.c"
	rejects 125 'version 2 .* use a newer one' -r marker:twice -- ./app
}

@test "markers are listed, and are USDT probes" {
	contains "$(regionstat list regions bin/marked 'marker:*')" 'marker:outer'
	contains "$(readelf -n bin/marked)" 'Name: outer__begin'
	measure -r usdt:regionstat:step__begin..step__end -- bin/marked nested
	is '.regions[0].calls' 80
}

@test "the header works in C99 and C++11, with each compiler and way of linking" {
	local source=$BATS_TEST_DIRNAME/../programs/marks_by_library.c
	local strict=(-pedantic -Wall -Wextra -Wshadow -Wconversion -Werror)
	local small=(-O2 -flto -ffunction-sections -fdata-sections '-Wl,--gc-sections' -s)
	for compiler in 'gcc -std=c99 -O0 -static' "g++ -x c++ -std=c++11 ${small[*]}" \
		"clang -std=c99 ${small[*]}" 'clang++ -x c++ -std=c++11 -O0 -no-pie'; do
		$compiler "${strict[@]}" -DALONE -o app "$source"
		exact --markers light -r marker:twice -- ./app
	done
	gcc "${strict[@]}" -DALONE -DREGIONSTAT_DISABLE -o app "$source"
	lacks "$(readelf -nSs app)" 'regionstat|stapsdt'
}
