#include "symbols/wrappers.h"

#include "symbols/forwarding.h"

#include <stdio.h>
#include <string.h>

static int compare_rows(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return strcmp(a->row, b->row) ?: COMPARE(a->address, b->address);
}

static int rename_with_version(struct body *body)
{
	char *row;

	if (asprintf(&row, "%s@%s", body->row, body->symbol.version) < 0)
		return -ENOMEM;
	free(body->row);
	body->row = row;
	return 0;
}

/* Works on the bodies of one row. One that is dropped is left without a row. */
static int separate(struct elf_file *file, struct body *first, struct body *end)
{
	bool has_ifunc = false, has_written_go = false;
	struct lookup variants = {};
	int status = 0;

	for (struct body *body = first; !status && body < end; body++) {
		has_ifunc |= body->symbol.is_ifunc && !body->symbol.is_old_version;
		has_written_go |= body->symbol.is_go && !body->symbol.is_go_wrapper;
		status = lookup_set(&variants, &body->address, sizeof(uint64_t),
				    symbol_variant(body->symbol.name));
	}
	for (struct body *body = first; !status && body < end; body++) {
		int variant = symbol_variant(body->symbol.name);

		if ((body->symbol.is_go_wrapper && has_written_go) ||
		    (variant &&
		     forwards_to_any(file, body->symbol.range, &variants, variant + 1))) {
			free(body->row);
			body->row = nullptr;
		} else if (body->symbol.is_old_version &&
			   (has_ifunc || forwards_to_any(file, body->symbol.range, &variants, 0))) {
			status = rename_with_version(body);
		}
	}
	lookup_free(&variants);
	return status;
}

int wrappers_separate(struct elf_file *file, struct bodies *bodies)
{
	struct body *all = bodies->all.items;
	size_t kept = 0;
	int status = 0;

	ARRAY_SORT(&bodies->all, compare_rows);
	for (size_t first = 0, end; !status && first < bodies->all.count; first = end) {
		end = first + 1;
		while (end < bodies->all.count && strcmp(all[end].row, all[first].row) == 0)
			end++;
		if (end - first > 1)
			status = separate(file, all + first, all + end);
	}
	ARRAY_EACH(body, &bodies->all)
		if (body->row)
			all[kept++] = *body;
	bodies->all.count = kept;
	ARRAY_SORT(&bodies->all, compare_rows);
	return status;
}
