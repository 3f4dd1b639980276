/* A process that may generate code, and where its perf map is. Both outlast the process. */
#pragma once

#include "base/array.h"
#include "base/lookup.h"
#include "stacks/perf_map.h"
#include "symbols/language_engines.h"
#include "target/anonymous_code.h"

#include <stdio.h>

struct mappings;

/* One /tmp, for all processes that have it. */
struct tmp_directory {
	int fd;
	dev_t device;
	ino_t inode;
	size_t users;
};

typedef ARRAY(struct tmp_directory) tmp_directories;

/* What jit_inlining.c has gathered from a perf map. */
struct size_index {
	struct lookup functions; /* HotSpot's with small code, or V8's with large bytecode */
	uint64_t copy_size;	 /* of V8's interpreter */
	uint64_t symbols_added;	 /* to the map by then */
	bool is_partial;	 /* for lack of memory */
};

struct jit_process {
	pid_t pid, own_pid; /* as the tool sees it, and in its own PID namespace */
	uid_t uid;
	uint64_t started_ticks;
	int tmp;	    /* borrowed from the directories, or -1 */
	enum engine engine; /* one that generates code, or ENGINE_NONE */
	bool lacks_frame_pointers;
	ARRAY(char *) options; /* those words of its command line that are about inlining */

	struct perf_map map;
	struct size_index sizes;
	const char *problem; /* optional: why the file is not read, to follow its name */
	uint64_t next_read_ns;
	time_t map_age_s; /* when it was last read */

	/* See jit_reuse.h. A symbol is checked once for each batch of stacks. */
	uint32_t batch;
	uint64_t next_checked_address;
	anonymous_code code;
	uint64_t code_read_in;		       /* 1 + that batch, or 0 */
	bool is_code_noted, has_replaced_code; /* since its map last changed */

	uint64_t ended_ns;     /* when that was noticed, or 0 */
	bool has_code;	       /* some stack has run through generated code */
	bool has_unnamed_code; /* since its map last changed */
};

/* The process of a thread, and what tells it from another with that PID. False if it is gone. */
bool jit_process_identify(pid_t task, struct jit_process *process);

/* Finds the process's /tmp. With `mappings`, which is optional, also its engine. */
int jit_process_examine(struct jit_process *process, const struct mappings *mappings,
			tmp_directories *directories);

/* Brings its map up to date. A file that is missing or cannot be trusted is no error. */
int jit_process_read_map(struct jit_process *process);

/* Puts off the next reading if the work for this one, since that thread CPU time, was slow. */
void jit_process_pace_reads(struct jit_process *process, uint64_t began_ns);

/* Its map then stays as it is. */
void jit_process_release_tmp(struct jit_process *process, tmp_directories *directories);

void jit_process_free(struct jit_process *process, tmp_directories *directories);

/* jit_advice.c: as struct runtime's functions of these names. */
void jit_process_advise(const struct jit_process *process, FILE *advice);
void jit_process_explain_miss(const struct jit_process *process, FILE *advice);

/* As jit_preparations. */
char *jit_process_preparations(const struct jit_process *process);
