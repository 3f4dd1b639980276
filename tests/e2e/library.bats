#!/usr/bin/env bats
# libregionstat. markers.bats compares it with the tool.

load helpers
load markers

EXAMPLES=$BUILD/tests/examples

needs_perf() { (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf is forbidden here"; }

@test "it measures a program without privilege" {
	go_public
	cp "$BUILD/tests/programs/marked-linked" "$BUILD/libregionstat.so.0" .
	self_measure setpriv --reuid 65534 --regid 65534 --clear-groups ./marked-linked nested
	agrees_with truth
	needs_perf
	is 'row("outer").total["page-faults:u"]' 1600
}

@test "where perf is forbidden it still gives time, faults, switches and I/O" {
	bin/self_measured without_perf >truth
	agrees_with truth
	holds '.events[] | select(.name == "page-faults:u")' '.reason | test("paranoid")'
}

@test "regions are named and read at run time, and the library's faults are in none" {
	bin/self_measured named >truth
	agrees_with truth
}

@test "errors are returned, with their causes" {
	bin/self_measured mistakes
}

@test "it is safe beside threads, forks, and a program that closes every descriptor" {
	bin/self_measured concurrent
	bin/self_measured closes_all
}

@test "REGIONSTAT_EVENTS chooses, and the result is one that report reads" {
	REGIONSTAT_EVENTS=sched,runqueue-time REGIONSTAT_OUTPUT=result.json bin/marked-linked sleeps
	is 'row("nap").total | [has("minor-faults"), .["voluntary-switches"]]' '[false,10]'
	contains "$(regionstat report result.json)" '^nap +10 '
	REGIONSTAT_OUTPUT=- bin/marked-linked nested 2>table
	contains "$(<table)" '^outer +40 .* 1600 +400 '
}

@test "a child writes a file of its own" {
	REGIONSTAT_OUTPUT=result.json bin/marked-linked forks
	is 'calls("step")' 1505
	local children=(result.[0-9]*.json)
	((${#children[@]} == 5))
}

@test "a mistake in the environment is said, and the program runs" {
	REGIONSTAT_OUTPUT=result.json REGIONSTAT_EVENTS=cycels bin/marked-linked nested >truth 2>app.err
	contains "$(<app.err)" "no event is called 'cycels'"
	REGIONSTAT_OUTPUT=missing/result.json bin/marked-linked nested >truth 2>app.err
	contains "$(<app.err)" 'cannot write .*missing/result.json'
	[[ -s truth && ! -e result.json ]]
}

@test "linked but not switched on, it does nothing, and the tool still sees the markers" {
	exact -- bin/marked-linked nested 2>app.err
	[[ ! -s app.err && $(echo *) == 'app.err bin result.json truth' ]]
}

@test "it exports only its own names, and needs none of the tool's heavy libraries" {
	lacks "$(nm -D --defined-only "$BUILD/libregionstat.so.0" | grep -vi ' regionstat_')" .
	lacks "$(ldd "$BUILD/libregionstat.so.0")" 'libbpf|ncurses|protobuf|libdw'
}

@test "once installed, pkg-config and CMake find it" {
	local source=$BATS_TEST_DIRNAME/../programs/marks_by_library.c flags
	needs cmake
	make -s -C "$BATS_TEST_DIRNAME/../.." -o library install-library BUILD="$BUILD" PREFIX="$PWD/usr"
	read -ra flags < <(PKG_CONFIG_PATH=usr/lib/pkgconfig pkg-config --cflags --libs regionstat)
	gcc -DALONE -Wl,--as-needed -o app "$source" "${flags[@]}"
	LD_LIBRARY_PATH=usr/lib self_measure ./app
	agrees_with truth

	printf '%s\n' 'cmake_minimum_required(VERSION 3.25...4.4)' 'project(app C)' \
		'find_package(regionstat 0.1 REQUIRED)' "add_executable(app $source)" \
		'target_compile_definitions(app PRIVATE ALONE)' \
		'target_link_libraries(app regionstat::regionstat)' >CMakeLists.txt
	cmake -B made -DCMAKE_PREFIX_PATH="$PWD/usr" . && cmake --build made
	self_measure made/app
	agrees_with truth
}

@test "the result is written when main has left by pthread_exit" {
	self_measure bin/marked-linked main_leaves
	is 'row("late").calls' 1
}

@test "a call that is open in another thread gives lower bounds, not zeros" {
	self_measure bin/marked-linked leaves_blocked
	is '[(row("blocked") | .open, .coverage), .processes[0].outside["minor-faults"]]' '[1,null,null]'
}

@test "a reader of the result that has gone does not kill the program" {
	exec {gone}> >(:)
	wait $!
	REGIONSTAT_OUTPUT=- env --default-signal=PIPE bin/marked-linked nested >truth 2>&"$gone"
	contains "$(<truth)" '^outer'
}

@test "example: the page faults of read, mmap and MAP_POPULATE" {
	head -c 4M /dev/urandom >file
	self_measure "$EXAMPLES/file_faults" file
	is '.regions | length' 6
	is 'row("read, warm").total["minor-faults"]' 0
	holds 'row("mmap, warm").total' '.["page-faults:u"] == .["minor-faults"] and .["minor-faults"] > 0'
	holds 'row("MAP_POPULATE, warm").total' '.["page-faults:u"] == 0 and .["minor-faults"] > 0'
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "a file on tmpfs is never cold"
	holds 'row("mmap, cold").total' '.["major-faults"] > 0'
	holds 'row("read, cold").total' '.["read-bytes"] >= 4 * 1024 * 1024'
}

@test "example: an array read with page faults, cache misses and cache hits" {
	"$EXAMPLES/array_reads" result.json
	is '[row("page faults", "cache misses", "cache hits").total["minor-faults"]]' '[8192,0,0]'
}

@test "example: wall time, ticks and cycles of a loop" {
	"$EXAMPLES/loop_clocks" >clocks
	contains "$(<clocks)" '^wall-time +[1-9][0-9]{5}'
	contains "$(<clocks)" '^cycles +([1-9][0-9]{5}|is unavailable: )'
	[[ -e /sys/bus/event_source/devices/msr ]] || skip "this host has no msr/tsc"
	contains "$(<clocks)" '^tsc +[1-9][0-9]{5}'
}
