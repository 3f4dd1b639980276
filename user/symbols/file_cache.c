#include "symbols/file_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static constexpr uint64_t CHUNK = 16 << 10;
/* A sparse file can declare huge tables without using any disk space. */
static constexpr uint64_t LARGEST_READ = 1 << 30;

static bool reserve(struct file_cache *cache)
{
	void *bytes = mmap(nullptr, cache->size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	cache->bytes = bytes;
	cache->has_chunk = calloc(cache->size / CHUNK + 1, sizeof(bool));
	if (!cache->has_chunk)
		file_cache_free(cache);
	return cache->bytes;
}

static bool load(struct file_cache *cache, uint64_t first_chunk, uint64_t end_chunk)
{
	uint64_t at = first_chunk * CHUNK, end = MIN(end_chunk * CHUNK, cache->size);

	/* An optimisation: one system call in place of a fault for each page. */
	madvise(cache->bytes + at, end - at, MADV_POPULATE_WRITE);
	while (at < end) {
		ssize_t got = pread(cache->fd, cache->bytes + at, end - at, at);

		if (got <= 0)
			return false;
		at += got;
	}
	memset(cache->has_chunk + first_chunk, true, end_chunk - first_chunk);
	return true;
}

const void *file_cache_read(struct file_cache *cache, uint64_t offset, uint64_t size)
{
	if (offset > cache->size || size > cache->size - offset || size > LARGEST_READ)
		return nullptr;
	if (!cache->bytes && !reserve(cache))
		return nullptr;
	for (uint64_t chunk = offset / CHUNK; chunk * CHUNK < offset + size; chunk++) {
		uint64_t end = chunk;

		while (end * CHUNK < offset + size && !cache->has_chunk[end])
			end++;
		if (end > chunk && !load(cache, chunk, end))
			return nullptr;
	}
	return cache->bytes + offset;
}

const void *file_cache_read_table(struct file_cache *cache, uint64_t offset, uint64_t size)
{
	return offset % sizeof(uint64_t) ? nullptr : file_cache_read(cache, offset, size);
}

void file_cache_free(struct file_cache *cache)
{
	if (cache->bytes)
		munmap(cache->bytes, cache->size);
	free(cache->has_chunk);
	cache->bytes = nullptr;
	cache->has_chunk = nullptr;
}

struct strings strings_of(const void *text, uint64_t size)
{
	const char *last = text ? memrchr(text, '\0', size) : nullptr;

	return (struct strings){text, last ? last + 1 - (const char *)text : 0};
}
