#include "symbols/go_frames.h"

#include "symbols/go_format.h"

#include <string.h>

enum {
	FLAG_TOP_FRAME = 1 << 0,
	FLAG_WRITES_SP = 1 << 1,
	FLAGS_FROM_END = 3,
	WORD = 8,
};

enum role {
	ROLE_PLAIN,
	ROLE_OUTERMOST,
	ROLE_UNDESCRIBED, /* the table does not follow what it does to the stack pointer */
	ROLE_SWITCHING,	  /* the same, and it may move to the thread's own stack */
	ROLE_SCHEDULING,  /* it moves there for good, and the thread may give up its goroutine */
	ROLE_INJECTED,	  /* a signal handler fakes the call to it */
};

/* The functions of which the flags do not tell enough. */
static const struct {
	const char *name;
	enum role role;
} SPECIAL[] = {
	{"runtime.systemstack", ROLE_SWITCHING},
	{"runtime.asmcgocall", ROLE_SWITCHING},
	{"runtime.mcall", ROLE_SCHEDULING},
	{"runtime.morestack", ROLE_SCHEDULING},
	{"gogo", ROLE_OUTERMOST}, /* the scheduler's jump into a goroutine */
	/* It makes its frame on the goroutine's stack look like an ordinary one. */
	{"runtime.cgocallback", ROLE_PLAIN},
	{"runtime.sigtramp", ROLE_PLAIN},
	{"runtime.sigreturn", ROLE_UNDESCRIBED},
	{"runtime.sigreturn__sigaction", ROLE_UNDESCRIBED},
	{"runtime.asyncPreempt", ROLE_INJECTED},
	{"runtime.sigpanic", ROLE_INJECTED},
	{"runtime.sigpanic0", ROLE_INJECTED},
};

static enum role role_of(const struct go_table *table, const struct go_function *function)
{
	const char *name = strings_at(&table->names, function->record.name);
	uint8_t flags = 0;

	for (size_t i = 0; i < LENGTH(SPECIAL); i++)
		if (strcmp(name, SPECIAL[i].name) == 0)
			return SPECIAL[i].role;
	go_copy(table, function->record_at + go_record_size(table) - FLAGS_FROM_END, &flags, 1);
	return flags & FLAG_TOP_FRAME	? ROLE_OUTERMOST
	       : flags & FLAG_WRITES_SP ? ROLE_UNDESCRIBED
					: ROLE_PLAIN;
}

static struct unwind_rule rule_of(enum machine machine, enum role role, uint32_t frame_size)
{
	int32_t size = (int32_t)frame_size;
	struct unwind_rule rule = {.kind = RULE_OFFSET, .offset = size};

	if (role == ROLE_OUTERMOST)
		return (struct unwind_rule){.kind = RULE_OUTERMOST};
	/* On arm64 such a faked call also has a frame that the table does not show. */
	if (frame_size > INT32_MAX - WORD || (role == ROLE_INJECTED && machine == MACHINE_ARM64))
		return (struct unwind_rule){.kind = RULE_UNKNOWN};
	/* Go saves no register for its caller, and no frame beyond its own would need one. */
	rule.kept_at[KEPT_BASE] = SAVED_LOST;
	if (machine == MACHINE_ARM64) {
		rule.base = ARM64_SP;
		rule.return_at = -size;
		rule.link = size ? 0 : ARM64_LINK;
		rule.kept_at[KEPT_FRAME_POINTER] = size ? -size - WORD : SAVED_NOT;
	} else {
		rule.base = X86_64_SP;
		rule.offset += WORD;
		rule.return_at = -WORD;
		rule.kept_at[KEPT_FRAME_POINTER] = size ? -2 * WORD : SAVED_NOT;
		rule.flags = role == ROLE_INJECTED ? RULE_INTERRUPTS : 0;
	}
	return rule;
}

static int add_function(const struct go_table *go, const struct go_function *function,
			enum machine machine, struct unwind_table *table)
{
	struct go_values sizes = go_values_at(go, function->record.stack_values);
	enum role role = function->address == table->entry ? ROLE_OUTERMOST : role_of(go, function);
	bool switches = role == ROLE_SWITCHING || role == ROLE_SCHEDULING;
	int status = 0;

	while (!status && go_next_value(go, &sizes, function->room)) {
		struct unwind_row row = {
			.range = {function->address + sizes.start, sizes.end - sizes.start},
			.is_undescribed = role == ROLE_UNDESCRIBED || role == ROLE_SWITCHING,
			.rule.kind = switches ? RULE_GOROUTINE : RULE_UNKNOWN,
			.rule.flags = role == ROLE_SCHEDULING ? RULE_MAY_LACK_GOROUTINE : 0,
		};

		if (!row.is_undescribed && !switches)
			row.rule = rule_of(machine, role, sizes.value);
		status = unwind_table_add(table, row);
	}
	return status;
}

int go_frames_add(struct elf_file *file, struct unwind_table *table)
{
	struct go_function function;
	struct go_table go;
	int status = 0;

	if (!go_open(file, &go))
		return 0;
	for (uint64_t index = 0; !status && go_next_function(&go, &index, &function) &&
				 elf_is_code(file, function.address + function.room - 1);)
		status = add_function(&go, &function, file->facts.machine, table);
	return status;
}
