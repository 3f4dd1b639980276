/*
 * The files that the targets map, the regions in them, and the sites that those need. Others may
 * read these types. Only this folder changes them.
 */
#pragma once

#include "base/lookup.h"
#include "binaries/region.h"
#include "costs/calibrate.h"
#include "probes/extent.h"
#include "request/request.h"
#include "target/file_watch.h"
#include "target/mappings.h"

#define NO_SITE UINT32_MAX

struct known_site {
	struct file *file; /* NULL if its number is spare */
	uint32_t region;   /* an index */
	struct site site;
	const char *why;
	uint32_t cost_ns;
	/* Of a return site. */
	uint64_t awaited; /* the calls that it had seen when it was last reported idle */
	bool is_idle;	  /* it is detached until a call needs it */
};

/* The sites for one file's regions. */
struct file_plan {
	struct file *file;
	struct site_list sites;
	struct site_list foreign_sites; /* return sites in the other files of its set */
	bool asks_for_return_sites;
};

struct region_range {
	struct extent_range code;
	uint32_t region; /* an index */
};

/* A function that is no region, and whose entries are counted. See probes/rivals.h. */
struct hidden_rival {
	uint64_t address;
	uint32_t region; /* an index */
};

/* See frame_cache.h. */
struct frame_cache {
	ARRAY(struct known_frame *) all;
	struct lookup by_address;
	size_t gap_count;
	uint64_t region_changes; /* as of which it is true */
};

struct file {
	struct file_id id;
	uint64_t serial; /* unlike the ID, it never goes to another file */
	char *path;
	struct elf_file *elf; /* NULL if it cannot be read, and then `problem` says why */
	struct code_file *code;
	char *problem;
	struct file_watch watch;
	ARRAY(bool) applies; /* for each -r: whether it looks in this file */
	struct region_matches matches;
	ARRAY(uint32_t) regions;		  /* one for each match */
	ARRAY(struct region_range) region_ranges; /* for stacks; one inside another comes first */
	bool has_tail_jumps;			  /* in its regions */
	ARRAY(struct hidden_rival) rivals;
	size_t matches_with_rivals; /* the first so many have had theirs found */
	struct frame_cache frames;
	uint32_t return_group; /* 1 + the region that owns all learned return sites, or 0 */
	bool is_searched, is_searched_thoroughly;
	bool has_untraced_users;
	struct file_plan system_wide; /* probed in every process, if its `file` is set */
	uint64_t system_wide_ns;      /* since when */
	uint64_t used_ns;
	bool is_retired; /* it was rewritten in place, so nothing here is true any more */
	bool is_pinned;	 /* system-wide before any process ran it, and kept while it is on disk */
	bool is_plugin;	 /* a process has loaded or unloaded it since its start */
	bool is_evicted; /* within binaries_evict */
};

/* The files that a process maps, and what follows from them. */
struct file_set {
	ARRAY(struct file *) files; /* the executable first */
	unsigned traits;
	bool allows_uretprobes; /* see process_is_safe_for_uretprobes */
	ARRAY(struct file_plan) plans;
	uint64_t used_ns;
};

/* How far one -r has come. */
struct spec_state {
	bool has_begin, has_end, has_file;
	bool needs_debug_file;
	bool may_be_loaded; /* FILE is a name, or a path that the tool or a target has */
	char *real_path;    /* optional: FILE, as the tool sees it */
};

struct binaries {
	const struct request *request;
	enum uretprobe_policy uretprobes; /* the most that any process may get */
	struct kernel *kernel;
	struct probe_costs costs;
	bool avoids_calls; /* see code_file_avoid_calls */
	bool markers_trap; /* light ones, since a target may not read the time-stamp counter */
	struct spec_state *specs;
	ARRAY(struct file *) files;
	ARRAY(struct file_set *) file_sets;
	struct region_table regions;
	ARRAY(struct known_site) sites;
	ARRAY(uint32_t) spare_regions, spare_sites;
	bool lacked_fds;  /* some file has been left out for that */
	bool has_retired; /* a file that may be probed, since binaries_retire_rewritten */
	struct lookup file_index, region_index, site_index;
	uint64_t site_changes, region_changes, files_read;
	uint64_t past_limit; /* regions left out for lack of room */
};

/* Fails if a region's FILE is there and is of no use. That needs no kernel yet. */
int binaries_open(struct binaries *binaries, const struct request *request,
		  enum uretprobe_policy uretprobes, struct error *error);
void binaries_start(struct binaries *binaries, struct kernel *kernel,
		    const struct probe_costs *costs);
void binaries_close(struct binaries *binaries);

/*
 * Reads and plans the files that are new. Unless `forced`, gives NULL while the loader is still
 * mapping the process's libraries. A process that had no uretprobes gets none: a call that began
 * under exit probes can end by no other.
 */
int binaries_find_file_set(struct binaries *binaries, const struct mappings *mappings, bool forced,
			   const struct file_set *before, struct file_set **found);

/* The set of only the file at `path`, which no process need run; NULL if it cannot be mapped. */
int binaries_find_lone_file(struct binaries *binaries, const char *path, struct file_set **found);

/*
 * The request has gained regions after its first `known`. Finds them in the files that are known,
 * and with `plans` gives them sites.
 */
int binaries_take_regions(struct binaries *binaries, size_t known, bool plans);

/* Plans light markers anew, so that each traps. */
int binaries_make_markers_trap(struct binaries *binaries);

/* What has become of a region. */
int binaries_reject_site(struct binaries *binaries, uint32_t site, int code);
void binaries_note_entered(struct binaries *binaries, size_t region);
void binaries_note_copy(struct binaries *binaries, uint32_t region);

/* A process has gone from one set to another without an exec. */
void binaries_note_plugins(const struct file_set *before, const struct file_set *after);

/* System-wide probes. */

/* Plans them for processes like `file_set`. With `pins`, they stay while nothing runs the file. */
int binaries_make_system_wide(struct binaries *binaries, const struct file_set *file_set,
			      struct file *file, bool pins);

/* They count from now on. A process that began while they were going in may have missed some. */
void binaries_note_attached(struct file *file);

/* A process that is no target runs the file, so it is probed in each target by itself. */
void binaries_note_untraced_user(struct file *file);

/* Files that are rewritten, or no longer used. */

/* Until the release, whoever opens the file for writing waits. False if that cannot be had. */
bool binaries_guard(struct file *file);
void binaries_release_writers(struct binaries *binaries, bool only_retired);

/*
 * Returns whether any file that may be probed has been retired. Its probes must then be detached,
 * and the next process that maps it has it read anew.
 */
bool binaries_retire_rewritten(struct binaries *binaries, bool may_have_writer);

/* `file_set` may be NULL. */
void binaries_mark_used(struct file_set *file_set, uint64_t now_ns);

/* Ends the system-wide probes of files that no process runs. Returns whether there were any. */
bool binaries_end_stale_system_wide(struct binaries *binaries, uint64_t now_ns);

/*
 * Frees stale files and sets; mark those in use at `now_ns` first. A file with regions goes only
 * when all its `rows_are_taken`, and never while it is probed system-wide.
 */
int binaries_evict(struct binaries *binaries, uint64_t now_ns, bool rows_are_taken);

/* Return sites. */

/* The site for a region's calls that return to an ELF address of `file`; or leaves it NO_SITE. */
int binaries_plan_return_site(struct binaries *binaries, uint32_t region, struct file *file,
			      uint64_t address, uint32_t *site);

/* Adds a return site in its region's own file to every plan of that file. */
int binaries_add_return_site(struct binaries *binaries, uint32_t site);

/* Tells the BPF programs that calls which return to `key` have this site, or NO_SITE. */
int binaries_answer_return(const struct binaries *binaries, struct return_key key, uint32_t site);

/* Whether no call awaits the site, and none has since the last time that this was asked. */
bool binaries_site_is_unused(struct binaries *binaries, uint32_t site);
void binaries_set_site_idle(struct binaries *binaries, uint32_t site, bool is_idle);

/* Questions. */

static inline const struct region *region_of_site(const struct binaries *binaries,
						  const struct known_site *known)
{
	return &binaries->regions.all.items[known->region];
}

/* For a return site in its region's own file. */
static inline struct return_key return_key_of(const struct binaries *binaries,
					      const struct known_site *known)
{
	return (struct return_key){known->site.address - known->site.returned.distance,
				   region_of_site(binaries, known)->return_group, 0};
}

static inline bool is_system_wide(const struct file *file)
{
	return file->system_wide.file;
}

static inline const struct file *executable_of(const struct file_set *file_set)
{
	return file_set->files.items[0];
}

static inline size_t binaries_regions_in_use(const struct binaries *binaries)
{
	return binaries->regions.all.count - binaries->spare_regions.count;
}

static inline bool spec_is_matched(const struct spec_state *state)
{
	return state->has_begin && state->has_end;
}

bool file_set_has_file(const struct file_set *file_set, const struct file *file);
bool file_set_is_retired(const struct file_set *file_set);

/* Whether it has sites that are probed in each process by itself. */
bool file_set_has_own_sites(const struct file_set *file_set);
