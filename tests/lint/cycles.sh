#!/bin/bash
# cycles.sh OBJECT...
# Fails if object files use each other's symbols in a circle, and names them.
set -euo pipefail

nm --print-file-name --extern-only "$@" | awk -F '[: ]+' '
	$2 == "U" { users[$3] = users[$3] " " $1; next }
	{ definer[$4] = $1 }
	END {
		for (symbol in users)
			for (i = (symbol in definer) ? split(users[symbol], files, " ") : 0; i; i--)
				print files[i], definer[symbol]
	}' | sort -u | tsort >/dev/null
