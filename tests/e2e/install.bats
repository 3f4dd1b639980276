#!/usr/bin/env bats
# `make install`, `make uninstall` and the manual page.

load helpers
load installed

staged() { run_make "DESTDIR=$PWD/a root" "$@"; }
files() { find 'a root' ! -type d -printf '%P\n'; }

@test "an installed program measures, and every file is for all to read" {
	umask 077
	staged install PREFIX=/opt/tools
	'a root/opt/tools/bin/regionstat' stat -r outer -r inner -o result.json -- bin/nested >truth
	agrees_with truth
	lacks "$(files | grep -v '^opt/tools/')" .
	lacks "$(find 'a root' -mindepth 1 ! -perm -o+r)" .
	contains "$(files)" '/share/man/man1/regionstat.1$'
	contains "$(files)" '/share/doc/regionstat/docs/tutorial.md$'
	contains "$(files)" '/include/regionstat.h$'
}

@test "installed files name PREFIX, and never DESTDIR" {
	staged install PREFIX=/opt/tools
	lacks "$(grep -rl 'a root' 'a root' --exclude-dir doc)" .
	contains "$(<'a root/opt/tools/lib/systemd/system/regionstat.service')" \
		'^ExecStart=/opt/tools/bin/regionstat serve --config /opt/tools/etc/regionstat/serve.ini$'
	contains "$(<'a root/opt/tools/lib/pkgconfig/regionstat.pc')" '=/opt/tools'
	run -0 regionstat serve --check --config 'a root/opt/tools/etc/regionstat/serve.ini'
}

@test "uninstall removes all that install wrote, and nothing else" {
	staged install
	touch 'a root/usr/local/'{bin,lib,share/man/man1}/other
	staged uninstall
	[[ $(files | grep -c '/other$') == 3 ]]
	lacks "$(find 'a root' -mindepth 1 -printf '%P\n')" regionstat
}

@test "an edited configuration outlives install and uninstall" {
	staged install PREFIX=/usr
	echo 'expire = 2h' >'a root/etc/regionstat/serve.ini'
	staged install PREFIX=/usr
	staged uninstall PREFIX=/usr
	[[ $(files) == etc/regionstat/serve.ini ]]
	[[ $(<'a root/etc/regionstat/serve.ini') == 'expire = 2h' ]]
}

manual() { MANWIDTH=200 LC_ALL=C man --warnings=w -l "$BUILD/regionstat.1"; }

@test "the manual gives each command the options that it has, and no others" {
	needs man
	commands | while read -r command; do
		options_of "$command" | grep -vxE -e '--(help|usage)' | sed "s/^/$command: /"
	done | sort >real
	manual | sed -En 's/^ +((-., )?--[a-z-]+).* \(([a-z, ]+)\)$/\1\t\3/p' | awk -F '\t' '{
		split($1, options, ", "); split($2, commands, ", ")
		for (i in commands) for (j in options) print commands[i] ": " options[j] }' | sort >written
	contains "$(<real)" '^stat: -r$'
	diff real written
}

@test "the manual describes every command, and renders without a warning" {
	needs man
	manual >page 2>warnings
	lacks "$(<warnings)" .
	diff <(commands | sort) <(sed -En '/^COMMANDS/,/^OPTIONS/s/^ {7}([a-z].*)/\1/p' page | sort)
}
