#include "results/stack_sums.h"

#include "base/cleanup.h"

#include <string.h>

/* Finds the path's index, or gives it the one in `*index`. */
static int index_path(struct lookup *lookup, uint64_t aggregate, struct stack_hiding hiding,
		      const struct path_step *steps, size_t count, size_t *index)
{
	uint64_t head[2] = {aggregate};
	size_t size = sizeof(head) + count * sizeof(*steps);
	AUTO_FREE char *key = malloc(size);

	if (!key)
		return -ENOMEM;
	static_assert(sizeof(hiding) <= sizeof(*head));
	memcpy(&head[1], &hiding, sizeof(hiding));
	memcpy(key, head, sizeof(head));
	if (count)
		memcpy(key + sizeof(head), steps, count * sizeof(*steps));
	return lookup_find(lookup, key, size, index) ? 0 : lookup_set(lookup, key, size, *index);
}

struct stack_path *stack_sums_find(struct stack_sums *sums, uint64_t aggregate,
				   struct stack_hiding hiding, const struct path_step *steps,
				   size_t count)
{
	size_t index = sums->paths.count;
	struct stack_path *path;

	if (index_path(&sums->index, aggregate, hiding, steps, count, &index))
		return nullptr;
	if (index < sums->paths.count)
		return &sums->paths.items[index];
	path = ARRAY_PUSH(&sums->paths);
	if (!path)
		return nullptr;
	path->aggregate = aggregate;
	path->hiding = hiding;
	for (size_t i = 0; i < count; i++)
		if (ARRAY_ADD(&path->steps, steps[i]))
			return nullptr;
	return path;
}

int stack_waits_keep(stack_waits *waits, const struct stack_wait *wait, size_t limit)
{
	struct stack_wait *place = waits->count < limit ? ARRAY_PUSH(waits) : waits->items;
	int status = 0;

	if (!place)
		return limit ? -ENOMEM : 0;
	ARRAY_EACH(kept, waits)
		place = kept->ns < place->ns ? kept : place;
	if (place->ns >= wait->ns)
		return 0;
	ARRAY_FREE(&place->stack);
	*place = *wait;
	place->stack = (typeof(place->stack)){};
	ARRAY_EACH(code, &wait->stack)
		status = status ?: ARRAY_ADD(&place->stack, *code);
	return status;
}

void stack_waits_free(stack_waits *waits)
{
	ARRAY_EACH(wait, waits)
		ARRAY_FREE(&wait->stack);
	ARRAY_FREE(waits);
}

static void free_path(struct stack_path *path)
{
	ARRAY_FREE(&path->steps);
	histogram_free(&path->ended_waits);
	stack_waits_free(&path->longest);
}

int stack_sums_remove(struct stack_sums *sums, const struct lookup *aggregates)
{
	size_t kept = 0;
	int status = 0;

	lookup_free(&sums->index);
	ARRAY_EACH(path, &sums->paths) {
		if (!aggregates || lookup_find(aggregates, &path->aggregate,
					       sizeof(path->aggregate), &(size_t){})) {
			free_path(path);
			continue;
		}
		status = status
				 ?: index_path(&sums->index, path->aggregate, path->hiding,
					       path->steps.items, path->steps.count,
					       &(size_t){kept});
		sums->paths.items[kept++] = *path;
	}
	sums->paths.count = kept;
	return status;
}

void stack_sums_free(struct stack_sums *sums)
{
	ARRAY_EACH(path, &sums->paths)
		free_path(path);
	ARRAY_FREE(&sums->paths);
	lookup_free(&sums->index);
}
