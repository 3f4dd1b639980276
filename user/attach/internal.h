/* What attacher.c, regions.c and spared.c share. */
#pragma once

#include "attach/attacher.h"
#include "attach/links.h"
#include "base/lock.h"
#include "base/lookup.h"

struct region_state {
	uint32_t id;
	_Atomic bool has_probes, is_hidden;
	_Atomic enum site_set will_allow; /* from the next attacher_apply on */
	enum site_set allowed;
	bool is_newly_allowed;
	bool is_rejected, is_closed;
	_Atomic bool is_sampled;
};

struct attacher {
	struct kernel *kernel;
	size_t batch_sites;
	bool allows_new_regions;
	pthread_mutex_t turnstile, lock;
	pthread_mutex_t gate_lock; /* for `is_closed` and the gates, and to change `is_rejected` */
	uint64_t changes;	   /* of which regions may be attached */
	struct linker linker;
	size_t rejections_taken;
	ARRAY(struct scope) scopes; /* the system-wide one is first */
	struct lookup scope_index;
	struct link_state history;
	ARRAY(pid_t) lapsed; /* were spared, and lost their probes while they ran */
	_Atomic bool has_failed_spared;
	_Atomic size_t region_count;
	struct region_state regions[REGION_LIMIT];
};

/* A thread that waits does so in the turnstile, so the other cannot take the lock twice in a row.
 */
static inline pthread_mutex_t *take_turn(struct attacher *attacher)
{
	LOCKED(&attacher->turnstile);

	return lock_take(&attacher->lock);
}

#define IN_TURN(attacher)                                                                          \
	[[maybe_unused]] CLEANUP(lock_release) pthread_mutex_t *const turn_ = take_turn(attacher)

static inline struct scope *find_scope(const struct attacher *attacher, pid_t pid)
{
	size_t index;

	return lookup_find(&attacher->scope_index, &pid, sizeof(pid), &index)
		       ? &attacher->scopes.items[index]
		       : nullptr;
}

static inline size_t region_of(const struct attacher *attacher, uint32_t site)
{
	return region_index_of(attacher->linker.probes.items[site].region);
}

/* regions.c: call these in turn. */

int regions_define_probe(struct attacher *attacher, const struct probe *probe);
void regions_set_rejected(struct attacher *attacher, size_t region, bool is_rejected);
