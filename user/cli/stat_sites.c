#include "cli/stat_sites.h"

#include "base/cleanup.h"
#include "output/text.h"

#include <libsmartcols.h>
#include <string.h>

static const struct {
	const char *title;
	int flags;
} COLUMNS[] = {
	{"REGION", 0}, {"FILE", 0},   {"ADDRESS", SCOLS_FL_RIGHT}, {"PROBE", 0},
	{"ON", 0},     {"KERNEL", 0}, {"COST", SCOLS_FL_RIGHT},	   {"WHY", SCOLS_FL_WRAP},
};

static void release_table(struct libscols_table **table)
{
	scols_unref_table(*table);
}

static int add_line(struct libscols_table *table, const struct site_report *site, bool is_first)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);
	bool traps = site->role && strcmp(site->role, "uretprobe") != 0;
	char address[24] = "", cost[24] = "";
	const char *cells[LENGTH(COLUMNS)] = {
		site->region,
		basename(site->file),
		address,
		site->role ?: "refused",
		traps ? site->instruction : "",
		!traps		? ""
		: site->stepped ? "single-steps"
				: "emulates",
		cost,
		is_first && site->why ? site->why : "",
	};

	if (site->role) {
		snprintf(address, sizeof(address), "%#jx", (uintmax_t)site->address);
		snprintf(cost, sizeof(cost), "%ju ns", (uintmax_t)site->cost_ns);
	}
	for (size_t i = 0; i < LENGTH(cells); i++) {
		AUTO_FREE char *printable = text_printable(cells[i]);

		if (!line || !printable || scols_line_set_data(line, i, printable))
			return -ENOMEM;
	}
	return 0;
}

int stat_show_sites(void *context, const struct site_report *sites, size_t count)
{
	CLEANUP(release_table) struct libscols_table *table = scols_new_table();
	int status = table ? scols_table_enable_noencoding(table, true) : -ENOMEM;

	(void)context;
	for (size_t i = 0; !status && i < LENGTH(COLUMNS); i++)
		status = scols_table_new_column(table, COLUMNS[i].title, 0, COLUMNS[i].flags)
				 ? 0
				 : -ENOMEM;
	for (size_t i = 0; !status && i < count; i++)
		status = add_line(table, &sites[i],
				  i == 0 || !sites[i].role ||
					  sites[i].region != sites[i - 1].region);
	return status ?: scols_print_table(table);
}
