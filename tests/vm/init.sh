#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs /job in /out, writes /out to the disk, and powers off.
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin PROGRAMS=/programs

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ip link set lo up

# The disk is found in the background. Major faults and block I/O need a real file system.
until [ -b /dev/nvme0n1 ]; do sleep 0.05; done
mke2fs -q -b 4096 /dev/nvme0n1 >/dev/null
mount -t ext4 /dev/nvme0n1 /var/tmp

cd /out || exit
sh /job >job.log 2>&1
echo $? >job.status
dmesg >dmesg.log
umount -r /var/tmp
tar -cf /dev/nvme0n1 .
sync
poweroff -f
