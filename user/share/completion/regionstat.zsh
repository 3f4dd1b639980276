#compdef regionstat
# zsh completion for regionstat. candidates.sh decides what to offer.

local -a plain lines suffix
local kind number

plain=("${(@Q)words}")
plain[CURRENT]=${(Q)PREFIX}
lines=("${(@f)$(/usr/share/regionstat/candidates.sh $((CURRENT - 1)) "${plain[@]}")}")
read -r kind number <<<$lines[1]
shift lines

case $kind in
command)
	shift $number words
	((CURRENT -= number))
	_normal
	;;
files)
	compset -p $number
	_files
	;;
words)
	compset -p $number
	[[ $lines[1] == [^$'\t']#=(|$'\t'*) ]] && suffix=(-S '')
	lines=("${(@)${(@)${(@)lines//\\/\\\\}//:/\\:}/$'\t'/:}")
	_describe 'regionstat argument' lines "${suffix[@]}"
	;;
esac
