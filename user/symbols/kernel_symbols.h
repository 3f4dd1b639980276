/* The names of the running kernel's functions, and of its modules'. */
#pragma once

#include "base/array.h"

#include <stdint.h>
#include <stdio.h>

struct kernel_symbol {
	uint64_t address;
	char *name; /* NULL where code ends */
};

struct kernel_symbols {
	ARRAY(struct kernel_symbol) all; /* by address; empty if the kernel hides them */
};

/* Reads text in the format of /proc/kallsyms. Returns 0 or -ENOMEM. */
int kernel_symbols_read(struct kernel_symbols *symbols, FILE *text);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* NULL if the address is in no function that is listed. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);

/* Whether it is a function through which the kernel calls a tracer, and not part of its work. */
bool kernel_symbol_is_tracing(const char *name);
