#!/usr/bin/env bats
# Python functions, in each kind of build of CPython.

load helpers
load profile

SNAKE=$BATS_TEST_DIRNAME/../programs/snake.py

# Runs the program under a profile and under stat at once, both attached after it has started.
observe() {
	[[ -x $1 ]] || skip "needs $1, from conda-forge by micromamba"
	gated app "$1" "$SNAKE"
	spawn profile "$BUILD/regionstat" profile -p "${PID[app]}" --overhead off -o profile.json
	attach -p "${PID[app]}" -r 'py:snake.Cart.*' -r py:stays_blocked \
		-e cpu-time,minor-faults,off-cpu-time -o stat.json
	eventually says profile err measuring
	release app
	eventually says app out '^{'
	stop tool
	stop profile
	stop app KILL || :
	tail -n 1 app.out >truth
}

# The faults of `touch` under each stack of Python functions, without what leads to `shapes`.
touches() {
	# shellcheck disable=SC2016
	query '. as $all | def places: if . == 0 then empty else $all.frames[.] | (.caller | places), $all.places[.place] end;
		sums(.samples[] | select(.memory == "shared" and .cut == null);
			[.frame | places | select(.source // "" | test("snake.py|<string>")).function]
			| join(";") | sub(".*shapes;"; "") | gsub("(recurse;)+"; "recurse+;"))
		| to_entries | sort_by(.value)[] | select(.key | contains("costs") | not) | "\(.value) \(.key)"'
}

has_all_shapes() {
	cp profile.json result.json
	diff <(touches) - <<-'END'
		11 shapes.<locals>.<genexpr>;in_generator;touch
		12 in_task;in_coroutine;touch
		13 in_thread;touch
		14 in_worker;touch
		15 in_callback;touch
		16 größe;touch
		17 合计;touch
		18 𠮷;touch
		19 in_depth;recurse+;touch
		20 Made.__init__;touch
		21 reuse_addresses;made_21;touch
		22 reuse_addresses;made_22;touch
		23 reuse_addresses;made_23;touch
		24 reuse_addresses;made_24;touch
		25 reuse_addresses;made_25;touch
	END
	is '[.places[] | select(.function == "touch").line] | index('"$(grep -n 'line that faults' "$SNAKE" | cut -d : -f 1)"') != null' true
}

has_true_costs() {
	cp stat.json result.json
	agrees Cart.computes cpu-time
	agrees Cart.faults minor-faults
	agrees Cart.waits off-cpu-time
	is '[.regions[] | .estimated.calls, .coverage, .latency_ns.p50] | unique' '[null]'
	holds '[(.regions[] | select(.name == "stays_blocked").estimated.total["off-cpu-time"]), .elapsed_ns]' \
		'.[0] / .[1] - 1 | fabs < 0.1'
}

# agrees FUNCTION EVENT: with the program's own figure. Twice the stated error, since a 95% interval
# misses once in 20, and 5% for what the program spends on reading its clocks.
agrees() {
	holds "[$(jq ".[\"$1\"][\"$2\"]" truth), (.regions[] | select(.name == \"$1\")
		| (.estimated // .).total[\"$2\"], .error.total[\"$2\"] // 0)]" \
		'.[2] < 0.5 and (.[1] - .[0] | fabs) <= (2 * .[2] + 0.05) * .[1]'
}

is_read() {
	observe "$1"
	has_all_shapes
	has_true_costs
}

@test "Debian's static, stripped interpreter" { is_read /usr/bin/python3; }

@test "a shared libpython" { is_read bin/pythons/shared/bin/python3; }

@test "the newest" { is_read bin/pythons/newest/bin/python3; }

@test "the newest that is free-threaded" { is_read bin/pythons/free-threaded/bin/python3; }

@test "a run with intervals reuses the room of functions that no longer run" {
	gated app /usr/bin/python3 -uc '
import mmap
def touch(memory, pages):
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
def run(name, pages):
    touch.__code__ = touch.__code__.replace(co_qualname=name.ljust(480), co_filename=name.ljust(481, "x"))
    touch(mmap.mmap(-1, pages * mmap.PAGESIZE), pages)
input("waiting\n")
for number in range(4500):  # of 16 slots each
    run(str(number), 1)
input("filled\n")
run("last", 20)
input("done\n")'
	attach -p "${PID[app]}" -r 'py:last*' -e minor-faults --overhead off -I 100ms -o result.json
	for step in filled 'done'; do
		release app
		eventually says app out "^$step"
		eventually has_intervals $(($(wc -l <result.json) + 4))
	done
	stop tool
	[[ $(jq -s '[.[].regions[].estimated.total["minor-faults"]] | add' result.json) == 2[0-4] ]]
}

@test "those in PYTHONS" {
	[[ $PYTHONS ]] || skip "set PYTHONS to the paths of other interpreters"
	for python in $PYTHONS; do
		echo "$python"
		is_read "$python"
	done
}
