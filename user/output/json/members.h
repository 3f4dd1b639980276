/* Where each member of a JSON result lives in a snapshot. The writer and the reader follow it. */
#pragma once

#include "model/snapshot.h"

enum {
	JSON_SCHEMA = 1
};

/* Beside the counts "total", siblings such as "total_share" hold the rest of each struct count. */
enum count_detail {
	COUNT_SHARE,
	COUNT_NOISE,
	COUNT_BIAS,
	COUNT_UNKEYED,
	COUNT_AT_LEAST,
};

constexpr unsigned COUNT_DETAILS = COUNT_AT_LEAST + 1;

struct member_name {
	char text[32];
};

struct member_name json_sibling_name(const char *name, enum count_detail detail);

enum member_type {
	MEMBER_U64,
	MEMBER_U32,
	MEMBER_PID,   /* null for 0 */
	MEMBER_SHARE, /* a double that is not negative */
	MEMBER_BOOL,
	MEMBER_TEXT,
	MEMBER_WORD,	     /* an enum */
	MEMBER_COUNTS,	     /* struct count *: an object with a member for each event */
	MEMBER_OBJECT,	     /* a struct */
	MEMBER_LIST,	     /* an ARRAY of structs */
	MEMBER_TEXTS,	     /* an ARRAY of strings */
	MEMBER_KEY,	     /* struct key: "key" and "key_kind", or neither */
	MEMBER_LATENCY,	     /* of the region row: observed buckets, weighted percentiles */
	MEMBER_LOSSES,	     /* the snapshot's `lost` */
	MEMBER_GROWTH,	     /* of the process row: signed, and there with its resident memory */
	MEMBER_ESTIMATE,     /* of the region row */
	MEMBER_REGION_ERROR, /* read last, and only where noise and bias are not given */
	/* These are worked out for scripts, and not read back. */
	MEMBER_PROCESS_ERROR,
	MEMBER_COVERAGE,
	MEMBER_COVERAGE_PARTS,
	MEMBER_TOO_SHORT,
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

/* All but "schema". The events come before anything that holds counts. */
extern const struct member snapshot_members[];
