# shellcheck shell=dash
# The BPF programs as each clang builds them.

for program in "$PROGRAMS"/loads-*; do
	[ ! -e "$program" ] || record "${program##*/}" "$program" largest
done
