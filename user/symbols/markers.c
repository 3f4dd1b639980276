#include "symbols/markers.h"

#include "base/cleanup.h"
#include "symbols/usdt.h"

#define REGIONSTAT_DISABLE
#include "lib/regionstat.h"

#include <fnmatch.h>
#include <string.h>

struct marker_site {
	char *name;
	uint64_t address, mark; /* of its nop, and of its struct regionstat_mark_v1 */
	bool is_end;
};

struct marker_sites {
	ARRAY(struct marker_site) all; /* by name */
	struct code_point hand_over;   /* its semaphore is the file's anchor */
};

static size_t length_before(const char *name, const char *suffix)
{
	size_t length = strlen(name), tail = strlen(suffix);

	return length > tail && strcmp(name + length - tail, suffix) == 0 ? length - tail : 0;
}

static int add_note(struct marker_sites *sites, const struct usdt_site *note)
{
	size_t begin_length = length_before(note->name, "__begin");
	size_t length = begin_length ?: length_before(note->name, "__end");
	struct marker_site *site;

	if (strcmp(note->name, "hand_over") == 0)
		sites->hand_over =
			(struct code_point){.address = note->address, .semaphore = note->semaphore};
	if (!length)
		return 0;
	site = ARRAY_PUSH(&sites->all);
	if (!site)
		return -ENOMEM;
	*site = (struct marker_site){strndup(note->name, length), note->address, note->semaphore,
				     !begin_length};
	return site->name ? 0 : -ENOMEM;
}

static int compare_sites(const void *left, const void *right)
{
	const struct marker_site *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

static void marker_sites_free(struct marker_sites *sites)
{
	ARRAY_EACH(site, &sites->all)
		free(site->name);
	ARRAY_FREE(&sites->all);
}

static int markers_read(struct elf_file *file, struct marker_sites *sites)
{
	struct usdt_sites notes = {};
	int status = usdt_read(file, &notes);

	ARRAY_EACH(note, &notes.all)
		if (!status && strcmp(note->provider, "regionstat") == 0)
			status = add_note(sites, note);
	ARRAY_FREE(&notes.all);
	if (status)
		marker_sites_free(sites);
	ARRAY_SORT(&sites->all, compare_sites);
	return status;
}

static bool marker_name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static int add_site(struct elf_file *file, const struct marker_site *site,
		    struct region_match *match)
{
	struct code_point point = {.address = site->address, .semaphore = site->mark};
	struct regionstat_mark_v1 mark = {};
	const uint8_t *bytes = elf_file_bytes(file, site->mark, sizeof(mark));

	if (bytes)
		memcpy(&mark, bytes, sizeof(mark));
	if (mark.version > REGIONSTAT_LAYOUT_VERSION)
		return match_set_text(
			&match->refusal,
			"it has version %u of the markers' layout, and this regionstat "
			"knows only version %d; use a newer one",
			mark.version, REGIONSTAT_LAYOUT_VERSION);
	if (!mark.version || mark.is_end != site->is_end)
		return match_set_text(&match->refusal, "its note was not made by regionstat.h");
	return site->is_end ? ARRAY_ADD(&match->ends, point) : ARRAY_ADD(&match->begins, point);
}

static int check_sides(struct region_match *match)
{
	if (match->begins.count && match->ends.count)
		return 0;
	return match_set_text(&match->refusal,
			      "the file has no REGIONSTAT_%s with this name; it is misspelt, is in "
			      "another library, or can never be reached",
			      match->begins.count ? "END" : "BEGIN");
}

int markers_find(const struct region_search *search, struct region_matches *matches)
{
	CLEANUP(marker_sites_free) struct marker_sites sites = {};
	struct region_match *match = nullptr;
	size_t first = matches->all.count;
	int status = markers_read(search->file, &sites);

	ARRAY_EACH(site, &sites.all) {
		if (status || !marker_name_matches(search->spec->begin, site->name))
			continue;
		if (!match || strcmp(match->name, site->name) != 0)
			match = match_add(matches, site->name);
		if (!match)
			return -ENOMEM;
		match->hand_over = sites.hand_over;
		status = add_site(search->file, site, match);
	}
	for (size_t i = first; !status && i < matches->all.count; i++)
		status = check_sides(&matches->all.items[i]);
	return status;
}

int markers_list(struct elf_file *file, const char *pattern, struct region_names *names)
{
	CLEANUP(marker_sites_free) struct marker_sites sites = {};
	int status = markers_read(file, &sites);

	ARRAY_EACH(site, &sites.all) {
		char name[LONGEST_USDT_TEXT + 8];

		snprintf(name, sizeof(name), "marker:%s", site->name);
		if (!status && marker_name_matches(pattern, site->name))
			status = match_add_name(names, name);
	}
	return status;
}

int markers_suggest(struct elf_file *file, const struct region_spec *, struct near_names *near)
{
	CLEANUP(marker_sites_free) struct marker_sites sites = {};
	int status = markers_read(file, &sites);

	ARRAY_EACH(site, &sites.all)
		near_offer(near, site->name);
	return status;
}

bool markers_exist(struct elf_file *file)
{
	CLEANUP(marker_sites_free) struct marker_sites sites = {};

	return markers_read(file, &sites) == 0 && sites.all.count;
}
