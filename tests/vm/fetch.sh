#!/bin/bash
# fetch.sh ARCH DIR [PACKAGE...]
# Leaves Debian's cloud kernels for ARCH (amd64, arm64) in DIR/VERSION/, and busybox and the
# packages, with what they depend on, in DIR/root/. Uses the host's apt sources, and changes
# nothing on the host.
set -euo pipefail

arch=$1
mkdir -p "$2"
dir=$(realpath "$2")
shift 2

work=$(mktemp -d "$dir/apt.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial"
options=(-qq "-oAPT::Architecture=$arch" "-oAPT::Architectures=$arch" -oAcquire::Retries=3
	-oAcquire::Languages=none "-oAPT::Sandbox::User=$(id -un)" -oDebug::NoLocking=true
	"-oDir::State::Lists=$work/lists" -oDir::State::status=/dev/null "-oDir::Cache=$work"
	-oDir::Cache::pkgcache=pkgcache.bin)

# fetch_kernel VERSION METAPACKAGE
fetch_kernel() {
	local package
	package=$(apt-cache "${options[@]}" depends "$2" | awk '$1 == "Depends:" { print $2; exit }')
	(cd "$work" && apt-get "${options[@]}" download "$package")
	rm -rf "${dir:?}/$1"
	mkdir "$dir/$1"
	dpkg-deb --fsys-tarfile "$work/$package"_*.deb |
		tar -x -C "$dir/$1" --wildcards --transform 's|.*/||;s|^\(vmlinuz\|config\)-.*|\1|' \
			'*/boot/vmlinuz-*' '*/boot/config-*'
}

apt-get "${options[@]}" update
fetch_kernel 6.1 "linux-image-cloud-$arch"
fetch_kernel 6.12 "linux-image-6.12-cloud-$arch"

apt-get "${options[@]}" install -y --download-only --no-install-recommends busybox-static "$@"
rm -rf "$dir/root"
for package in "$work"/archives/*.deb; do
	dpkg-deb -x "$package" "$dir/root"
done

# An absolute link would lead out of the root, to the host's libraries.
find "$dir/root" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$dir/root$(readlink "$link")" "$link"
done
