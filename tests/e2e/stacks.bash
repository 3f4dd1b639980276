# shellcheck shell=bash
# What profiles of tests/programs/frames.c and gocalls.go must show, on the host and in every guest.

# faults_on PATTERN: how many faults on writes to fresh memory have a stack that matches, and is not cut.
faults_on() {
	echo "total(samples | select(.memory == \"anonymous\" and .access == \"write\" and .cut == null and (.stack | test(\"$1\"))))"
}

has_whole_frames() {
	is "$(faults_on '.;main;uses_scratch;touch_one$')" 1
	is "$(faults_on '.;main;no_table;touch$')" 2
	is "$(faults_on '.;main;hides_frame;touch$')" 3
	is "$(faults_on '.;main;stores_frame;touch$')" 4
	is "$(faults_on '.;main;fill;[^;]+$')" 5
	is "$(faults_on '.;main;sort;.+;compare;touch$')" 6
	is "$(faults_on '^[^;]+;[^;]+;worker;touch$')" 9
	is "$(faults_on '.;main;.+;\\[signal];handler;touch$')" 10
	is 'sums(samples | select(.cut); "\(.cut): \(.stack)")' \
		'{"return to no call: lies;touch":7,"return to no code: [generated code];touch":8}'
}

has_whole_go_stacks() {
	local from='^runtime.goexit;runtime.main;main.main'
	is "$(faults_on "$from;main.inGo;main.touch$")" 12
	is "$(faults_on "$from;main.inC;main._Cfunc_touch;runtime.cgocall;.*runtime.asmcgocall;(_cgo[^;]*;)?touch$")" 12
	are_whole
}

# At least 99% of the stacks, of which there are enough to tell.
are_whole() {
	holds '[([.samples[] | select(.frame > 0).observed] | add), ([.samples[] | select(.cut).observed] | add // 0)]' \
		'.[0] >= 100 and .[1] <= .[0] / 100'
}
