#!/bin/sh
# Starts regionstat with the loader and the libraries that came with it. This sets no variable, and
# no library path, that a measured command could inherit.
if [ -L "$0" ]; then
	exec "$(readlink -f "$0")" "$@"
fi
case $0 in
*/*) ;;
*) exec "./$0" "$@" ;;
esac
if [ "${1-}" = top ]; then
	export TERMINFO_DIRS="${TERMINFO_DIRS-}:${0%/*}/../share/terminfo"
fi
exec "${0%/*}/../libexec/regionstat" "${0%/*}/../lib/regionstat" "$@"
