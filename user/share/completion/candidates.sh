#!/bin/bash
# candidates.sh INDEX WORD...
# What can complete word INDEX of a regionstat command line, for bash and zsh alike. Words count from
# 0 and come unquoted. Commands and options are read from the program's --help.
#
# The first line printed is one of:
#   command N    the rest of the line is a command, which starts at word N
#   files N      a file's name, after the first N characters of the word
#   words N      one of the lines that follow, after the first N characters; each is WORD[TAB DESCRIPTION]

index=$1
words=("${@:2}")
typed=${words[index]}
words=("${words[@]/#\~\//$HOME/}")
kept=0

tool() { timeout 2 "${words[0]}" "$@" 2>/dev/null; }

# Leaves what matches the pattern, at the start of the word, as it is.
keep() {
	[[ $typed =~ ^$1 ]] || return 0
	kept=$((kept + ${#BASH_REMATCH}))
	typed=${typed:${#BASH_REMATCH}}
}

# Names come from untrusted files and processes, so those with control characters are left out.
offer() {
	echo "words $kept"
	TYPED=$typed awk -F '\t' '$1 != "" && substr($1, 1, length(ENVIRON["TYPED"])) == ENVIRON["TYPED"] &&
		NF <= 2 && $1 $2 !~ /[[:cntrl:]]/ && !seen[$1]++'
}

offer_these() { printf '%s\n' "$@" | offer; }
offer_files() { echo "files $kept"; }

# Prints NAME TAB DESCRIPTION, where a name is one or two words.
commands() { tool --help | sed -En '/^Examples/q; s/^  ([a-z]+( [a-z]+)?)  +/\1\t/p'; }

# Prints OPTION TAB DESCRIPTION, with =VALUE after an option that takes one, be it short or long.
options() {
	tool "${command[@]}" --help | sed '/^Examples/q' | awk '
		function flush() {
			if (long) print long value "\t" text
			if (short ~ /[a-zA-Z]/) print short value "\t" text
			long = short = ""
		}
		/^  (-., |    )--[a-z]/ {
			flush()
			short = substr($0, 3, 2)
			$0 = substr($0, 7)
			long = value = $1
			sub(/=.*/, "", long)
			sub(/^[^=]*/, "", value)
			sub(/^[^ ]+ */, "")
			text = $0
			next
		}
		long && sub(/^          +/, "") { text = text " " $0; next }
		{ flush() }'
}

processes() {
	local path name
	for path in /proc/[0-9]*; do
		read -r name 2>/dev/null <"$path/comm" && printf '%s\t%s\n' "${path#/proc/}" "$name"
	done
}

cgroups() { find "$(findmnt -n -f -t cgroup2 -o TARGET)" -type d -printf '/%P\n'; }

events() { tool list events | sed -En '1d; s/^([^ ]+) +[^ ]+ +[^ ]+ */\1\t/p'; }

# The regions of the FILE in FILE:WHAT, or else of the line's process or command.
regions() {
	local target
	if [[ $typed == *:* && -f ${typed%%:*} ]]; then
		target=("${typed%%:*}")
		keep '[^:]*:'
	elif [[ $pid ]]; then
		target=(-p "${pid%%,*}")
		[[ $typed != jit:* ]] || target+=('jit:*')
	elif [[ -f $program && ($program == */* || ${words[1]} == list) ]]; then
		target=("$program")
	else
		target=("$(type -P -- "$program")")
	fi
	{
		[[ ${words[1]} == list || $typed == *:* ]] || echo auto
		tool list regions "${target[@]}" | sed '/^[^ ].*:$/d; s/^  //'
	} | offer
}

# complete_value OPTION VALUE: both as --help shows them.
complete_value() {
	case "${command[0]} $1 $2" in
	'profile '*' EVENT') offer_these page-faults {minor,major}-faults resident-growth off-cpu-time cpu-clock cycles \
		instructions cache-misses branch-misses L{1D,2,3}-misses ;;
	*' --caches '*) keep '(.*,)?' && offer_these L{1I,1D,2,3}= line= ;;
	*' --sort '*) { printf '%s\n' calls name && events; } | offer ;;
	*' --fail-over '*) { printf '%s\n' calls p50 p99 && events; } | sed -E 's/(\t|$)/=&/' | offer ;;
	*' --labels '*) keep '(.*,|\+)' && offer_these comm unit container pod cgroup pid none ;;
	*'[+]LIST') keep '(.*,|\+)' && events | offer ;;
	*'[FILE:]WHAT') regions ;;
	*' PID'*) keep '.*,' && processes | offer ;;
	*' FILE') offer_files ;;
	*' --format '*) sed -n 's/^--format=.*\t//p' <<<"$OPTIONS" | grep -oE '[^, ]+' | offer ;;
	*' --by '*) offer_these process thread comm region cgroup ;;
	*' --split '*) offer_these arg{0..5}{,:str,:sql} ;;
	*' --comm '*) processes | cut -f 2 | offer ;;
	*' --user '*) compgen -u | offer ;;
	*' --unit '*) cgroups | grep -oE '[^/]+\.(service|scope)$' | offer ;;
	*' --cgroup '*) cgroups | offer ;;
	*) tr '|' '\n' <<<"$2" | grep -x '[a-z]*' | offer ;;
	esac 2>/dev/null
}

# Reads the words after the command's name. Sets `pid`, `program`, `start` (the program's index),
# `operands` (how many come before INDEX) and `awaiting` (the option whose value INDEX is).
read_line() {
	local i word
	operands=0
	for ((i = ${#command[@]} + 1; i < ${#words[@]}; i++)); do
		word=${words[i]}
		[[ $word =~ ^(-p|--pid=)([0-9].*) ]] && pid=${BASH_REMATCH[2]}
		if [[ $word && ${VALUES[$word]} ]] && ((i != index)); then
			((++i == index)) && awaiting=$word
			[[ $word == -p || $word == --pid ]] && pid=${words[i]}
		elif [[ $word == -- ]] && ((i != index)) || [[ $word != -* && $word ]]; then
			if [[ ${words[1]} == stat || ${words[1]} == profile ]]; then
				[[ $word == -- ]] && ((i++))
				start=$i program=${words[i]}
				return
			fi
			((i < index && operands++ == 0)) && program=$word
		fi
	done
}

complete_operand() {
	case "${command[*]}" in
	'list regions') if [[ $pid ]] || ((operands)); then regions; else offer_files; fi ;;
	'list events') events | offer ;;
	report | diff) offer_files ;;
	*) complete_option ;;
	esac
}

complete_option() { sed -E 's/=[^\t]*//' <<<"$OPTIONS" | offer; }

command=("${words[1]}")
if ((index == 1)); then
	{ commands | sed 's/^list .*/list\twhat can be measured/' &&
		[[ $typed == -* ]] && printf '%s\n' --help --version; } | offer
	exit
elif [[ ${words[1]} == list ]]; then
	((index > 2)) || { commands | sed -n 's/^list //p' | offer && exit; }
	command+=("${words[2]}")
fi

OPTIONS=$(options)
declare -A VALUES
while IFS='=' read -r option value; do
	[[ $option ]] && VALUES[$option]=$value
done < <(cut -f 1 <<<"$OPTIONS")
read_line

if [[ $start ]] && ((index >= start)); then
	echo "command $start"
elif [[ $awaiting ]]; then
	complete_value "$awaiting" "${VALUES[$awaiting]}"
elif [[ $typed == --*=* ]]; then
	option=${typed%%=*}
	keep '[^=]*='
	complete_value "$option" "${VALUES[$option]}"
elif [[ $typed == -* ]]; then
	complete_option
else
	complete_operand
fi
