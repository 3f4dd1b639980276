/* Where a call or a jump to another function leads. */
#pragma once

#include "probes/code_file.h"

enum callee_kind {
	CALLEE_UNKNOWN,	 /* through a pointer */
	CALLEE_LOCAL,	 /* `address`, in the same file */
	CALLEE_IMPORTED, /* `symbol`, which the loader looks up */
	CALLEE_IFUNC,	 /* chosen by the loader among this file's functions */
};

struct callee {
	enum callee_kind kind;
	uint64_t address;
	const char *symbol; /* NULL if it has no name */
};

/* These follow PLT stubs and GOT slots to the function behind them. */
struct callee callee_of(struct code_file *file, const struct instruction *instruction);
struct callee callee_at(struct code_file *file, uint64_t address);
struct callee callee_in_slot(struct code_file *file, uint64_t slot);

/* Of the call whose last byte is at `address`. False if there is none. */
bool callee_of_call_ending(struct code_file *file, uint64_t address, struct callee *callee);

/* Whether `slot` is in the GOT and names a function of this file, which it then gives. */
bool callee_in_own_slot(struct code_file *file, uint64_t slot, struct callee *callee);

bool callee_is_stub(const struct code_file *file, uint64_t address);

enum {
	BINDINGS_LIMIT = 16
};

struct bindings {
	size_t count;
	struct binding {
		struct code_file *file;
		struct callee callee;
	} all[BINDINGS_LIMIT];
};

/*
 * What the callee may turn out to be; at least one. An import gives every definition in the
 * process, since LD_PRELOAD and dlopen's scopes hide which one the loader takes. It stays an
 * import if there is none, and is unknown if there are too many.
 */
void callee_bind(struct code_file *file, const struct plan_options *options, struct callee callee,
		 struct bindings *bindings);
