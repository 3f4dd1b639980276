#include "kernel/tables.h"

#include "base/cleanup.h"
#include "kernel/internal.h"

enum {
	BATCH = 64,	       /* more than any hash bucket holds */
	BUCKETS_PER_KEY = 256, /* a batch passes so many in the time of one key's system calls */
};

static const struct bpf_map *map_of(const struct kernel *kernel, enum table table)
{
	const struct bpf_map *maps[] = {
		[TABLE_AGGREGATES] = kernel->bpf->maps.aggregates,
		[TABLE_ROWS] = kernel->bpf->maps.rows,
		[TABLE_KEYS] = kernel->bpf->maps.keys,
		[TABLE_SLOW_WALLS] = kernel->bpf->maps.slow_walls,
		[TABLE_SLOW_CALLS] = kernel->bpf->maps.slow_calls,
		[TABLE_BANDS] = kernel->bpf->maps.bands,
	};

	return maps[table];
}

struct scan {
	enum table table;
	volatile struct control *control;
	table_visitor *visit;
	void *context;
};

/* Some tables have their room counted, and an entry that is deleted makes room for another. */
static void make_room(volatile struct control *control, enum table table, const void *key)
{
	if (table == TABLE_ROWS && ((const struct row_key *)key)->copy)
		__atomic_fetch_add(&control->row_copy_room, 1, __ATOMIC_RELAXED);
	if (table == TABLE_BANDS && ((const struct band_key *)key)->copy)
		__atomic_fetch_add(&control->band_copy_room, 1, __ATOMIC_RELAXED);
	if (table == TABLE_KEYS)
		__atomic_fetch_sub(&control->key_count, 1, __ATOMIC_RELAXED);
}

static int visit_entry(void *context, const void *key, const void *value)
{
	const struct scan *scan = context;
	int verdict = scan->visit ? scan->visit(scan->context, key, value) : VISIT_DELETE;

	if (verdict == VISIT_DELETE)
		make_room(scan->control, scan->table, key);
	return verdict;
}

int table_take(struct kernel *kernel, enum table table, const void *key, void *value)
{
	int status = bpf_map_lookup_and_delete_elem(bpf_map__fd(map_of(kernel, table)), key, value);

	if (!status)
		make_room(shared_control(kernel), table, key);
	return status;
}

int table_scan(struct kernel *kernel, enum table table, table_visitor *visit, void *context)
{
	return kernel_scan_map(map_of(kernel, table), visit_entry,
			       &(struct scan){table, shared_control(kernel), visit, context});
}

static int visit_and_delete(const struct bpf_map *map, table_visitor *visit, void *context,
			    const void *key, const void *value)
{
	int verdict = visit ? visit(context, key, value) : VISIT_DELETE;

	if (verdict == VISIT_DELETE)
		bpf_map_delete_elem(bpf_map__fd(map), key);
	return verdict < 0 ? verdict : 0;
}

int kernel_scan_map(const struct bpf_map *map, table_visitor *visit, void *context)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	AUTO_FREE char *keys = malloc(BATCH * key_size), *values = malloc(BATCH * value_size);
	uint32_t cursor = 0;
	int more = 0;

	if (!keys || !values)
		return -ENOMEM;
	while (more != -ENOENT) {
		uint32_t count = BATCH;

		more = bpf_map_lookup_batch(bpf_map__fd(map), &cursor, &cursor, keys, values,
					    &count, nullptr);
		if (more && more != -ENOENT)
			return more;
		for (uint32_t i = 0; i < count; i++) {
			int status = visit_and_delete(map, visit, context, keys + i * key_size,
						      values + i * value_size);

			if (status)
				return status;
		}
	}
	return 0;
}

/* The kernel passes an empty bucket much faster in search of the next key than in a batch. */
int kernel_scan_sparse_map(const struct bpf_map *map, table_visitor *visit, void *context)
{
	size_t key_size = bpf_map__key_size(map),
	       most = bpf_map__max_entries(map) / BUCKETS_PER_KEY;
	AUTO_FREE char *keys = malloc((most + 1) * key_size),
		       *value = malloc(bpf_map__value_size(map));
	size_t count = 0;
	int status = keys && value ? 0 : -ENOMEM;

	for (char *key = keys; !status; key += key_size, count += !status) {
		if (count > most)
			return kernel_scan_map(map, visit, context);
		status = bpf_map_get_next_key(bpf_map__fd(map), count ? key - key_size : nullptr,
					      key);
	}
	status = status == -ENOENT ? 0 : status;
	for (size_t i = 0; !status && i < count; i++)
		if (!bpf_map_lookup_elem(bpf_map__fd(map), keys + i * key_size, value))
			status = visit_and_delete(map, visit, context, keys + i * key_size, value);
	return status;
}
