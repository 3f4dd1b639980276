/*
 * A private copy of a file, filled on demand. Unlike an mmap of the file, it neither raises SIGBUS
 * nor changes when the file is truncated or rewritten.
 */
#pragma once

#include <stdint.h>

struct file_cache {
	int fd; /* borrowed */
	uint64_t size;
	uint8_t *bytes;
	bool *has_chunk;
};

/* The bytes, valid until file_cache_free(); NULL if they are not all in the file. */
const void *file_cache_read(struct file_cache *cache, uint64_t offset, uint64_t size);

/* As file_cache_read, for ELF structures: NULL also if `offset` is not aligned for them. */
const void *file_cache_read_table(struct file_cache *cache, uint64_t offset, uint64_t size);

void file_cache_free(struct file_cache *cache);

/* NUL-terminated strings, addressed by offset. */
struct strings {
	const char *text;
	uint64_t size;
};

/* Leaves out an unterminated end. `text` may be NULL. */
struct strings strings_of(const void *text, uint64_t size);

/* The empty string if `offset` is out of range. */
static inline const char *strings_at(const struct strings *strings, uint64_t offset)
{
	return offset < strings->size ? strings->text + offset : "";
}
