/* Typed growable arrays. A zeroed array is empty. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

#define LENGTH(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses) */                              \
		size_t count, capacity;                                                            \
	}

/* Appends a zeroed item and returns it, or NULL without memory. Earlier items may move. */
#define ARRAY_PUSH(array)                                                                          \
	((typeof((array)->items))array_push(&(array)->items, &(array)->count, &(array)->capacity,  \
					    sizeof(*(array)->items)))

/* Appends a value. Returns 0 or -ENOMEM. */
#define ARRAY_ADD(array, ...)                                                                      \
	({                                                                                         \
		typeof(*(array)->items) value_ = __VA_ARGS__, *slot_ = ARRAY_PUSH(array);          \
		if (slot_)                                                                         \
			*slot_ = value_;                                                           \
		slot_ ? 0 : -ENOMEM;                                                               \
	})

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ARRAY_EACH(item, array)                                                                    \
	for (typeof(*(array)->items) *item = (array)->items;                                       \
	     item && item < (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define ARRAY_SORT(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)  \
			: (void)0)

#define ARRAY_FREE(array)                                                                          \
	(free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *array_push(void *items_address, size_t *count, size_t *capacity, size_t item_size);
