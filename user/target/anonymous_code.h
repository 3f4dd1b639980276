/*
 * Where a process has executable memory that no file backs. Reading anywhere else may wait for a
 * file system that the process controls, or bring in cold pages.
 */
#pragma once

#include "base/array.h"

#include <stdint.h>
#include <sys/types.h>

struct anonymous_range {
	uint64_t start, end;
};

/* By address. No two touch. */
typedef ARRAY(struct anonymous_range) anonymous_code;

/* Replaces what `code` held. What cannot be read is left out. */
void anonymous_code_read(pid_t pid, anonymous_code *code);
bool anonymous_code_holds(const anonymous_code *code, uint64_t start, uint64_t size);
