/* --split argN:sql: reads a statement, and makes its folded text the key. */
#pragma once

#include "bpf/base/state.h"
#include "bpf/sql_fold.h"

enum {
	STATEMENT_SIZE = 3072 /* with the rest, it fits a 4 KiB allocation */
};

/* For each thread, since a uprobe's program can be preempted. */
struct statement {
	struct sql_folder folder;
	char text[STATEMENT_SIZE];
};

_Static_assert(sizeof(((struct sql_folder *)0)->text) == KEY_TEXT_SIZE, "it becomes a key");

MAP(statements, BPF_MAP_TYPE_TASK_STORAGE, int, struct statement, 0, BPF_F_NO_PREALLOC);

/* Returns nonzero when no more is wanted. */
GLOBAL fold_byte(struct statement *statement, __u64 index)
{
	if (!statement || !settings.split_sql || !BELOW(index, STATEMENT_SIZE))
		return 1;
	sql_fold(&statement->folder, statement->text[index]);
	return statement->folder.is_cut;
}

LOOP_BODY(fold_next, __u64 index, struct statement **statement)
{
	return fold_byte(*statement, (__u32)index);
}

/* `length` is negative for a C string. */
static __always_inline bool read_statement(struct key_value *key, __u64 address, __s64 length)
{
	struct statement *statement = create_storage(&statements, bpf_get_current_task_btf());
	__u64 size = length;

	if (!statement)
		return false;
	if (!BELOW(size, STATEMENT_SIZE - 1))
		size = STATEMENT_SIZE - 1;
	if (length < 0)
		length = bpf_probe_read_user_str(statement->text, STATEMENT_SIZE, (void *)address) -
			 1;
	else if (size && bpf_probe_read_user(statement->text, size, (void *)address))
		return false;
	if (length < 0)
		return false;
	__builtin_memset(&statement->folder, 0, __builtin_offsetof(struct sql_folder, text));
	LOOP(length < (__s64)size ? length : (__s64)size, fold_next,
	     &(struct statement *){statement});
	key->form = statement->folder.is_cut || length >= STATEMENT_SIZE - 1 ? KEY_STRING_START
									     : KEY_STRING;
	bpf_probe_read_kernel_str(key->text, sizeof(key->text), sql_folded(&statement->folder));
	return true;
}
