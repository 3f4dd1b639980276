/* One function, pair or marker that a -r has matched in one file. */
#pragma once

#include "binaries/site_list.h"
#include "bpf/shared.h"
#include "probes/plan.h"

struct file;

/* One whose index is spare has no name, file or spec, and is not planned. */
struct region {
	uint32_t id; /* see region_index_of */
	char *name, *key;
	struct file *file;
	const char *path, *build_id; /* the file's; the second is optional */
	size_t spec;		     /* which -r */
	char *refusal; /* optional; with `is_planned`, it holds for only some processes */
	char *missing; /* optional: which calls are not counted */
	char *extra;   /* optional: which other calls are counted too */
	struct site_list return_sites; /* in its own file, of callers that have turned up */
	uint32_t return_group;	       /* see struct return_key */
	struct call_cost cost;
	bool is_planned;
	bool is_on_stacks;     /* a stack tells whether it is running */
	bool is_rejected;      /* by the kernel */
	bool is_copied;	       /* some process has a copy of its code */
	bool has_pointer_jump; /* so a stack may not show it: see struct extent_range */
	bool is_hidden;	       /* another's rival, which is only counted, and is in no result */
	bool is_of_runtime;    /* no ELF file has it, and only stacks show it */
	bool is_unentered;     /* -r auto has chosen it, and no probe has seen a call begin */
	bool has_children, is_go, is_marker;

	/* Only of a runtime's region. See struct stack_hiding. */
	bool may_be_inlined, may_be_interpreted;
	uint8_t interpreted_callers; /* the fewest that a stack has shown it under */
	bool was_on_stack;	     /* in this interval */
	uint64_t last_aggregate;     /* of those stacks, or of earlier ones */
};

struct region_table {
	ARRAY(struct region) all; /* by index */
};

/* NULL if its file has been evicted since, or for an ID that is no region's or a hidden one's. */
static inline const struct region *region_with_id(const struct region_table *table, uint32_t id)
{
	const struct region *region = region_index_of(id) < table->all.count
					      ? &table->all.items[region_index_of(id)]
					      : nullptr;

	return region && region->file && region->id == id && !region->is_hidden ? region : nullptr;
}
