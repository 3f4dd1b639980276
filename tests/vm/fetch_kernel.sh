#!/bin/bash
# fetch_kernel.sh ARCH SUITE DIR: leaves the cloud kernel of a Debian suite as DIR/vmlinuz.
set -euo pipefail
source "$(dirname "$0")/apt.bash"

private_apt "$1" "$3" "$2"
# Since Debian 14, a kernel is several packages.
mapfile -t packages < <(apt-cache "${options[@]}" depends --recurse --important "linux-image-cloud-$1" |
	grep -E '^linux-(image|binary|modules)-[0-9]')
(cd "$work" && apt-get "${options[@]}" download "${packages[@]}")
unpack "$work/kernel" "$work"/*.deb
find "$work/kernel" -type f -name 'vmlinuz*' -exec cp {} "$3/vmlinuz" \;
