/* What the regions mean in each file and program that the targets run. */
#pragma once

#include "base/lookup.h"
#include "costs/calibrate.h"
#include "engine/engine.h"
#include "probes/plan.h"
#include "target/file_watch.h"
#include "target/mappings.h"

enum {
	SPARE_FDS = 24 /* that files and links leave for reading and for writing the result */
};

#define NO_SITE UINT32_MAX

struct site_list {
	ARRAY(uint32_t) all; /* indexes into the binaries's sites */
};

/* One whose number is spare has no name, file or spec, and is not planned. */
struct region {
	char *name, *key;
	struct file *file;
	size_t spec;
	char *refusal,
		*missing; /* optional; with `is_planned`, the refusal holds for some processes */
	char *extra;	  /* optional: whose calls are counted too */
	struct site_list return_sites; /* in its own file, of callers that have turned up */
	uint32_t return_group;	       /* see struct return_key */
	struct call_cost cost;
	bool is_planned;
	bool is_rejected; /* by the kernel */
	bool is_copied;	  /* some process has a copy of its code */
	bool is_attached;	  /* the budget lets its sites be probed */
	bool has_children, is_go;
};

struct known_site {
	struct file *file; /* NULL if its number is spare */
	uint32_t region;
	struct site site;
	const char *why;
	uint32_t cost_ns;
	/* Of a return site. */
	uint64_t awaited; /* the calls that it had seen when it was last reported idle */
	bool is_idle;	  /* it is out until a call needs it */
};

/* The sites for one file's regions. */
struct file_plan {
	struct file *file;
	struct site_list sites;
	struct site_list foreign_sites; /* return sites in the other files of its file_set */
	bool asks_for_return_sites;
};

struct file {
	struct file_id id;
	char *path;
	struct elf_file *elf; /* NULL if it cannot be read, and then `problem` says why */
	struct code_file *code;
	char *problem;
	struct file_watch watch;
	ARRAY(bool) applies; /* for each -r: whether it looks in this file */
	struct region_matches matches;
	ARRAY(uint32_t) regions; /* one for each match */
	uint32_t return_group;	 /* 1 + the region that owns all learned return sites, or 0 */
	bool is_searched, is_searched_thoroughly;
	bool has_untraced_users;
	struct file_plan system_wide; /* probed in every process, if system_wide.file is set */
	uint64_t system_wide_ns;   /* since when */
	uint64_t used_ns;
	unsigned own_links; /* processes that probe it each for itself, as last counted */
	bool is_retired;    /* it was rewritten in place, so nothing here holds any more */
	bool is_pinned;	    /* shared before any process ran it, and kept while it is on disk */
	bool is_plugin;	    /* a process has loaded or unloaded it since its start */
	bool is_evicted;	    /* within binaries_evict */
};

/* The files that a process maps, and what follows from them. */
struct file_set {
	ARRAY(struct file *) files; /* the executable first */
	unsigned traits;
	bool is_inert; /* see process_is_safe_for_uretprobes */
	ARRAY(struct file_plan) plans;
	uint64_t used_ns;
};

/* How far one -r has come. */
struct spec_state {
	bool has_begin, has_end, has_file;
	bool needs_debug_file;
	bool is_ahead;	    /* FILE was read before any target ran it */
	bool may_be_loaded; /* FILE is a name, or a path that the tool or a target has */
	char *real_path;    /* optional: FILE, as the tool sees it */
};

struct binaries {
	const struct request *request;
	struct kernel *kernel;
	struct probe_costs costs;
	enum uretprobe_policy uretprobes; /* the most that any process may get */
	bool avoids_calls;		  /* see code_file_avoid_calls */
	bool admits_at_once;
	bool markers_trap; /* light ones, since a target may not read the time-stamp counter */
	struct spec_state *specs;
	ARRAY(struct file *) files;
	ARRAY(struct file_set *) file_sets;
	ARRAY(struct region) regions;
	ARRAY(struct known_site) sites;
	ARRAY(uint32_t) spare_regions, spare_sites;
	bool is_short_of_fds; /* some file or probe has been left out for that */
	bool has_attached;
	bool has_writer, has_retired; /* since placement_drop_retired */
	struct lookup file_index, region_index, site_index;
	uint64_t site_changes;
	uint64_t past_limit; /* regions left out for lack of room */
};

/* Fails if a region's FILE is there and is of no use. Fill in the fields above `specs` first. */
int binaries_open(struct binaries *binaries, struct error *error);
void binaries_close(struct binaries *binaries);

/*
 * Unless `forced`, gives NULL while the loader is still mapping the process's libraries. A process
 * that was not inert stays so: a call that began under exit probes can end by no other.
 */
int binaries_find_file_set(struct binaries *binaries, const struct mappings *mappings, bool forced,
		       bool may_be_inert, struct file_set **found);

/* The file_set of the file at `path` alone, which no process need run; NULL if it cannot be mapped. */
int binaries_find_lone_file_set(struct binaries *binaries, const char *path, struct file_set **file_set);

/* Plans the file's regions for processes like `file_set`, replacing what `file_plan` held. */
int binaries_plan_file(struct binaries *binaries, const struct file_set *file_set, struct file *file,
		    struct file_plan *file_plan);
void file_plan_free(struct file_plan *file_plan);

/* The site for a region's calls that return to an ELF address of `file`; or leaves it NO_SITE. */
int binaries_plan_return_site(struct binaries *binaries, uint32_t region, struct file *file,
			     uint64_t address, uint32_t *site);

/* Adds a return site in its region's own file to every file_plan of that file. */
int binaries_add_return_site(struct binaries *binaries, uint32_t site);

/* Tells the BPF programs that calls which return to `key` have this site, or NO_SITE. */
int binaries_answer_return(const struct binaries *binaries, struct return_key key, uint32_t site);

/* For a return site in its region's own file. */
static inline struct return_key return_key_of(const struct binaries *binaries,
					      const struct known_site *known)
{
	return (struct return_key){known->site.address - known->site.returned.distance,
				   binaries->regions.items[known->region].return_group, 0};
}

/* Equal sites get one number, whichever process they were planned for. */
int binaries_find_site(struct binaries *binaries, struct known_site known, uint32_t *number);

/* Whether a -r looks in this file. */
bool binaries_spec_applies(const struct binaries *binaries, size_t index, const struct file *file);

/* Makes the next process that maps the file read it anew. Its probes must then be taken out. */
void binaries_retire(struct binaries *binaries, struct file *file);

/* `file_set` may be NULL. */
void binaries_mark_used(struct file_set *file_set, uint64_t now_ns);
bool binaries_is_stale(const struct binaries *binaries, const struct file *file, uint64_t now_ns);

/*
 * Frees stale files and file_sets; mark those in use at `now_ns` first. A file with regions goes only
 * when all its `rows_are_taken`, and never while it is shared.
 */
int binaries_evict(struct binaries *binaries, uint64_t now_ns, bool rows_are_taken);

bool file_set_has_file(const struct file_set *file_set, const struct file *file);
bool file_set_is_retired(const struct file_set *file_set);

static inline bool spec_is_matched(const struct spec_state *state)
{
	return state->has_begin && state->has_end;
}
