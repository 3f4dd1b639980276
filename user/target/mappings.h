/* The files that a process runs, found through its own mappings and root, not by path. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "bpf/file_id.h"
#include "symbols/safe_open.h"

#include <stdint.h>
#include <sys/types.h>

struct mapping {
	struct file_id id; /* only BPF can tell, so mappings_read leaves it zero */
	uint64_t start, end, offset;
	char *path; /* in the process's own root */
};

struct mappings {
	pid_t task;		     /* a live thread of the process */
	ARRAY(struct mapping) files; /* mappings of code, the executable's first */
	ARRAY(struct mapping) data;  /* of the executable and libraries, with or without code */
	bool has_generated_code;     /* executable memory that no file backs: a JIT */
};

/* -ESRCH if the process is gone. A kernel thread has no files. */
int mappings_read(pid_t pid, struct mappings *mappings);
void mappings_free(struct mappings *mappings);

/* The first of `files` with that path, or NULL. Deleted files and memfds can share one. */
const struct mapping *mappings_find_path(const struct mappings *mappings, const char *path);

/* By the flags in /proc/PID/stat. */
bool process_is_kernel_thread(pid_t pid);

/* Fails if /proc was mounted for another PID namespace, and so shows other processes. */
int mappings_check_proc(struct error *error);

/* A descriptor of the mapped file, even if it was deleted or replaced; or a negative errno. */
int mappings_open_file(const struct mappings *mappings, const struct mapping *mapping);

/* An O_PATH descriptor of the process's root; or a negative errno. */
int mappings_open_root(const struct mappings *mappings);
