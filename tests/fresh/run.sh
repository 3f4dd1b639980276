#!/bin/bash
# run.sh DIR SUITE/STEP...
# Runs each step of steps.sh on the last commit, in a minimal root of that Debian suite under DIR.
# Packages come from $MIRROR, or else from where the host gets them.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
mkdir -p "$1/shared"
dir=$(realpath "$1")
shift

share_sources() {
	git -c safe.directory='*' -C "$here/../.." archive --prefix=regionstat/ HEAD >"$dir/shared/sources.tar"
	cp "$here/steps.sh" "$dir/shared/"
	chmod -R a+rX "$dir/shared"
}

# bootstrap SUITE. Its apt treats the mirror as the host's does.
bootstrap() {
	apt-config dump Acquire::http::Proxy Acquire::https::Proxy Acquire::Check-Valid-Until \
		Acquire::Check-Date >"$dir/apt.conf"
	"$here/../debian/sources.sh" "$1" >"$dir/sources.list" &&
		unshare --mount mmdebstrap --quiet --mode=root --variant=minbase --include=mount \
			--aptopt="$dir/apt.conf" --dpkgopt=force-unsafe-io "$1" "$dir/$1.tar" - <"$dir/sources.list"
}

# enter ROOT SHARED STEP, in a mount namespace of its own. In a chroot, tests could make no namespaces.
enter() {
	set -e
	mount --bind "$1" "$1"
	mount --bind "$2" "$1/srv"
	mount -t proc proc "$1/proc"
	mount --rbind /sys "$1/sys"
	mount --rbind /dev "$1/dev"
	cd "$1"
	pivot_root . mnt
	umount --lazy /mnt
	exec env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
		${http_proxy:+"http_proxy=$http_proxy"} bash /srv/steps.sh "$3"
}
export -f enter

# run_step SUITE STEP
run_step() {
	local root=$dir/$1-$2
	{ [[ -e $dir/$1.tar ]] || bootstrap "$1"; } &&
		rm -rf --one-file-system "$root" && mkdir "$root" &&
		tar -xf "$dir/$1.tar" --numeric-owner -C "$root" && cp /etc/hosts "$root/etc/" &&
		unshare --mount bash -c 'enter "$@"' - "$root" "$dir/shared" "$2" </dev/null &&
		rm -rf --one-file-system "$root"
}

rm -f "$dir"/*.tar
share_sources
status=0
for step in "$@"; do
	SECONDS=0
	log=$dir/${step/\//-}.log
	if run_step "${step%/*}" "${step#*/}" >"$log" 2>&1; then
		echo "ok $step, in $SECONDS s"
	else
		tail -n 30 "$log"
		echo "not ok $step: see $log, and the root beside it"
		status=1
	fi
done
exit "$status"
