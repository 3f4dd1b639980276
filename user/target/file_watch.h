/*
 * Notices a file that is rewritten in place, as cp does. Probes stay with its inode, and would
 * then break into the middle of the new instructions.
 */
#pragma once

#include <stdint.h>

struct file_watch {
	int fd; /* borrowed */
	int64_t size, modified_ns;
	bool has_asked, has_lease;
};

void file_watch_start(struct file_watch *watch, int fd);

/*
 * Takes a read lease: until it is released, a writer blocks in open() and the tool gets SIGURG.
 * False if that fails.
 */
bool file_watch_guard(struct file_watch *watch);
void file_watch_release(struct file_watch *watch);

bool file_watch_has_writer(const struct file_watch *watch);
bool file_watch_has_changed(const struct file_watch *watch);
bool file_watch_is_deleted(const struct file_watch *watch);
