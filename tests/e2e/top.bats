#!/usr/bin/env bats
# top, driven through a tmux server of the test's own.

load helpers

tmux() { LC_ALL=C.UTF-8 command tmux -f /dev/null -S tmux.sock "$@"; }
screen() { tmux capture-pane -p "$@"; }
press() { tmux send-keys "$@"; }
shows() { screen | grep -qE -e "$1"; }
hides() { ! shows "$1"; }

# sees PATTERN, and loses PATTERN: wait for the screen.
sees() { eventually shows "$1" || fail "$(screen)"; }
loses() { eventually hides "$1" || fail "$(screen)"; }

# Starts a shell of 80 by 24. The server is a spawned process, so it ends with the test.
terminal() {
	needs tmux
	spawn server env LC_ALL=C.UTF-8 tmux -f /dev/null -S tmux.sock -D
	eventually test -S tmux.sock
	tmux new-session -d -x 80 -y 24 env -u NO_COLOR PS1='ready> ' HISTFILE= PATH="$BUILD:$PATH" bash --norc
	sees '^ready>'
}

# top OPTION...: on the puppet "app", with every call measured.
top() {
	terminal
	press "$SETTINGS regionstat top -p ${PID[app]} -I 100ms --overhead off $*; echo status \$?" Enter
	sees " ${PID[app]} .*%"
}

is_before() { screen | tr '\n' ' ' | grep -qE -e "$1.*$2"; }

@test "top shows a region's cost for each call, and a pause loses no call" {
	puppet app
	top -r work -r never_called
	sees '2 regions probed'
	sees 'Overhead .*no budget'
	press Z
	sees PAUSED
	tell app call 7
	lacks "$(screen)" ' work '
	press Z
	sees '^    work '
	press Down Enter
	sees '^7 calls so far: p50 '
	sees '[0-9].?s to [0-9.]+.?s +[0-9]+  ▇'
	press Escape
	sees 'F10 Quit'
	# shellcheck disable=SC2016
	spawn load bash -c 'while echo call 1; do sleep 0.01; done >app.in'
	sees '^    work .* [0-9.]+ +2 .*▇'
	press q
	sees '^status 0'
}

@test "top sorts, filters, folds and lists" {
	puppet app
	top -r work -r held
	tell app call 1
	tell app hold
	tell app ''
	sees '^    held'
	press N
	eventually is_before held work
	press I
	eventually is_before work held
	press / HEL Enter
	loses '^    work'
	sees '^    held'
	press Escape
	sees '^    work'
	press Space
	sees '^\+ puppet'
	loses held
	press F5
	sees "^held in puppet ${PID[app]}"
	press F1
	sees 'sort by CPU'
	press r
	sees 'regionstat, interval [0-9]+'
}

@test "top follows the terminal's size, and scrolls its columns" {
	puppet app
	top
	sees 'more >$'
	lacks "$(screen)" write-bytes
	press Right Right Right Right Right Right Right Right Right
	sees '< more.*write-bytes'
	tmux resize-window -x 12 -y 3
	loses puppet
	tmux resize-window -x 200 -y 40
	sees 'CPU +resident minor-faults.*write-bytes'
	contains "$(screen | sed -n 40p)" 'F10 Quit'
}

@test "NO_COLOR leaves only bold and reverse, and a name stays text" {
	local color=$'\e\\[([0-9]+;)*[34][0-7]m'
	cp bin/puppet $'\e[31m\nx'
	puppet app ./*x
	SETTINGS='NO_COLOR=1 LC_ALL=C' top
	sees '\\x1b\[31m\\x0ax '
	lacks "$(screen -e)" "$color"
	press q
	sees '^status 0'
	press "regionstat top -p ${PID[app]}" Enter
	sees 'F10 Quit'
	contains "$(screen -e)" "$color"
}

@test "top gives the terminal back when it is suspended, and when the target ends" {
	puppet app
	top -r work
	press C-z
	sees Stopped
	press 'stty -a | grep -o " echo "; fg; echo ended $?' Enter
	sees 'F10 Quit'
	tell app call 1
	sees '^    work'
	stop app TERM || :
	sees 'the target has ended'
	sees '^ended 0'
	sees '^ echo'
}

@test "top ends, and takes its probes out, when its terminal goes" {
	puppet app
	top -r work
	is_probed app
	tmux kill-session
	eventually is_unprobed app
}

@test "top says why it cannot start, on the shell's own screen" {
	puppet app
	run -2 regionstat top -p "${PID[app]}"
	contains "$output" 'needs a terminal'
	run -2 regionstat top -- true
	contains "$output" 'cannot run'
	terminal
	press "regionstat top -p ${PID[app]} -r hedl; echo status \$?" Enter
	sees '^status 2'
	sees 'no function matches'
	press "TERM=dumb regionstat top" Enter
	sees "cannot draw on a terminal of type 'dumb'"
}

@test "a key finds the functions of the selected process, and leads back" {
	spawn app bin/unnamed
	top
	press a
	sees '^    compute '
	sees '^    stall '
	press a
	loses ' compute '
	sees " ${PID[app]} .*%"
	press q
	sees '^status 0'
}
