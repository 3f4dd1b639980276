# shellcheck shell=bash
# For the tests of what `make install` installs.

TOP=$BATS_TEST_DIRNAME/../..

run_make() { env -u MAKEFLAGS -u MAKELEVEL make -s -C "$TOP" "BUILD=$BUILD" "$@" >/dev/null; }

# One to a line, such as "stat" and "list events".
commands() { "$BUILD/regionstat" --help | sed -En 's/^  ([a-z]+( [a-z]+)?)  .*/\1/p'; }

# options_of COMMAND: the short and long options that its parser has, sorted, but for -?.
options_of() {
	# shellcheck disable=SC2086 # a command may be two words
	"$BUILD/regionstat" $1 --usage | grep -oE '\[-(-[a-z-]+|[a-zA-Z]+)' | cut -c 2- |
		sed -E '/^--/!{s/^-//; s/./-&\n/g}' | grep . | sort
}
