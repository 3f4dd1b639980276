#include "base/near.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	LONGEST = sizeof(((struct near_name *)0)->text) - 1
};

/* Edits from `wanted` to `candidate`, ignoring case; UINT_MAX if too far to suggest. */
static unsigned distance_to(const char *wanted, const char *candidate)
{
	size_t from = strnlen(wanted, LONGEST + 1), to = strnlen(candidate, LONGEST + 1);
	unsigned tolerance = from / 4 + 1, row[LONGEST + 1], to_prefix = UINT_MAX;

	if (from > LONGEST || to > LONGEST)
		return UINT_MAX;
	for (size_t i = 0; i <= from; i++)
		row[i] = i;
	for (size_t j = 1; j <= to; j++) {
		unsigned diagonal = row[0]++, least = row[0];

		for (size_t i = 1; i <= from; i++) {
			unsigned changed = diagonal + (tolower((unsigned char)wanted[i - 1]) !=
						       tolower((unsigned char)candidate[j - 1]));

			diagonal = row[i];
			row[i] = MIN(changed, MIN(row[i], row[i - 1]) + 1);
			least = MIN(least, row[i]);
		}
		to_prefix = MIN(to_prefix, row[from]);
		if (least > tolerance)
			break;
		if (j == to && row[from] <= tolerance)
			return row[from];
	}
	/* A longer name that starts nearly right ranks after every whole match. */
	return to_prefix < tolerance ? tolerance + to_prefix * LONGEST + to : UINT_MAX;
}

void near_offer(struct near_names *near, const char *candidate)
{
	unsigned distance = distance_to(near->wanted, candidate);
	size_t rank = 0;

	if (distance == UINT_MAX)
		return;
	for (; rank < near->count && near->best[rank].distance <= distance; rank++)
		if (strcmp(near->best[rank].text, candidate) == 0)
			return;
	if (rank == NEAR_LIMIT)
		return;
	near->count = MIN(near->count + 1, NEAR_LIMIT);
	memmove(&near->best[rank + 1], &near->best[rank],
		(near->count - 1 - rank) * sizeof(near->best[0]));
	snprintf(near->best[rank].text, sizeof(near->best[rank].text), "%s", candidate);
	near->best[rank].distance = distance;
}

const char *near_advice(const struct near_names *near, char *buffer, size_t size)
{
	size_t used = 0;

	buffer[0] = '\0';
	for (size_t i = 0; i < near->count && used < size; i++)
		used += snprintf(buffer + used, size - used, "%s%s",
				 i ? ", " : "\n  did you mean: ", near->best[i].text);
	return buffer;
}
