#!/bin/sh
# shellcheck shell=dash
# What a guest runs for `make test-vm`: each cases/NAME.sh, in a directory NAME, with the functions
# below. Back on the host, cases/NAME.bats judges what it left there.

# record DIRECTORY COMMAND...: keeps the command's output as `truth`, its stderr and its status.
record() {
	local dir="$1"
	shift
	mkdir -p "$dir"
	echo "$(cut -d ' ' -f 1 /proc/uptime) $PWD/$dir" >/dev/console
	timeout -s KILL 600 "$@" >"$dir/truth" 2>"$dir/stderr"
	echo $? >"$dir/status"
}

# measure DIRECTORY OPTION... -- COMMAND...
measure() {
	local dir="$1"
	shift
	record "$dir" regionstat stat -o "$dir/result.json" "$@"
}

# both_ways DIRECTORY OPTION... -- COMMAND...
both_ways() {
	local dir="$1"
	shift
	measure "$dir" "$@"
	measure "$dir-exits" --returns exits "$@"
}

# gated COMMAND...: starts a test program as $waiter, and leaves it at its gate until `release`.
gated() {
	rm -f /tmp/gate /tmp/gated
	mkfifo /tmp/gate
	exec 4<>/tmp/gate
	GATED=1 "$@" <&4 >/tmp/gated &
	waiter=$!
	until grep -qs waiting /tmp/gated; do sleep 0.05; done
}

release() {
	echo >&4
	wait "$waiter"
}

# watched DIRECTORY OPTION...: measures what the options select while the gated program runs.
watched() {
	local dir="$1" tool
	measure "$@" &
	tool=$!
	until grep -qs measuring "$dir/stderr" || [ -e "$dir/status" ]; do sleep 0.05; done
	release
	xargs kill -INT <"/proc/$tool/task/$tool/children" 2>/dev/null
	wait "$tool"
	mv /tmp/gated "$dir/truth"
}

# attached DIRECTORY OPTION...
attached() { watched "$@" -p "$waiter"; }

has_pmu() { [ "$(uname -m)" = aarch64 ]; }

PATH=$PATH:$PROGRAMS
for script in "$PROGRAMS"/*.sh; do
	(
		name=$(basename "$script" .sh)
		mkdir "$name" && cd "$name" || exit
		# shellcheck source=/dev/null
		. "$script"
	)
done
exit 0
