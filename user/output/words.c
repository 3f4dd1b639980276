#include "output/words.h"

#include "model/snapshot.h"

const char *const unit_words[] = {
	[UNIT_COUNT] = "count",
	[UNIT_NS] = "ns",
	[UNIT_BYTES] = "bytes",
	NULL,
};

const char *const meaning_words[] = {
	[MEANING_OTHER] = "other",
	[MEANING_CYCLES] = "cycles",
	[MEANING_INSTRUCTIONS] = "instructions",
	[MEANING_ACCESSES] = "accesses",
	[MEANING_MISSES] = "misses",
	NULL,
};

const char *const key_kind_words[] = {
	[KEY_NONE] = "none",   [KEY_VALUE] = "value",
	[KEY_CUT] = "cut",     [KEY_UNREADABLE] = "unreadable",
	[KEY_OTHER] = "other", NULL,
};

const struct percentile percentiles[] = {
	{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}, {0},
};

const char *key_word(const struct key *key)
{
	if (key->kind == KEY_UNREADABLE)
		return "(unreadable)";
	if (key->kind == KEY_OTHER)
		return "(other)";
	return key->kind == KEY_NONE ? NULL : key->text ?: "";
}
