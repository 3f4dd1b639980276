#!/bin/bash
# run.sh GUEST JOB OUT [FILE...]
# Boots GUEST (amd64 or arm64, then -6.1, -6.12 or -unstable) and runs the shell script JOB in it,
# as root, with regionstat on the PATH and the test programs and each FILE in $PROGRAMS. What the
# job leaves in its working directory comes back in OUT, with job.log and console.log. Exits with
# the job's status. `make guests` builds what it needs. With GUEST_CLOCK=host, an arm64 guest runs
# in real time, as an amd64 one does, and cannot count instructions.
set -euo pipefail

arch=${1%%-*} version=${1#*-} job=$2 out=$3
shift 3
here=$(dirname "$0")
build=${BUILD:-build}
files=$build/vm/$arch
faster="cryptomgr.notests mitigations=off init_on_alloc=0 nokaslr"

case $arch in
amd64)
	triple=x86_64-linux-gnu loader=/lib64/ld-linux-x86-64.so.2 console=ttyS0
	# With a thread for each CPU, QEMU 7.2 can miss a change to the kernel's code, and hang.
	machine=(qemu-system-x86_64 -M q35 -cpu Nehalem -accel "tcg,thread=single")
	;;
arm64)
	triple=aarch64-linux-gnu loader=/lib/ld-linux-aarch64.so.1 console=ttyAMA0
	# With -icount the emulated PMU counts instructions exactly, and one takes a nanosecond. Idle
	# time is skipped, so the guest's clock races ahead while it waits for the disk.
	machine=(qemu-system-aarch64 -M virt -cpu "cortex-a57,pmu=on" -accel "tcg,thread=single")
	[[ ${GUEST_CLOCK:-} == host ]] || machine+=(-icount "shift=0,sleep=off")
	;;
*)
	echo "run.sh: no guest has the architecture '$arch'" >&2
	exit 2
	;;
esac
libraries=$files/root
if [[ $arch == "$(dpkg --print-architecture)" ]]; then
	libraries=/
else
	build=$files/build
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

# Copies the libraries that the files need, and those that these need.
add_libraries() {
	local name source
	for name in $(readelf -d "$@" 2>/dev/null | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u); do
		for source in "$libraries"/{,usr/}"lib/$triple/$name"; do
			if [[ -e $source && ! -e $root/lib/$name ]]; then
				cp "$source" "$root/lib/"
				add_libraries "$source"
			fi
		done
	done
}

mkdir -p "$root"/{bin,lib,lib64,usr/local/bin,programs,proc,sys,dev,tmp,var/tmp,out} "$out"
chmod 1777 "$root/tmp"
cp "$here/init.sh" "$root/init"
cp "$job" "$root/job"
cp -r "$files/$version/modules" "$root/"
truncate -s 16M "$root/btrfs.img"
/sbin/mkfs.btrfs --quiet --mixed "$root/btrfs.img" >/dev/null
cp "$files/root/bin/busybox" "$root/bin/"
cp "$build/regionstat" "$root/usr/local/bin/"
# The Python installations would not fit in the guest's memory.
find "$build/tests/programs" -mindepth 1 -maxdepth 1 ! -name pythons -exec cp -rt "$root/programs/" "$@" {} +
cp "$libraries/lib/$triple/${loader##*/}" "$root$loader"
# Threads load libgcc_s by name when they exit or are cancelled.
cp "$libraries/lib/$triple/libgcc_s.so.1" "$root/lib/"
add_libraries "$root/usr/local/bin/regionstat" "$root"/programs/*
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
truncate -s 256M "$work/disk"

rm -f "$out/job.status"
timeout --foreground "${GUEST_TIMEOUT:-900}" "${machine[@]}" -smp 2 -m 1024 -nodefaults \
	-display none -serial "file:$out/console.log" -no-reboot \
	-kernel "$files/$version/vmlinuz" -initrd "$work/initrd" \
	-append "console=$console quiet panic=-1 no_timer_check nvme_core.io_timeout=3600 $faster" \
	-drive "file=$work/disk,format=raw,if=none,cache=unsafe,id=disk" \
	-device nvme,serial=disk,drive=disk </dev/null || true

tar -xf "$work/disk" -C "$out" --no-same-owner --touch
if [[ ! -e $out/job.status ]]; then
	echo "run.sh: the guest $arch-$version did not finish its job; its console ends:" >&2
	tail -n 15 "$out/console.log" >&2
	exit 2
fi
exit "$(<"$out/job.status")"
