/* Each region's gate, and which of its sites may be attached. */
#include "attach/internal.h"

#include "kernel/control.h"

static void update_gate(struct attacher *attacher, size_t index)
{
	const struct region_state *region = &attacher->regions[index];

	kernel_gates(attacher->kernel)[index].closed = region->is_closed || region->is_rejected;
}

void regions_set_rejected(struct attacher *attacher, size_t region, bool is_rejected)
{
	LOCKED(&attacher->gate_lock);

	attacher->regions[region].is_rejected = is_rejected;
	attacher->changes++;
	update_gate(attacher, region);
}

/* An index that is reused stays allowed or not, since the budget goes on governing it. */
int regions_define_probe(struct attacher *attacher, const struct probe *probe)
{
	size_t index = region_index_of(probe->region);
	struct region_state *region = &attacher->regions[index];

	while (attacher->linker.probes.count <= probe->site)
		if (!ARRAY_PUSH(&attacher->linker.probes))
			return -ENOMEM;
	attacher->linker.probes.items[probe->site] = *probe;
	for (size_t added = attacher->region_count; added <= index; added++) {
		attacher->regions[added].will_allow = attacher->regions[added].allowed =
			attacher->allows_new_regions ? SITES_ALL : SITES_NONE;
		attacher->regions[added].is_closed = !attacher->allows_new_regions;
		attacher->region_count++;
	}
	if (region->has_probes && region->id == probe->region)
		return 0;
	region->id = probe->region;
	region->is_hidden = probe->is_hidden;
	region->has_probes = true;
	regions_set_rejected(attacher, index, false);
	return 0;
}

size_t attacher_region_count(const struct attacher *attacher)
{
	return attacher->region_count;
}

bool attacher_has_probes(const struct attacher *attacher, size_t region)
{
	return attacher->regions[region].has_probes;
}

bool attacher_is_hidden(const struct attacher *attacher, size_t region)
{
	return attacher->regions[region].is_hidden;
}

enum site_set attacher_allows(const struct attacher *attacher, size_t region)
{
	return attacher->regions[region].will_allow;
}

void attacher_allow(struct attacher *attacher, size_t region, enum site_set sites)
{
	if (attacher->regions[region].will_allow == SITES_ALL && sites != SITES_ALL)
		kernel_gates(attacher->kernel)[region].epoch++;
	attacher->regions[region].will_allow = sites;
}

void attacher_set_gate(struct attacher *attacher, size_t region, enum probing probing)
{
	LOCKED(&attacher->gate_lock);
	volatile struct gate *gate = &kernel_gates(attacher->kernel)[region];

	if (probing_accepts(probing))
		gate->is_sampled = probing == PROBING_TIME;
	attacher->regions[region].is_sampled = probing != PROBING_EXACT;
	gate->counts = probing == PROBING_COUNT;
	attacher->regions[region].is_closed = !probing_accepts(probing);
	update_gate(attacher, region);
}
