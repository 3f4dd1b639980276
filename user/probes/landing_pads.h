/* Where exceptions re-enter a function, from its language-specific data area (LSDA). */
#pragma once

#include "probes/code_file.h"

struct landing_pad {
	struct code_range calls; /* an exception from one of these lands at `address` */
	uint64_t address;
};

struct landing_pads {
	ARRAY(struct landing_pad) all;
};

/* Appends those of the function or cold part at `start`. -EINVAL if they cannot be read. */
int landing_pads_read(struct code_file *file, uint64_t start, struct landing_pads *pads);
