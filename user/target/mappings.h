/* The files that a process runs, found through its own mappings and root, not by path. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* As /proc/PID/maps shows it. Probes bind to this, whatever becomes of the path. */
struct file_id {
	uint64_t device, inode;
};

struct mapping {
	struct file_id id;
	uint64_t start, end, offset; /* of the file's first executable mapping */
	char *path;		     /* in the process's own root */
};

struct mappings {
	pid_t task;		     /* a live thread of the process */
	ARRAY(struct mapping) files; /* the executable first, each file once */
	ARRAY(char *) libraries; /* the paths of those whose data is mapped, with or without code */
	bool has_generated_code; /* executable memory that no file backs: a JIT */
};

/* -ESRCH if the process is gone. A kernel thread has no files. */
int mappings_read(pid_t pid, struct mappings *mappings);
void mappings_free(struct mappings *mappings);

/*
 * Maps the file at `path` into the tool, and gives that one mapping: only so is its ID the one that
 * processes show. After mappings_return the file is still listed, and belongs to no task.
 */
int mappings_borrow(const char *path, struct mappings *mappings);
void mappings_return(struct mappings *mappings);

/* Whether it is a kernel thread. */
bool mappings_are_kernels(pid_t pid);

/* Fails if /proc was mounted for another PID namespace, and so shows other processes. */
int mappings_check_proc(struct error *error);

/* A descriptor of the mapped file, even if it was deleted or replaced; or a negative errno. */
int mappings_open_file(const struct mappings *mappings, const struct mapping *mapping);

/* An O_PATH descriptor of the process's root; or a negative errno. */
int mappings_open_root(const struct mappings *mappings);
