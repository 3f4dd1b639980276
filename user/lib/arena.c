#include "lib/arena.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	ALIGNMENT = 16,
	BLOCK_LEAST = 64 << 10,
	BLOCK_MOST = 4 << 20
};

struct arena_block {
	struct arena_block *older;
	size_t size, used;
	alignas(ALIGNMENT) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t wanted)
{
	size_t usual = arena->newest ? MIN(2 * arena->newest->size, BLOCK_MOST) : BLOCK_LEAST;
	size_t size = MAX(usual, sizeof(struct arena_block) + wanted);
	struct arena_block *block = mmap(nullptr, size, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (block == MAP_FAILED)
		return nullptr;
	/* Else a fork would leave the parent's pages to be copied at its next writes. */
	madvise(block, size, MADV_WIPEONFORK);
	*block = (struct arena_block){.older = arena->newest, .size = size};
	return arena->newest = block;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	size = roundup(size, ALIGNMENT);
	if (!block || block->size - sizeof(*block) - block->used < size)
		block = add_block(arena, size);
	if (!block)
		return nullptr;
	block->used += size;
	return block->bytes + block->used - size;
}

char *arena_copy(struct arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = arena_allocate(arena, size);

	return copy ? memcpy(copy, text, size) : nullptr;
}

void arena_free(struct arena arena)
{
	for (struct arena_block *block = arena.newest, *older; block; block = older) {
		older = block->older;
		munmap(block, block->size);
	}
}
