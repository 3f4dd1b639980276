/*
 * Opens files that a target names or maps. To open a device, a FIFO or a file of the kernel can
 * block or have effects, so only regular files are opened. They give a descriptor or an errno.
 */
#pragma once

/* Opens for reading the file that `fd` refers to, which may be an O_PATH descriptor. */
int safe_reopen(int fd);

/* An O_PATH descriptor, as if `root_fd` were the root: no link or `..` leads out. */
int safe_find_in_root(int root_fd, const char *path);

/* Opens a file that is not empty, and that is found in the same way. */
int safe_open_in_root(int root_fd, const char *path);
