/* Generated code has no file, so its location is its address and a number for its process. */
#pragma once

#include "bpf/stacks/areas.h"

/* For one stack. Most of its frames are in the same unit. */
struct generated_code {
	__u32 pid; /* as the tool sees it */
	__u32 unit, high_bits;
};

HASH(generated_units, struct generated_key, struct generated_unit, GENERATED_UNIT_LIMIT);

/* The unit of an address in the areas' process. 0 if there is no room for it. */
GLOBAL find_generated_unit(const struct areas *areas, __u32 pid, __u64 address)
{
	struct generated_unit *unit, made = {.pid = pid};
	struct generated_key key = {.high_bits = address >> 32};

	REQUIRE(areas);
	key.memory = areas->age.memory;
	key.program = areas->age.program;
	unit = bpf_map_lookup_elem(&generated_units, &key);
	if (unit)
		return (int)unit->id;
	made.id = __sync_fetch_and_add(&profile_control.generated_ids, 1) % RUNTIME_UNIT_MASK + 1;
	bpf_map_update_elem(&generated_units, &key, &made, BPF_NOEXIST);
	ADD(profile_control.generated_units, 1);
	unit = bpf_map_lookup_elem(&generated_units, &key);
	return unit ? (int)unit->id : 0;
}

static __always_inline struct code_location
generated_location(struct generated_code *last, const struct areas *areas, __u64 address)
{
	if (!last->unit || last->high_bits != address >> 32) {
		last->high_bits = address >> 32;
		last->unit = find_generated_unit(areas, last->pid, address);
	}
	return runtime_location(RUNTIME_JIT, last->unit, address);
}
