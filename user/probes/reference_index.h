/* Every place in a file that may refer to its code or its markers. Bytes are scanned, so some are
 * false. */
#pragma once

#include "probes/callee.h"

/* Code that reaches another function through a PLT stub or a GOT slot names `via`. */
struct indirection {
	uint64_t via;
	struct callee callee;
};

struct reference_index {
	struct address_map branches; /* target -> an address within a call or a jump to it */
	struct address_map pointers; /* address -> code that computes it, or data that holds it */
	struct address_map exports;
	ARRAY(struct indirection) indirections;
};

/* Builds it on first use. It lives until the file is trimmed. */
int reference_index_of(struct code_file *file, const struct reference_index **index);
void reference_index_free(struct reference_index *index);
