#include "output/words.h"

#include "output/text.h"

const char *const unit_words[] = {
	[UNIT_COUNT] = "count",
	[UNIT_NS] = "ns",
	[UNIT_BYTES] = "bytes",
	nullptr,
};

const char *const meaning_words[] = {
	[MEANING_OTHER] = "other",
	[MEANING_CYCLES] = "cycles",
	[MEANING_INSTRUCTIONS] = "instructions",
	[MEANING_ACCESSES] = "accesses",
	[MEANING_MISSES] = "misses",
	nullptr,
};

const char *const key_kind_words[] = {
	[KEY_NONE] = "none",
	[KEY_VALUE] = "value",
	[KEY_TRUNCATED] = "cut",
	[KEY_UNREADABLE] = "unreadable",
	[KEY_OTHER] = "other",
	[KEY_UNOBSERVED] = "unobserved",
	nullptr,
};

const struct percentile percentiles[] = {
	{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}, {},
};

const char *key_word(const struct key *key)
{
	if (key->kind == KEY_UNREADABLE)
		return "(unreadable)";
	if (key->kind == KEY_UNOBSERVED)
		return "(not observed)";
	if (key->kind == KEY_OTHER)
		return "(other)";
	return key->kind == KEY_NONE ? nullptr : key->text ?: "";
}

char *task_words(const struct task_info *task, enum grouping by)
{
	const char *comm = task->comm ?: "?";

	if (task->tid)
		return text_format("%s %d/%d", comm, task->pid, task->tid);
	if (task->pid)
		return text_format("%s %d", comm, task->pid);
	return text_format("%s", by == BY_CGROUP ? task->cgroup ?: "(unknown cgroup)" : task->comm ?: "all");
}

const char *task_noun(enum grouping by, size_t count)
{
	static const char *const nouns[][2] = {
		[BY_PROCESS] = {"process", "processes"}, [BY_THREAD] = {"thread", "threads"},
		[BY_REGION] = {"process", "processes"},	 [BY_CGROUP] = {"cgroup", "cgroups"},
		[BY_COMM] = {"program", "programs"},
	};

	return nouns[by][count != 1];
}
