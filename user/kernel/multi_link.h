/* uprobe_multi links (Linux 6.6), which libbpf 1.1 and its kernel headers do not know. */
#pragma once

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ATTACH_UPROBE_MULTI = 48,
	MULTI_LINK_RETURNS = 1
};

struct multi_link {
	uint32_t program_fd, unused_target, attach_type, unused_flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, flags;
	int32_t pid;
	uint32_t padding;
};

/* Returns the link's descriptor, or a negative errno. */
static inline int multi_link_create(struct multi_link link)
{
	int fd;

	link.attach_type = ATTACH_UPROBE_MULTI;
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
	return fd < 0 ? -errno : fd;
}
