#!/bin/bash
# pack.sh PROGRAM FOLDER: fills FOLDER with the program and all that it needs but a shell.
set -euo pipefail

program=$1 folder=$2
mkdir -p "$folder"/{bin,lib,libexec,share/{licenses,terminfo}}
install -m 755 "$(dirname "$0")/regionstat.sh" "$folder/bin/regionstat"
install -m 755 "$program" "$folder/lib/regionstat"
install -m 644 LICENSE "$folder/share/licenses/regionstat"

# bundle FILE PATH: copies the file, with the licence and the version of its Debian package.
bundle() {
	local package
	install -m 755 "$1" "$folder/$2"
	package=$(dpkg-query -S "*$(realpath "$1" | sed 's|^/usr||')" 2>/dev/null) || return 0
	package=${package%%: *}
	cp "/usr/share/doc/${package%:*}/copyright" \
		"$folder/share/licenses/$(dpkg-query -W -f '${Package}_${Version}' "$package")"
}

# The process takes its name from the loader's file.
ldd "$program" | while read -r name arrow path _; do
	if [[ $arrow == '=>' ]]; then
		bundle "$path" "lib/$name"
	elif [[ $name == /* ]]; then
		bundle "$name" libexec/regionstat
	fi
done

for type in linux screen{,-256color} tmux{,-256color} vt{100,220} xterm{,-256color}; do
	infocmp -x "$type"
done | tic -x -o "$folder/share/terminfo" -
