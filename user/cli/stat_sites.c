#include "cli/stat_sites.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "output/table/smartcols.h"
#include "output/table/terminal.h"
#include "output/text.h"
#include "output/units.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
	COLUMN_REGION,
	COLUMN_FILE,
	COLUMN_ADDRESS,
	COLUMN_PROBE,
	COLUMN_ON,
	COLUMN_KERNEL,
	COLUMN_COST,
	COLUMN_CALL,
	COLUMN_WHY,
	COLUMN_COUNT
};

static const char *const TITLES[COLUMN_COUNT] = {"REGION", "FILE", "ADDRESS", "PROBE", "ON",
						 "KERNEL", "HIT",  "CALL",    "WHY"};

static bool starts_region(const struct site_report *sites, size_t index)
{
	return !index || sites[index].region != sites[index - 1].region;
}

static const char *cell_of(const struct site_report *sites, size_t index, int column,
			   struct short_text *number)
{
	const struct site_report *site = &sites[index];
	bool traps = site->role && strcmp(site->role, "uretprobe") != 0;

	switch (column) {
	case COLUMN_REGION:
		return site->region;
	case COLUMN_FILE:
		return basename(site->file);
	case COLUMN_ADDRESS:
		snprintf(number->text, sizeof(number->text), "%#jx", (uintmax_t)site->address);
		return site->role ? number->text : "";
	case COLUMN_PROBE:
		return site->role ?: site->is_on_stacks ? "stacks only" : "refused";
	case COLUMN_ON:
		return traps ? site->instruction : "";
	case COLUMN_KERNEL:
		return !traps ? "" : site->stepped ? "single-steps" : "emulates";
	case COLUMN_COST:
		snprintf(number->text, sizeof(number->text), "%ju ns", (uintmax_t)site->cost_ns);
		return site->role ? number->text : "";
	case COLUMN_CALL:
		snprintf(number->text, sizeof(number->text),
			 site->least_call_ns == site->most_call_ns ? "%ju ns" : "%ju-%ju ns",
			 (uintmax_t)site->least_call_ns, (uintmax_t)site->most_call_ns);
		return site->role && starts_region(sites, index) ? number->text : "";
	default:
		return starts_region(sites, index) && site->why ? site->why : "";
	}
}

/* For a pipe: each site is one whole line. */
static int print_lines(const struct site_report *sites, size_t count)
{
	AUTO_SCOLS *table = scols_new_table();
	struct short_text number;

	if (!table || scols_table_enable_noencoding(table, true))
		return -ENOMEM;
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (!scols_table_new_column(table, TITLES[column], 0, 0))
			return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct libscols_line *line = scols_table_new_line(table, nullptr);

		for (int column = 0; column < COLUMN_COUNT; column++) {
			AUTO_FREE char *text = text_printable(cell_of(sites, i, column, &number));

			if (!line || !text || scols_line_set_data(line, column, text))
				return -ENOMEM;
		}
	}
	return scols_print_table(table);
}

/* Reasons are long and they repeat, so the column has their numbers, and a list follows. */
static void add_reasons(struct document *document, const struct site_report *sites, size_t count)
{
	CLEANUP(lookup_free) struct lookup numbers = {};
	ARRAY(const char *) reasons = {};
	struct short_text text;

	document_column(document, nullptr, TITLES[COLUMN_WHY]);
	for (size_t i = 0; i < count; i++) {
		const char *why = cell_of(sites, i, COLUMN_WHY, &text);
		size_t number = reasons.count + 1;

		if (*why && !lookup_find(&numbers, why, strlen(why), &number))
			document->failed |= lookup_set(&numbers, why, strlen(why), number) ||
					    ARRAY_ADD(&reasons, why);
		snprintf(text.text, sizeof(text.text), "(%zu)", number);
		document_cell(document, NAN, *why ? text.text : "");
	}
	document_add(document, BLOCK_HEADING, "Why");
	for (size_t i = 0; i < reasons.count; i++)
		document_add(document, BLOCK_ITEM, "(%zu) %s", i + 1, reasons.items[i]);
	ARRAY_FREE(&reasons);
}

static void add_totals(struct document *document, const struct site_report *sites, size_t count)
{
	size_t regions = 0, unprobed = 0, refused = 0, stepped = 0;
	bool is_stepped = false;

	for (size_t i = 0; i < count; i++) {
		if (sites[i].is_rival)
			continue;
		is_stepped &= !starts_region(sites, i);
		regions += starts_region(sites, i);
		unprobed += !sites[i].role;
		refused += !sites[i].role && !sites[i].is_on_stacks;
		stepped += sites[i].stepped && !is_stepped;
		is_stepped |= sites[i].stepped;
	}
	document_add(
		document, BLOCK_FOOTER,
		"%zu region%s: %zu with no single step, %zu with one, %zu with only totals from stacks and no calls, %zu refused. "
		"HIT is what one hit costs on this host, and CALL what all the hits of one call do.",
		regions, plural(regions), regions - unprobed - stepped, stepped, unprobed - refused,
		refused);
}

static int print_table(const struct site_report *sites, size_t count)
{
	CLEANUP(document_free) struct document document = {};
	struct short_text number;
	bool has_one_file = true;

	for (size_t i = 1; i < count; i++)
		has_one_file &= sites[i].file == sites->file;
	document_table(&document);
	document_label_column(&document, TITLES[COLUMN_REGION]);
	for (size_t i = 0; i < count; i++)
		document_label(&document, 0, "%s", starts_region(sites, i) ? sites[i].region : "");
	for (int column = has_one_file ? COLUMN_ADDRESS : COLUMN_FILE; column < COLUMN_WHY;
	     column++) {
		document_column(&document, nullptr, TITLES[column]);
		for (size_t i = 0; i < count; i++) {
			AUTO_FREE char *text = text_printable(cell_of(sites, i, column, &number));
			char *suffix =
				text && column == COLUMN_FILE ? strstr(text, ".so") : nullptr;

			if (suffix)
				*suffix = '\0';
			document.failed |= !text;
			document_cell(&document, NAN, text ?: "");
		}
	}
	add_reasons(&document, sites, count);
	add_totals(&document, sites, count);
	return document.failed ? -ENOMEM
			       : terminal_write(stdout, &document, terminal_width(stdout));
}

int stat_show_sites(void *context, const struct site_report *sites, size_t count)
{
	(void)context;
	return count && isatty(STDOUT_FILENO) ? print_table(sites, count)
					      : print_lines(sites, count);
}
