/*
 * Checks against ulimit -n and -v. Near either limit a failure, also one inside a library, can look
 * like a missing file or symbol. So the tool keeps a margin, and stops when that is used up.
 */
#pragma once

#include "base/error.h"

enum {
	SPARE_FDS = 24 /* that files and links leave for reading and for writing the result */
};

/* Whether `count` more descriptors can be opened. */
bool ulimits_have_fds(unsigned count);

/* Fails, and names the limit, unless `fds` more can be opened and memory has never been short. */
int ulimits_check(unsigned fds, struct error *error);

/* Makes `error` name the limit if one has caused `status`, or may have. Returns `status`. */
int ulimits_explain(int status, struct error *error);

/* Call first. Under ulimit -v, keeps threads from reserving address space that they won't use. */
void ulimits_spare_memory(void);
