/* What processes map, with the IDs of the files. Any thread may call these. */
#pragma once

#include "base/array.h"
#include "bpf/file_id.h"
#include "kernel/kernel.h"

struct mapped_areas {
	ARRAY(struct mapped_area) all; /* in the order of their addresses */
};

/* Those of the thread's process; none if the thread has ended. */
int areas_read(struct kernel *kernel, pid_t tid, struct mapped_areas *areas);
struct bpf_program;
int areas_read_with(const struct bpf_program *program, pid_t tid, struct mapped_areas *areas);
void areas_free(struct mapped_areas *areas);

/* NULL if none holds the address. */
const struct mapped_area *areas_find(const struct mapped_areas *areas, uint64_t address);

/* Visits those of every process, until `visit` gives other than 0, and returns that. */
int areas_visit_all(struct kernel *kernel, int (*visit)(void *context, const struct mapped_area *),
		    void *context);

/* The ID of the file that `fd` is open on, for reading. */
int areas_identify(struct kernel *kernel, int fd, struct file_id *id);
