/* Only a helper that may sleep reads another process's memory, so its stack is walked in a copy. */
#pragma once

#include "bpf/stacks/areas.h"

enum {
	COPY_PAGES = 16
};

struct stack_copy {
	char pages[COPY_PAGES][PAGE_SIZE_LEAST];
};

MAP(stack_copies, BPF_MAP_TYPE_ARRAY, __u32, struct stack_copy, 1, 0);
