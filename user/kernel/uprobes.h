/* Puts probes in and takes them out. */
#pragma once

#include "kernel/kernel.h"

struct uprobe_point {
	uint64_t offset, semaphore_offset;
	uint32_t site;
};

struct uprobe_batch {
	int file_fd;
	pid_t pid; /* 0 for every process that maps the file */
	bool returns;
	const struct uprobe_point *points; /* at one address, the last one acts first */
	size_t count;
};

/* Tells the programs what the sites from index `first` on mean. */
int uprobes_define(struct kernel *kernel, uint32_t first, const struct probe_site *sites,
		   uint32_t count);

/* Tells them which site a light marker stands for. See MARK_KEY. */
int uprobes_define_mark(struct kernel *kernel, uint64_t mark_key, uint32_t site);

/* Tells them what a return address has. A full table is no error: the calls are then untimed. */
int uprobes_answer_return(struct kernel *kernel, struct return_key key,
			  struct return_answer answer);
bool uprobes_find_return(struct kernel *kernel, struct return_key key,
			 struct return_answer *answer);
void uprobes_forget_return(struct kernel *kernel, struct return_key key);

/* The most points that one batch may hold. */
size_t uprobes_batch_limit(const struct kernel *kernel);

/* Returns a link to all of the points, or a negative errno with none of them in. */
int uprobes_attach(struct kernel *kernel, const struct uprobe_batch *batch);

/* Starts to take a link's probes out. */
void uprobes_detach(struct kernel *kernel, int link);

/* Leaves a link that nothing will hit any more until the kernel is closed. */
void uprobes_detach_at_end(struct kernel *kernel, int link);

/* Whether a further link might have to wait for its turn to go, with its breakpoints still in. */
bool uprobes_are_backed_up(struct kernel *kernel);

/* Waits until the breakpoints of the links that are being detached are out. */
void uprobes_await_detached(struct kernel *kernel);

/* Call it before any thread starts: after that, growing the descriptor table waits for RCU. */
void uprobes_reserve_descriptors(void);

/* A spared process passes every gate, and its hits are charged to SPARED_ACCOUNT. */
int uprobes_spare(struct kernel *kernel, uint32_t pid, bool spares);
