# shellcheck shell=dash
# As `compilers`, under every setting. It is slow, so only `make test-fresh` asks for it.

for program in "$PROGRAMS"/loads-*; do
	record "${program##*/}" "$program"
done
