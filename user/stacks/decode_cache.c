#include "stacks/decode_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	SLOT_BITS = 13
};

struct decode_cache {
	const struct architecture *architecture;
	struct slot {
		struct instruction instruction;
		uint8_t bytes[LONGEST_INSTRUCTION];
	} slots[1 << SLOT_BITS];
};

struct decode_cache *decode_cache_open(const struct architecture *architecture)
{
	struct decode_cache *cache = calloc(1, sizeof(*cache));

	if (cache)
		cache->architecture = architecture;
	return cache;
}

/* An instruction's length is not known yet, so a short one has a slot for each of its sequels. */
static struct slot *slot_of(struct decode_cache *cache, const uint8_t *bytes, size_t size)
{
	uint32_t start = 0;

	memcpy(&start, bytes, MIN(size, sizeof(start)));
	return &cache->slots[start * 0x9e3779b1U >> (32 - SLOT_BITS)];
}

static bool is_direct_branch(const struct instruction *instruction)
{
	return instruction->transfer == TRANSFER_JUMP || instruction->transfer == TRANSFER_BRANCH ||
	       instruction->transfer == TRANSFER_CALL;
}

/* The target of any other instruction may be relative or absolute. */
static bool can_move(const struct instruction *instruction)
{
	return is_direct_branch(instruction) ||
	       (!instruction->target && instruction->operation != OPERATION_CONSTANT);
}

static bool holds(const struct slot *slot, const uint8_t *bytes, size_t size, uint64_t address)
{
	const struct instruction *known = &slot->instruction;

	return known->length && known->length <= size &&
	       memcmp(slot->bytes, bytes, known->length) == 0 &&
	       (known->address == address || can_move(known));
}

void decode_cache_get(struct decode_cache *cache, const uint8_t *bytes, size_t size,
		      uint64_t address, struct instruction *instruction)
{
	struct slot *slot = slot_of(cache, bytes, size);

	if (holds(slot, bytes, size, address)) {
		*instruction = slot->instruction;
		if (is_direct_branch(instruction))
			instruction->target += address - instruction->address;
		instruction->address = address;
		return;
	}
	cache->architecture->decode(bytes, size, address, instruction);
	/* An invalid one depends on the bytes after it. arm64's are quick, and depend on alignment.
	 */
	if (instruction->transfer == TRANSFER_INVALID || cache->architecture == &architecture_arm64)
		return;
	slot->instruction = *instruction;
	memcpy(slot->bytes, bytes, instruction->length);
}
