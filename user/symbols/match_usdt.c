#include "symbols/match_usdt.h"

#include "symbols/usdt.h"

#include <stdio.h>
#include <string.h>

static int add_probe(struct region_match *match, const struct usdt_site *site, bool is_end)
{
	struct code_point *point = is_end ? ARRAY_PUSH(&match->ends) : ARRAY_PUSH(&match->begins);

	if (!point)
		return -ENOMEM;
	*point = (struct code_point){.address = site->address, .semaphore = site->semaphore};
	return match_set_text(&point->arguments, "%s", site->arguments);
}

int match_usdt(const struct region_search *search, struct region_matches *matches)
{
	const struct region_spec *spec = search->spec;
	struct region_match *match = nullptr;
	struct usdt_sites sites = {};
	int status = usdt_read(search->file, &sites);

	ARRAY_EACH(site, &sites.all) {
		bool is_begin = usdt_name_matches(spec->begin, site->name);
		bool is_end = usdt_name_matches(spec->end, site->name);

		if (status || (!is_begin && !is_end) ||
		    (spec->scope && !usdt_name_matches(spec->scope, site->provider)))
			continue;
		match = match ?: match_add(matches, spec->what);
		status = match ? add_probe(match, site, is_end) : -ENOMEM;
		if (!status && is_begin && is_end)
			status =
				match_set_text(&match->refusal,
					       "%s matches both its begin and its end", site->name);
	}
	ARRAY_FREE(&sites.all);
	return status;
}

int match_usdt_list(struct elf_file *file, const char *pattern, struct region_names *names)
{
	struct usdt_sites sites = {};
	int status = usdt_read(file, &sites);

	ARRAY_EACH(site, &sites.all) {
		char name[2 * LONGEST_USDT_TEXT + 8];

		snprintf(name, sizeof(name), "usdt:%s:%s", site->provider, site->name);
		if (strcmp(site->provider, "regionstat") == 0)
			continue;
		if (!status && (usdt_name_matches(pattern, site->name) ||
				usdt_name_matches(pattern, name + strlen("usdt:"))))
			status = match_add_name(names, name);
	}
	ARRAY_FREE(&sites.all);
	return status;
}

int match_usdt_suggest(struct elf_file *file, const struct region_spec *spec,
		       struct near_names *near)
{
	struct usdt_sites sites = {};
	int status = usdt_read(file, &sites);

	ARRAY_EACH(site, &sites.all)
		near_offer(near, near->wanted == spec->scope ? site->provider : site->name);
	ARRAY_FREE(&sites.all);
	return status;
}
