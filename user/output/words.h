/* The names that stored formats give to the model's values. Each list ends with a NULL name. */
#pragma once

extern const char *const unit_words[];
extern const char *const meaning_words[];
extern const char *const key_kind_words[];

/* The latencies that stored formats give, from "min" to "max". */
extern const struct percentile {
	const char *name;
	double share;
} percentiles[];

struct key;

/* What stands for a key: its text, or a word in brackets if it has none. NULL for KEY_NONE. */
const char *key_word(const struct key *key);
