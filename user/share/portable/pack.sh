#!/bin/bash
# pack.sh PROGRAM FOLDER: fills FOLDER with the program and all that it needs but a shell.
set -euo pipefail

program=$1 folder=$2
mkdir -p "$folder"/{bin,lib,libexec,share/{licenses,terminfo}}
install -m 755 "$(dirname "$0")/regionstat.sh" "$folder/bin/regionstat"
install -m 755 "$program" "$folder/lib/regionstat"
install -m 644 LICENSE "$folder/share/licenses/regionstat"

# The process takes its name from the loader's file.
patterns=()
while read -r name arrow path _; do
	if [[ $arrow == '=>' ]]; then
		install -m 755 "$path" "$folder/lib/$name"
	elif [[ $name == /* ]]; then
		path=$name
		install -m 755 "$path" "$folder/libexec/regionstat"
	else
		continue
	fi
	path=$(realpath "$path")
	patterns+=("*${path#/usr}")
done < <(ldd "$program")

# Each library's licence, under the name and version of its Debian package.
for package in $(dpkg-query -S "${patterns[@]}" 2>/dev/null | sed -n 's/^\([^ ]*\): .*/\1/p' | sort -u); do
	cp "/usr/share/doc/${package%:*}/copyright" \
		"$folder/share/licenses/$(dpkg-query -W -f '${Package}_${Version}' "$package")"
done

for type in linux screen{,-256color} tmux{,-256color} vt{100,220} xterm{,-256color}; do
	infocmp -x "$type"
done | tic -x -o "$folder/share/terminfo" -
