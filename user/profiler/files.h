/*
 * The files that stacks run through. Each one's unwind table is handed to BPF. For a profile it
 * stays open, so that its names can be read after its processes have ended. Otherwise it is the
 * binaries' file, and is forgotten with that.
 */
#pragma once

#include "base/lookup.h"
#include "binaries/binaries.h"
#include "kernel/stack_sampler.h"
#include "profiler/runtime_frames.h"
#include "symbols/elf_file.h"
#include "target/mappings.h"

struct profile_file {
	char *path;		  /* NULL if it is not known */
	struct elf_file *elf;	  /* NULL for data, and for code that could not be opened */
	struct timespec modified; /* when it was opened */
	bool was_sought;	  /* by its path */
	struct file_id id;
	uint64_t serial; /* of the binaries' file that its table was made of, or 0 */
	ARRAY(struct rule_block_key) blocks;
};

struct profile_files {
	struct kernel *kernel;
	struct stack_sampler *stack_sampler;
	struct binaries *binaries;
	bool keeps_files;
	ARRAY(struct profile_file) by_id;
	struct lookup seen, rules;
	struct runtime_frames *runtimes; /* for the code that is in no file */
	uint32_t rule_count;
	uint32_t listed; /* how many files BPF had seen at the last look */
	uint64_t overwritten;
	uint64_t tables_unfit; /* past the limits of the maps */
};

/* Fill in the first four fields first. */
int profile_files_open(struct profile_files *files);
void profile_files_close(struct profile_files *files);

/* Opens those of a process's files that are new. */
int profile_files_add(struct profile_files *files, const struct mappings *mappings);

/*
 * Learns the paths of the files that BPF has met, and opens by path the code of processes that
 * ended before anyone looked. Or, unless it keeps files, forgets those that the binaries have.
 */
int profile_files_catch_up(struct profile_files *files, bool is_last);

/* Closes the files that were overwritten in place, since their names would now be wrong. */
void profile_files_drop_changed(struct profile_files *files);

/* Never NULL. */
const struct profile_file *profile_files_find(const struct profile_files *files, uint32_t id);

/* NULL if the binaries do not have it. */
struct file *profile_files_binary(const struct profile_files *files, uint32_t id);
