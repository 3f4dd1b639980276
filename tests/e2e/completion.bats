#!/usr/bin/env bats
# Completion, typed into a real bash and zsh as `make install` leaves it.

load helpers
load installed

setup_file() { run_make install-tool "PREFIX=$BATS_FILE_TMPDIR"; }

terminal() { tmux -S tmux.sock "$@"; }

# start_shell bash|zsh. Ctrl-T then writes what is typed to `line`.
# shellcheck disable=SC2016
start_shell() {
	local share=$BATS_FILE_TMPDIR/share shell
	needs tmux
	needs "$1"
	if [[ $1 == bash ]]; then
		[[ -e /usr/share/bash-completion/bash_completion ]] || skip "needs bash-completion"
		shell='bash --rcfile rc'
		cat >rc <<-'END'
			. /usr/share/bash-completion/bash_completion
			bind 'set show-all-if-ambiguous on'; bind 'set completion-query-items -1'
			bind -x '"\C-t": printf "%s\n" "$READLINE_LINE" >line'
		END
	else
		shell='zsh -d'
		cat >.zshrc <<-END
			fpath=($share/zsh/site-functions \$fpath)
			autoload -U compinit; compinit -u -D; unsetopt list_ambiguous; bindkey -e
			save() { print -r -- \$BUFFER >line }; zle -N save; bindkey '^T' save
		END
	fi
	echo 'PS1="ready> "' | tee -a rc >>.zshrc
	PATH=$BATS_FILE_TMPDIR/bin:$PATH
	spawn server env "HOME=$PWD" "XDG_DATA_HOME=$share" SHELL=/bin/sh tmux -S tmux.sock -f /dev/null -D
	eventually test -S tmux.sock
	terminal new-session -d -x 200 -y 100 "exec $shell"
	eventually shows 'ready>'
}

shows() { terminal capture-pane -p | grep -q -e "$1"; }

# type_in TEXT KEY...: on an empty screen.
type_in() {
	rm -f line
	terminal send-keys C-e C-u C-l \; send-keys -l -- "$1" \; send-keys "${@:2}"
}

# completes TEXT WORDS [KEY...]: after Tab, or after the keys, the line has these words.
completes() {
	local keys=("${@:3}") got
	type_in "$1" "${keys[@]:-Tab}" C-t
	eventually test -s line
	got=$(xargs <line)
	[[ $got == "$2" ]] || fail "'$1' became '$got', not '$2'"
}

listed_options() {
	terminal capture-pane -p | sed '/ready>/d; s/ -- .*//' | grep -oE -e '(^| )--?[a-zA-Z][a-z-]*' |
		tr -d ' ' | sort -u
}

lists_options_of() { [[ $(listed_options) == "$(options_of "$1")" ]]; }

offers_every_option() {
	local command all
	mapfile -t all < <(commands)
	((${#all[@]} >= 8))
	for command in "${all[@]}"; do
		completes "regionstat ${command%?}" "regionstat $command"
		type_in "regionstat $command -" Tab
		eventually lists_options_of "$command" || diff <(listed_options) <(options_of "$command")
	done
}

offers_values() {
	local stat='regionstat stat'
	cp bin/nested app
	touch 'a result.json'
	cp "$(command -v sleep)" "nap$$"
	spawn nap "./nap$$" 1000
	gated app ./app

	completes "$stat --ret" "$stat --returns"
	completes "$stat --returns e" "$stat --returns exits"
	completes "$stat --format=mark" "$stat --format=markdown"
	completes 'regionstat profile --format sv' 'regionstat profile --format svg'
	completes "$stat --split arg2:st" "$stat --split arg2:str"
	completes "$stat -e +tsc,runq" "$stat -e +tsc,runqueue-time"
	completes 'regionstat diff --fail-over p9' 'regionstat diff --fail-over p99=5%' Tab 5%
	completes "$stat --comm nap$$" "$stat --comm nap$$ -a" Tab -a
	completes "$stat -p 1,${PID[nap]}" "$stat -p 1,${PID[nap]} -a" Tab -a
	completes 'regionstat report a\ r' 'regionstat report a result.json'
	completes "$stat --output=a\ r" "$stat --output=a result.json"
	completes "$stat -e a:u -- regionstat doc" "$stat -e a:u -- regionstat doctor"
	completes "$stat -p ${PID[app]} -r oute" "$stat -p ${PID[app]} -r outer"
	completes "$stat -r ./app:oute" "$stat -r ./app:outer"
	completes 'regionstat list regions app oute' 'regionstat list regions app outer'
	completes "$stat -r oute -- ./app" "$stat -r outer -- ./app" C-b{,,,,,,,,} Tab
}

keeps_names_as_text() {
	# shellcheck disable=SC2016
	local name='odd$(touch ran);<a>::b(c d)'
	objcopy "--redefine-sym=outer=$name" bin/nested app
	completes 'regionstat stat -r app:od' "regionstat stat -r app:$name"
	completes "regionstat list regions app 'od" "regionstat list regions app $name"
	[[ ! -e ran ]]
}

@test "bash offers every command, and exactly its options" {
	start_shell bash
	offers_every_option
}

@test "zsh offers every command, and exactly its options" {
	start_shell zsh
	offers_every_option
}

@test "bash completes values, events, processes, files, commands and regions" {
	start_shell bash
	offers_values
	keeps_names_as_text
}

@test "zsh completes values, events, processes, files, commands and regions" {
	start_shell zsh
	offers_values
	keeps_names_as_text
}
