#include "symbols/image.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static constexpr uint64_t CHUNK = 16 << 10;
/* A sparse file can claim tables of any size at no cost to its author. */
static constexpr uint64_t LARGEST_READ = 1 << 30;

static bool reserve(struct image *image)
{
	void *bytes = mmap(nullptr, image->size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	image->bytes = bytes;
	image->has_chunk = calloc(image->size / CHUNK + 1, sizeof(bool));
	if (!image->has_chunk)
		image_free(image);
	return image->bytes;
}

static bool load(struct image *image, uint64_t first_chunk, uint64_t end_chunk)
{
	uint64_t at = first_chunk * CHUNK, end = MIN(end_chunk * CHUNK, image->size);

	/* Only an economy: one call in place of a fault for each page. */
	madvise(image->bytes + at, end - at, MADV_POPULATE_WRITE);
	while (at < end) {
		ssize_t got = pread(image->fd, image->bytes + at, end - at, at);

		if (got <= 0)
			return false;
		at += got;
	}
	memset(image->has_chunk + first_chunk, true, end_chunk - first_chunk);
	return true;
}

const void *image_read(struct image *image, uint64_t offset, uint64_t size)
{
	if (offset > image->size || size > image->size - offset || size > LARGEST_READ)
		return nullptr;
	if (!image->bytes && !reserve(image))
		return nullptr;
	for (uint64_t chunk = offset / CHUNK; chunk * CHUNK < offset + size; chunk++) {
		uint64_t end = chunk;

		while (end * CHUNK < offset + size && !image->has_chunk[end])
			end++;
		if (end > chunk && !load(image, chunk, end))
			return nullptr;
	}
	return image->bytes + offset;
}

const void *image_read_table(struct image *image, uint64_t offset, uint64_t size)
{
	return offset % sizeof(uint64_t) ? nullptr : image_read(image, offset, size);
}

void image_free(struct image *image)
{
	if (image->bytes)
		munmap(image->bytes, image->size);
	free(image->has_chunk);
	image->bytes = nullptr;
	image->has_chunk = nullptr;
}

struct strings strings_of(const void *text, uint64_t size)
{
	const char *last = text ? memrchr(text, '\0', size) : nullptr;

	return (struct strings){text, last ? last + 1 - (const char *)text : 0};
}
