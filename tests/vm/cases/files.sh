# shellcheck shell=dash
# File systems on which device and inode numbers do not tell which file is which.

for module in /modules/*; do insmod "$module"; done
mkdir -p /btrfs /overlay/lower /overlay/upper /overlay/work /overlay/top

mount -t btrfs -o loop /btrfs.img /btrfs
cp "$PROGRAMS/touch" /btrfs/app
snapshot /btrfs old
measure snapshots -r touch -- sh -c '/btrfs/app && /btrfs/old/app'
record snapshot_profile regionstat profile -e page-faults -o snapshot_profile/stacks.folded -- \
	sh -c '/btrfs/app && /btrfs/old/app'

for name in before during; do cp "$PROGRAMS/touch" "/overlay/lower/$name"; done
mount -t overlay -o lowerdir=/overlay/lower,upperdir=/overlay/upper,workdir=/overlay/work \
	overlay /overlay/top
chmod 700 /overlay/top/before
measure copied_up/before -r touch -- /overlay/top/before
gated /overlay/top/during
chmod 700 /overlay/top/during
attached copied_up/during --overhead off -r touch
