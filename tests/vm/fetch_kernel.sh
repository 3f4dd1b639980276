#!/bin/bash
# fetch_kernel.sh ARCH SUITE DIR: leaves the cloud kernel of a Debian suite as DIR/vmlinuz,
# and the modules that the cases need in DIR/modules/.
set -euo pipefail
source "$(dirname "$0")/apt.bash"

private_apt "$1" "$3" "$2"
# Since Debian 14, a kernel is several packages.
mapfile -t packages < <(apt-cache "${options[@]}" depends --recurse --important "linux-image-cloud-$1" |
	grep -E '^linux-(image|binary|modules)-[0-9]')
(cd "$work" && apt-get "${options[@]}" download "${packages[@]}")
unpack "$work/kernel" "$work"/*.deb
find "$work/kernel" -type f -name 'vmlinuz*' -exec cp {} "$3/vmlinuz" \;

# add_module NAME: after those that it needs, numbered in that order. It may be built in.
add_module() {
	local file needed
	file=$(find "$work/kernel" -type f -name "${1//[-_]/[-_]}.ko*" | head -n 1)
	[[ $file && ! $(find "$modules" -name "*-$1.ko") ]] || return 0
	xzcat --force "$file" >"$work/$1.ko"
	for needed in $(tr '\0' '\n' <"$work/$1.ko" | grep -a '^depends=' | cut -d = -f 2 | tr , ' '); do
		add_module "$needed"
	done
	mv "$work/$1.ko" "$modules/$((++added + 100))-$1.ko"
}

modules=$3/modules added=0
rm -rf "$modules"
mkdir "$modules"
for name in crc32c_generic loop overlay btrfs; do add_module "$name"; done
