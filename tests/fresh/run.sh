#!/bin/bash
# run.sh DIR STEP...
# Runs each step of steps.sh on the last commit, in a minimal Debian 12 of its own under DIR.
# Packages come from $MIRROR, or else from where the host gets them.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
mkdir -p "$1/shared"
dir=$(realpath "$1")
shift

sources() {
	[[ ! ${MIRROR:-} ]] || { echo "deb $MIRROR bookworm main" && return; }
	# shellcheck disable=SC2016
	apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' 'Origin: Debian' |
		grep -E ' bookworm(-security|-updates)? ' | sort -u ||
		{ echo "apt knows no Debian 12 mirror here: give MIRROR=URL" >&2 && false; }
}

bootstrap() {
	sources >"$dir/sources.list"
	apt-config dump Acquire::http::Proxy Acquire::https::Proxy >"$dir/proxy.conf"
	unshare --mount mmdebstrap --quiet --mode=root --variant=minbase --aptopt="$dir/proxy.conf" \
		--dpkgopt=force-unsafe-io bookworm "$dir/minimal.tar" - <"$dir/sources.list"
	git -c safe.directory='*' -C "$here" bundle create --quiet "$dir/shared/regionstat.bundle" HEAD
	cp "$here/steps.sh" "$dir/shared/"
	chmod -R a+rX "$dir/shared"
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

run_step() {
	local root=$dir/$1
	rm -rf --one-file-system "$root" && mkdir "$root" &&
		tar -xf "$dir/minimal.tar" --numeric-owner -C "$root" && cp /etc/hosts "$root/etc/" &&
		unshare --mount bash -c 'enter "$@"' - "$root" "$dir/shared" "$1" </dev/null &&
		rm -rf --one-file-system "$root"
}

bootstrap
status=0
for step in "$@"; do
	SECONDS=0
	if run_step "$step" >"$dir/$step.log" 2>&1; then
		echo "ok $step, in $SECONDS s"
	else
		tail -n 30 "$dir/$step.log"
		echo "not ok $step: see $dir/$step.log, and the root beside it"
		status=1
	fi
done
exit "$status"
