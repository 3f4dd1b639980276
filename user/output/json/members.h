/* Where each member of a JSON result lives in a snapshot. The writer and the reader follow it. */
#pragma once

#include "model/snapshot.h"

enum {
	JSON_SCHEMA = 1
};

/* Beside the counts "total", "total_share" holds the shares that are less than 1. */
#define JSON_SHARE_SUFFIX "_share"

enum member_type {
	MEMBER_U64,
	MEMBER_U32,
	MEMBER_PID,   /* null for 0 */
	MEMBER_SHARE, /* a double that is not negative */
	MEMBER_BOOL,
	MEMBER_TEXT,
	MEMBER_WORD,	       /* an enum */
	MEMBER_COUNTS,	       /* struct count *: an object with a member for each event */
	MEMBER_OBJECT,	       /* a struct */
	MEMBER_LIST,	       /* an ARRAY of structs */
	MEMBER_TEXTS,	       /* an ARRAY of strings */
	MEMBER_KEY,	       /* struct key: "key" and "key_kind", or neither */
	MEMBER_LATENCY,	       /* struct histogram */
	MEMBER_REGION_LATENCY, /* of the region row: observed buckets, weighted percentiles */
	MEMBER_LOSSES,	       /* the snapshot's `lost` */
	MEMBER_ESTIMATE,       /* of the region row; present only if it is sampled */
	MEMBER_WEIGHTS,	       /* the same, where its coverage is unknown and it is a merged row */
	MEMBER_COVERAGE,       /* of the region row; read only if its parts are missing */
	/* These are worked out for scripts, and not read back. */
	MEMBER_AVAILABLE,
	MEMBER_DERIVED,	       /* the ratios of a struct count * */
	MEMBER_REGION_DERIVED, /* the ratios of the region row */
};

enum member_presence {
	MEMBER_ALWAYS,	 /* always written; a reader takes 0 or NULL if it is missing */
	MEMBER_REQUIRED, /* a reader fails without it */
	MEMBER_IF_SET,	 /* left out if it is 0 or NULL */
};

/* A list of members ends with one that has no name. */
struct member {
	const char *name;
	size_t offset;
	enum member_type type;
	enum member_presence presence;
	const struct member *members; /* of an object, or of a list's items */
	size_t item_size;
	const char *const *words;
};

/* The shape of every ARRAY. */
struct any_array {
	char *items;
	size_t count, capacity;
} __attribute__((may_alias));

/*
 * A row's estimate as stored. `reliable` has null for an event whose sample is too small to scale.
 * The rough counts keep that value, since it may become reliable when rows are merged.
 */
struct stored_estimate {
	struct estimate reliable;
	struct count *rough_total, *rough_self; /* every event, if `reliable` leaves one out */
};

/* All but "schema". The events come before anything that holds counts. */
extern const struct member snapshot_members[];
extern const struct member estimate_members[];
