/* What the regions mean in each file and program that the targets run. Everything is kept. */
#pragma once

#include "base/lookup.h"
#include "engine/calibrate.h"
#include "engine/engine.h"
#include "probes/plan.h"
#include "target/mappings.h"

struct region {
	char *name;
	const struct file *file;
	size_t spec;
	char *refusal,
		*missing; /* optional; with `is_planned`, the refusal holds for some processes */
	char *extra;	  /* optional: whose calls are counted too */
	bool is_planned;
	bool is_rejected; /* by the kernel */
	bool is_in;	  /* the budget lets its sites be probed */
	bool has_children, is_go;
};

struct known_site {
	const struct file *file;
	uint32_t region;
	struct site site;
	const char *why;
	uint32_t cost_ns;
};

struct site_list {
	ARRAY(uint32_t) all; /* indexes into the catalog's sites */
};

/* The sites for one file's regions, under one set of hazards. */
struct layout {
	struct file *file;
	unsigned hazards;
	struct site_list sites;
	bool crosses_files;
};

struct file {
	struct file_id id;
	char *path;
	struct elf_file *elf; /* NULL if it cannot be read, and then `problem` says why */
	struct code_file *code;
	char *problem;
	struct region_matches matches;
	ARRAY(uint32_t) regions; /* one for each match */
	bool is_searched, is_searched_thoroughly;
	bool has_bystanders;
	struct layout shared; /* probed in every process, if shared.file is set */
	uint64_t shared_ns;   /* since when */
};

/* The files that a process maps, and what follows from them. */
struct image {
	ARRAY(struct file *) files; /* the executable first */
	unsigned hazards, habits;
	ARRAY(struct layout) layouts;
};

/* How far one -r has come. */
struct spec_state {
	bool has_begin, has_end, has_file;
	char *real_path; /* optional: FILE, as the tool sees it */
	struct file_id id;
};

struct catalog {
	const struct request *request;
	struct kernel *kernel;
	struct probe_costs costs;
	unsigned hazards; /* that every process has */
	bool admits_at_once;
	struct spec_state *specs;
	ARRAY(struct file *) files;
	ARRAY(struct image *) images;
	ARRAY(struct region) regions;
	ARRAY(struct known_site) sites;
	struct lookup file_index, image_index, region_index, site_index;
	uint64_t past_limit; /* regions left out for lack of room */
};

/* Fails if a region's FILE is there and is of no use. Fill in the fields above `specs` first. */
int catalog_open(struct catalog *catalog, struct error *error);
void catalog_close(struct catalog *catalog);

/* Unless `forced`, gives NULL while the loader is still mapping the process's libraries. */
int catalog_find_image(struct catalog *catalog, const struct mappings *mappings, bool forced,
		       struct image **image);

/* Plans the file's regions for processes like `image`, replacing what `layout` held. */
int catalog_lay_out(struct catalog *catalog, const struct image *image, struct file *file,
		    unsigned hazards, struct layout *layout);

/* Whether a -r looks in this file, which must be readable. */
bool catalog_spec_applies(const struct catalog *catalog, size_t index, const struct file *file);

static inline bool spec_is_matched(const struct spec_state *state)
{
	return state->has_begin && state->has_end;
}
