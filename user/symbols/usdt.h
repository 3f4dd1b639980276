/* USDT probes, from a file's .note.stapsdt. */
#pragma once

#include "symbols/elf_private.h"

enum {
	LONGEST_USDT_TEXT = 1024
};

/* The strings live as long as the file. */
struct usdt_site {
	const char *provider, *name, *arguments;
	uint64_t address;
	uint64_t semaphore; /* or 0 */
};

struct usdt_sites {
	ARRAY(struct usdt_site) all;
};

int usdt_read(struct elf_file *file, struct usdt_sites *sites);

/* Whether a name or glob selects a probe. As in DTrace, `-` may be written for `__`. */
bool usdt_name_matches(const char *pattern, const char *name);
