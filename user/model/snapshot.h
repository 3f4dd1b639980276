/*
 * A result: what was counted in one run or interval. Plain data that owns all of its memory.
 * Every string may come from the target and hold any bytes. Optional strings may be NULL.
 */
#pragma once

#include "base/array.h"
#include "base/optional.h"
#include "model/histogram.h"
#include "model/profile.h"

#include <stdint.h>
#include <sys/types.h>

#define COUNT_UNKNOWN UINT64_MAX

enum {
	SNAPSHOT_EVENT_LIMIT = 1024 /* for saved results, alone or merged */
};

/* One event's figure. An array of them has an item for each of the snapshot's events. */
struct count {
	uint64_t value; /* or COUNT_UNKNOWN */
	/* 1 if exact. Less where `value` is an estimate, scaled up from this share of the time. */
	double share;
	/*
	 * Half of its 95% interval, in the event's unit, is the hypotenuse of these two. Noise, as
	 * of sampling, is independent from row to row. Bias, as of the probes' cost, is not.
	 */
	float noise, bias;
	float unkeyed; /* the part of `bias` for long waits that may be this key's, or another's */
	bool at_least; /* an unknown part is missing from it */
};

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES
};

/* What an event counts, however it was spelt. Derived columns such as IPC depend on this. */
enum meaning {
	MEANING_OTHER,
	MEANING_CYCLES,
	MEANING_INSTRUCTIONS,
	MEANING_ACCESSES, /* of `resource` */
	MEANING_MISSES,	  /* of `resource` */
};

struct event_info {
	char *name; /* as it was asked for; the first event is always wall-time */
	enum unit unit;
	enum meaning meaning;
	char *resource; /* optional: "L1D", "L2", "branch"; pairs misses with their accesses */
	char *counted;	/* optional: what the CPU really counted */
	char *reason;	/* why it is unavailable; NULL if it is available */
	bool asked;	/* named by the user, not just a member of the default set */
};

enum grouping {
	BY_PROCESS,
	BY_THREAD,
	BY_REGION,
	BY_CGROUP,
	BY_COMM
};

extern const char *const grouping_words[]; /* as --by spells them; ends with NULL */

/* A row's aggregation key: its thread, process or cgroup. Fields that --by merges are 0 or NULL. */
struct task_info {
	pid_t pid, tid;
	uint64_t started_ns; /* since boot; tells apart two processes with one PID */
	char *comm;
	char *cgroup; /* optional: its cgroup v2 path */
};

struct process_row {
	struct task_info task;
	uint64_t elapsed_ns;	/* how long it was watched; its wall-time sums over its threads */
	uint64_t subtracted_ns; /* the probes' cost, already taken out of the times */
	struct count *total, *outside;
	uint64_t resident_bytes; /* at the end; 0 once it has ended */
	int64_t resident_growth_bytes;
};

/* False for a kernel thread, and for a process that began and ended within the snapshot. */
static inline bool process_has_resident(const struct process_row *row)
{
	return row->resident_bytes || row->resident_growth_bytes;
}

enum key_kind {
	KEY_NONE,	/* no --split */
	KEY_VALUE,	/* `text` is the number in decimal, or the string */
	KEY_TRUNCATED,	/* `text` is the start of a longer string */
	KEY_UNREADABLE, /* the argument or the string could not be read */
	KEY_OTHER,	/* every value past the limit on keys */
	KEY_UNOBSERVED, /* stacks saw it, in a call that no probe saw begin */
};

struct key {
	enum key_kind kind;
	char *text;
};

struct region_caller {
	char *name; /* the enclosing region; NULL for calls outside any */
	uint64_t calls;
};

/* The best figures of a row whose calls were not all observed. */
struct best_figures {
	struct count calls;	    /* unknown if the region has no probes */
	struct count *total, *self; /* NULL if the observed figures are the best */
	/*
	 * Optional: the observed latencies, each weighted by the calls that it stands for, and the
	 * long waits of calls that were not observed.
	 */
	struct histogram latency;
};

/* A wait of at least this long is never missed, whether its call is observed or not. */
constexpr uint64_t LONG_WAIT_NS = 10'000'000;

struct region_row {
	struct task_info task;
	char *name, *file;
	char *build_id; /* optional, in hex */
	bool is_marker; /* -r names it as marker:NAME */
	char *prefix;	/* optional: "jit:" or "py:", which -r needs before its name */
	struct key key;
	uint64_t calls, completed, abandoned, open;
	uint64_t untimed;	 /* calls whose end could not be seen */
	uint64_t unmatched_ends; /* of a pair; an unmatched begin is `abandoned` */
	struct count *total, *self;
	struct best_figures estimated;
	uint64_t long_waits, longest_wait_ns; /* as stacks have shown them */
	uint64_t outlasted;	  /* calls that were still running when a window ended */
	double latency_error_ns;  /* what the probes leave uncertain in each latency */
	struct count *unfinished; /* optional: the part of `total` that open calls had used */
	uint64_t subtracted_ns;	  /* the probes' cost, already taken out of total's times */
	struct histogram latency;
	ARRAY(struct region_caller) callers;
};

struct long_wait {
	uint64_t began_unix_ns, ns; /* 0 if there is none */
	char *cause;		    /* an event of `-e waits` */
	ARRAY(char *) stack;	    /* functions, from the innermost */
};

struct slow_call {
	struct task_info task; /* with its tid */
	struct key key;
	uint64_t began_unix_ns;
	struct count *counts;
	struct long_wait wait; /* its longest */
	bool is_only_a_wait;   /* the call was not observed, so its counts are the wait's */
};

/* What --slowest keeps of a region, over all of its processes and keys. */
struct slow_region {
	char *name, *file;
	ARRAY(struct slow_call) calls; /* slowest first */
	uint64_t ranked; /* after merging, slower calls than those past this rank may be missing */
	/* Sums over the slowest 1% of calls, and over the calls around the median. */
	uint64_t tail_calls, typical_calls;
	struct count *tail, *typical;
};

/* A region that matched and was not measured, or not wholly. */
struct remark {
	char *name, *file, *reason;
	bool refused; /* else it was measured, and `reason` says which calls are missing */
	bool extra;   /* none are missing, and `reason` says which others are counted too */
};

struct loss {
	char *reason;
	uint64_t count;
};

struct overhead {
	double budget;	  /* a share of `base_ns`; 0 is off */
	uint64_t base_ns; /* the target's CPU time, or the elapsed time if that is more */
	uint64_t probes_ns, hooks_ns, tool_ns;
};

/* In a note that names unavailable events: between their reason and a command. */
#define SIMULATE_ADVICE ". To simulate: "
#define AUTO_FOUND_NOTHING "-r auto found no function with enough CPU time, waits or faults."
#define COLLECTED_HEAP                                                                             \
	"With a garbage collector, resident-growth ranks the code that allocates, not the code that leaks: a new page goes to whichever allocation comes next. Only the total shows a leak. The runtime's heap profiler can tell what is kept."

struct snapshot {
	char *host, *kernel;
	ARRAY(char *) command; /* the launched command's words, if any */
	char *target;	       /* optional: the options that chose running targets, for a shell */
	char *killed_by;       /* optional: the signal that ended the command, as "SIGSEGV" */
	char *simulated;       /* only if the figures are simulated: the caches, as --caches */
	uint64_t started_unix_ns, elapsed_ns;
	uint32_t interval; /* counts from 1 with -I; 0 for a whole run */
	enum grouping by;
	ARRAY(struct event_info) events;
	ARRAY(struct process_row) processes;
	ARRAY(struct region_row) regions; /* only those that were hit */
	uint64_t regions_probed;	  /* distinct name and file, hit or not */
	ARRAY(struct slow_region) slowest;
	ARRAY(struct remark) remarks;
	ARRAY(char *) notes; /* whole sentences for the reader */
	ARRAY(struct loss) lost;
	struct overhead overhead;
	struct profile profile;
};

/* An array with an exact 0 for each event; NULL without memory. */
struct count *snapshot_new_counts(const struct snapshot *snapshot);

/* Finds an event by the name that it was asked for by. */
bool snapshot_find_event(const struct snapshot *snapshot, const char *name, size_t *index);

/* Adds to the loss with this reason. A count of 0 adds nothing. */
int snapshot_add_loss(struct snapshot *snapshot, const char *reason, uint64_t count);
int snapshot_add_note(struct snapshot *snapshot, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Sets `killed_by`. */
int snapshot_set_signal(struct snapshot *snapshot, int signal);

/* Adds to the caller with this name, which is copied. Keeps the callers sorted by name. */
int region_row_add_caller(struct region_row *row, const char *name, uint64_t calls);

/*
 * Merges rows into those that `by` asks for, in linear time. Rows with the same task, name, file
 * and key always merge. BY_REGION leaves a single process row.
 */
int snapshot_group(struct snapshot *snapshot, enum grouping by);

void slow_call_free(struct slow_call *call);
void snapshot_free(struct snapshot *snapshot);
