/* What the regions mean in each file and program that the targets run. */
#pragma once

#include "base/lookup.h"
#include "engine/calibrate.h"
#include "engine/engine.h"
#include "probes/plan.h"
#include "target/file_watch.h"
#include "target/mappings.h"

enum {
	SPARE_FDS = 24 /* that files and links leave for reading and for writing the result */
};

#define NO_SITE UINT32_MAX

struct site_list {
	ARRAY(uint32_t) all; /* indexes into the catalog's sites */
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
	bool is_in;	  /* the budget lets its sites be probed */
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
struct layout {
	struct file *file;
	struct site_list sites;
	struct site_list foreign_sites; /* return sites in the other files of its image */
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
	bool has_bystanders;
	struct layout shared; /* probed in every process, if shared.file is set */
	uint64_t shared_ns;   /* since when */
	uint64_t used_ns;
	unsigned own_links; /* processes that probe it each for itself, as last counted */
	bool is_retired;    /* it was rewritten in place, so nothing here holds any more */
	bool is_pinned;	    /* shared before any process ran it, and kept while it is on disk */
	bool is_plugin;	    /* a process has loaded or unloaded it since its start */
	bool is_doomed;	    /* within catalog_evict */
};

/* The files that a process maps, and what follows from them. */
struct image {
	ARRAY(struct file *) files; /* the executable first */
	unsigned traits;
	bool is_inert; /* see process_is_safe_for_uretprobes */
	ARRAY(struct layout) layouts;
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

struct catalog {
	const struct request *request;
	struct kernel *kernel;
	struct probe_costs costs;
	enum uretprobe_policy uretprobes; /* the most that any process may get */
	bool avoids_calls;		  /* see code_file_avoid_calls */
	bool admits_at_once;
	bool markers_trap; /* light ones, since a target may not read the time-stamp counter */
	struct spec_state *specs;
	ARRAY(struct file *) files;
	ARRAY(struct image *) images;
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
int catalog_open(struct catalog *catalog, struct error *error);
void catalog_close(struct catalog *catalog);

/*
 * Unless `forced`, gives NULL while the loader is still mapping the process's libraries. A process
 * that was not inert stays so: a call that began under exit probes can end by no other.
 */
int catalog_find_image(struct catalog *catalog, const struct mappings *mappings, bool forced,
		       bool may_be_inert, struct image **found);

/* The image of the file at `path` alone, which no process need run; NULL if it cannot be mapped. */
int catalog_find_lone_image(struct catalog *catalog, const char *path, struct image **image);

/* Plans the file's regions for processes like `image`, replacing what `layout` held. */
int catalog_lay_out(struct catalog *catalog, const struct image *image, struct file *file,
		    struct layout *layout);
void layout_free(struct layout *layout);

/* The site for a region's calls that return to an ELF address of `file`; or leaves it NO_SITE. */
int catalog_plan_return_site(struct catalog *catalog, uint32_t region, struct file *file,
			     uint64_t address, uint32_t *site);

/* Adds a return site in its region's own file to every layout of that file. */
int catalog_add_return_site(struct catalog *catalog, uint32_t site);

/* Tells the BPF programs that calls which return to `key` have this site, or NO_SITE. */
int catalog_answer_return(const struct catalog *catalog, struct return_key key, uint32_t site);

/* For a return site in its region's own file. */
static inline struct return_key return_key_of(const struct catalog *catalog,
					      const struct known_site *known)
{
	return (struct return_key){known->site.address - known->site.returned.distance,
				   catalog->regions.items[known->region].return_group, 0};
}

/* Equal sites get one number, whichever process they were planned for. */
int catalog_find_site(struct catalog *catalog, struct known_site known, uint32_t *number);

/* Whether a -r looks in this file. */
bool catalog_spec_applies(const struct catalog *catalog, size_t index, const struct file *file);

/* Makes the next process that maps the file read it anew. Its probes must then be taken out. */
void catalog_retire(struct catalog *catalog, struct file *file);

/* `image` may be NULL. */
void catalog_mark_used(struct image *image, uint64_t now_ns);
bool catalog_is_stale(const struct catalog *catalog, const struct file *file, uint64_t now_ns);

/*
 * Frees stale files and images; mark those in use at `now_ns` first. A file with regions goes only
 * when all its `rows_are_taken`, and never while it is shared.
 */
int catalog_evict(struct catalog *catalog, uint64_t now_ns, bool rows_are_taken);

bool image_has_file(const struct image *image, const struct file *file);
bool image_is_retired(const struct image *image);

static inline bool spec_is_matched(const struct spec_state *state)
{
	return state->has_begin && state->has_end;
}
