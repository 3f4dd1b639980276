/* Makes and closes the links of one process. The attacher's lock is held throughout. */
#pragma once

#include "attach/attacher.h"
#include "binaries/site_list.h"

struct probe_link {
	int fd;
	struct site_list sites;
};

/* One process, or all of them. */
struct scope {
	pid_t pid, tid;
	struct site_list wanted; /* normalized */
	ARRAY(struct probe_link) links;
	bool lacked_fds, is_leaderless;
	bool is_spared; /* it has all of its sites, whatever the budget allows */
};

struct linker {
	struct kernel *kernel;
	ARRAY(struct probe) probes; /* by site */
	ARRAY(struct rejection) rejections;
};

/* Links the sites, which it reorders. Those that the kernel will not take become rejections. */
int links_add(struct linker *linker, struct scope *scope, uint32_t *sites, size_t count);
void link_close(const struct linker *linker, struct probe_link *link, bool is_over);
