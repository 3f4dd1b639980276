# shellcheck shell=bash
# bash completion for regionstat. candidates.sh decides what to offer.

_regionstat() {
	# shellcheck disable=SC2034 # bash-completion sets them all
	local cur prev words cword kind number word i offset=0
	_init_completion -n =: || return

	# Readline replaces only $2: what follows the last =, : or open quote.
	local whole=${cur//[\\\'\"]/} part=${2//[\\\'\"]/}
	local before=$((${#whole} - ${#part}))

	words[cword]=$cur
	{
		read -r kind number
		while IFS=$'\t' read -r word _; do
			word=${whole::number}$word
			COMPREPLY+=("${word:before}")
		done
	} < <(/usr/share/regionstat/candidates.sh "$cword" "${words[@]//[\\\'\"]/}")

	case $kind in
	command)
		# COMP_WORDS is split at = and : too, so find the same place there.
		for ((i = 0; i < number; i++)); do
			word=
			while [[ $word != "${words[i]}" ]] && ((offset < ${#COMP_WORDS[@]})); do
				word+=${COMP_WORDS[offset++]}
			done
		done
		_command_offset "$offset"
		;;
	files)
		cur=${cur:number}
		_filedir
		;;
	words)
		if [[ ${COMPREPLY[0]} == *= ]]; then
			compopt -o nospace
		elif [[ ${COMPREPLY[*]} =~ [^[:alnum:]_.,:=/+\ -] || ${COMPREPLY[0]} == *' '* ]]; then
			compopt -o filenames # makes readline quote them
		fi
		;;
	esac
}

complete -F _regionstat regionstat
