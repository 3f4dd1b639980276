/* This program's own file. */
#pragma once

#include <stdint.h>
#include <sys/auxv.h>

/* The portable build is started as `LOADER PROGRAM`, and then /proc/self/exe is the loader. */
static inline bool self_is_run_by_loader(void)
{
	return !getauxval(AT_BASE);
}

static inline const char *self_path(void)
{
	return self_is_run_by_loader() ? (const char *)getauxval(AT_EXECFN) : "/proc/self/exe";
}

/* Where an address of this program is in its file. */
uint64_t self_file_offset(const void *address);
