/* snapshot SUBVOLUME NAME: makes a btrfs snapshot inside the subvolume. A guest has no btrfs tools.
 */
#include "truth.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
	struct btrfs_ioctl_vol_args request = {};

	CHECK(argc == 3);
	request.fd = open(argv[1], O_RDONLY);
	snprintf(request.name, sizeof(request.name), "%s", argv[2]);
	CHECK(ioctl((int)request.fd, BTRFS_IOC_SNAP_CREATE, &request) == 0);
	return 0;
}
