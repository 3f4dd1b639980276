/*
 * Opens files that a target names or maps. To open a device, a FIFO or a file of the kernel can
 * block or have effects, so only regular files are opened. Both give a descriptor or an errno.
 */
#pragma once

/* Opens for reading the file that `fd` refers to, which may be an O_PATH descriptor. */
int safe_reopen(int fd);

/* Opens a file that is not empty, as if `root_fd` were the root: no link or `..` leads out. */
int safe_open_in_root(int root_fd, const char *path);
