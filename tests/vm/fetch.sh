#!/bin/bash
# fetch.sh ARCH DIR [PACKAGE...]
# Leaves busybox and the packages for ARCH (amd64, arm64), with what they depend on, in DIR/root/.
# They come from the Debian suite $SUITE, or else from the host's.
set -euo pipefail
source "$(dirname "$0")/apt.bash"

private_apt "$1" "$2" "${SUITE:-}"
root=$(realpath "$2")/root
apt-get "${options[@]}" install -y --download-only busybox-static "${@:3}"
unpack "$root" "$work"/archives/*.deb

# An absolute link would lead out of the root, to the host's libraries.
find "$root" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$root$(readlink "$link")" "$link"
done
