# shellcheck shell=bash
# Each test runs in an empty directory, where bin/ holds the programs of tests/programs.

bats_require_minimum_version 1.5.0
BUILD=${BUILD:-$BATS_TEST_DIRNAME/../../build}
source "$BATS_TEST_DIRNAME/processes.bash"
declare -gA FROM=()

setup() {
	((EUID == 0)) || skip "loading BPF programs needs root"
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BUILD/tests/programs" bin
}

teardown() {
	kill_spawned
	[[ $BATS_TEST_COMPLETED ]] || tail -v -n 5 "$BATS_TEST_TMPDIR"/*.err 2>/dev/null || :
	[[ ! $CGROUP ]] || eventually find "$CGROUP" -depth -type d -delete
	[[ ! $PUBLIC ]] || rm -rf "$PUBLIC"
}

regionstat() { timeout -k 5 "$PATIENCE" "$BUILD/regionstat" "$@"; }

needs() { command -v "$1" >/dev/null || skip "needs $1"; }

# Moves to a directory that other users can reach.
go_public() {
	PUBLIC=$(mktemp -d)
	chmod 777 "$PUBLIC"
	cd "$PUBLIC" || return
}

# new_cgroup PATH: makes it, under a top that is this test's own, and names it in $LEAF.
new_cgroup() {
	CGROUP_MOUNT=$(findmnt -n -f -t cgroup2 -o TARGET) || skip "needs cgroup v2"
	[[ $CGROUP ]] || CGROUP=$(mktemp -d "$CGROUP_MOUNT/regionstat-test-XXXXXX") ||
		skip "cannot make a cgroup"
	LEAF=$CGROUP/$1
	mkdir -p "$LEAF"
}

# A command prefix: in_cgroup DIRECTORY COMMAND...
in_cgroup() {
	echo "$BASHPID" >"$1/cgroup.procs"
	exec "${@:2}"
}

# Makes lib/libc.so.6, a copy that no other process maps.
copy_libc() {
	mkdir lib
	cp -L "$(ldd bin/touch | awk '$1 == "libc.so.6" { print $3 }')" lib/
}

## Results, in result.json

has_intervals() { (($(wc -l <result.json) >= $1)); }

# From 1.7 on, jq prints a number as it was written, such as 1.0, until it is computed with.
query() {
	jq -r -L "$BATS_TEST_DIRNAME" "${@:2}" "include \"result\"; ($1) | (.. | numbers) += 0" result.json
}

# is FILTER VALUE
is() {
	local value
	value=$(query "$1" -c)
	[[ $value == "$2" ]] || fail "$1 is $value, not $2"
}

# holds SUBJECT CONDITION: two filters, so that a failure can show the subject.
holds() {
	[[ $(query "$1 | $2") == true ]] || fail "not so: $2, of $(query "$1" -c | cut -c -2000)"
}

# contains TEXT PATTERN, an extended regular expression.
contains() { grep -qE -e "$2" <<<"$1" || fail "no '$2' in: $1"; }
lacks() { ! grep -qE -e "$2" <<<"$1" || fail "'$2' in: $1"; }

# agrees_with FILE: the result holds every fact in it, and is whole.
agrees_with() {
	local wrong
	# shellcheck disable=SC2016
	wrong=$(query 'contradictions($truth), gaps, imbalances' --rawfile truth "$1")
	[[ ! $wrong ]] || fail "$(head -n 12 <<<"$wrong")"
}

# measure OPTION... -- COMMAND...
measure() { regionstat stat -o result.json "$@" >truth; }

# exact OPTION... -- COMMAND...: the command succeeds, and the result agrees with what it printed.
exact() {
	echo "regionstat stat $*"
	measure "$@"
	agrees_with truth
}

exact_both_ways() {
	exact --returns auto "$@"
	exact --returns exits "$@"
}

# rejects STATUS PATTERN OPTION...: one message says why, and nothing is run or written.
rejects() {
	local status=0
	regionstat stat "${@:3}" >rejected.out 2>rejected.err || status=$?
	contains "$(<rejected.err)" "$2"
	((status == $1)) || fail "the status is $status, not $1"
	[[ ! -s rejected.out ]] || fail "it went on: $(<rejected.out)"
	(($(grep -c '^regionstat' rejected.err) == 1)) || fail "not one message"
}

## Attaching

watch() { attach -o result.json --overhead off "$@"; }

# Whether the tool has dealt with all that has happened: it sleeps in ppoll, on x86-64 or arm64.
has_caught_up() { [[ $(<"/proc/${PID[tool]}/syscall") =~ ^(271|73)\  ]]; }

# exact_attached NAME OPTION...: as `exact`, for a program that waits at its gate.
exact_attached() {
	watch -p "${PID[$1]}" "${@:2}"
	release "$1"
	finish "$1"
	finish tool
	agrees_with "$1.out"
}

# puppet NAME [COMMAND...]: starts tests/programs/puppet.c.
puppet() {
	local name=$1 fd
	shift
	mkfifo "$name.out"
	exec {fd}<>"$name.out"
	FROM[$name]=$fd
	spawn "$name" "${@:-bin/puppet}"
	hear "$name"
}

hear() { read -r -t "$PATIENCE" -u "${FROM[$1]}" REPLY || fail "$1 does not answer"; }

# tell NAME WORD...: leaves the answer in $REPLY.
tell() {
	echo "${*:2}" >&"${TO[$1]}"
	hear "$1"
}

is_probed() { tell "$1" breakpoints && ((REPLY > 0)); }
is_unprobed() { tell "$1" breakpoints && ((REPLY == 0)); }
