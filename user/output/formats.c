#include "output/formats.h"

#include "output/csv/csv.h"
#include "output/diff/changes.h"
#include "output/html/html.h"
#include "output/json/write.h"
#include "output/profile/formats.h"
#include "output/table/markdown.h"
#include "output/table/terminal.h"

#include <string.h>

static int write_table(FILE *stream, const struct document *document)
{
	return terminal_write(stream, document, terminal_width(stream));
}

static int write_json(FILE *stream, const struct snapshot *snapshot,
		      const struct write_context *context)
{
	return json_write(stream, snapshot, context->is_series);
}

static int write_csv(FILE *stream, const struct snapshot *snapshot,
		     const struct write_context *context)
{
	return csv_write(stream, snapshot, &context->ratios, context->is_first);
}

/* The first is the default. */
static const struct format formats[] = {
	{"table", {".txt"}, .write_document = write_table},
	{"json",
	 {".json", ".jsonl", ".ndjson"},
	 .write_snapshot = write_json,
	 .write_changes = changes_write_json},
	{"csv",
	 {".csv"},
	 .write_snapshot = write_csv,
	 .write_changes = changes_write_csv,
	 .write_profile = profile_csv_write},
	{"markdown", {".md", ".markdown"}, .write_document = markdown_write},
	{"html", {".html", ".htm"}, .write_document = html_write, .is_page = true},
	{"folded", {".folded", ".collapsed"}, .write_profile = folded_write},
	{"svg", {".svg"}, .write_profile = flame_graph_write},
	{"pprof", {".pprof", ".pb", ".gz"}, .write_profile = pprof_write},
};

static bool needs_profile(const struct format *format)
{
	return !format->write_document && !format->write_snapshot;
}

const char *format_names(bool with_profile_formats, char *buffer, size_t size)
{
	size_t used = 0;

	for (size_t i = 0; i < LENGTH(formats) && used < size; i++)
		if (with_profile_formats || !needs_profile(&formats[i]))
			used += snprintf(buffer + used, size - used, "%s%s", i ? ", " : "",
					 formats[i].name);
	return buffer;
}

static const struct format *format_of_path(const char *path)
{
	const char *extension = path ? strrchr(path, '.') : nullptr;

	for (size_t i = 0; extension && i < LENGTH(formats); i++)
		for (size_t j = 0; j < LENGTH(formats[i].extensions); j++)
			if (!strcasecmp(extension, formats[i].extensions[j] ?: ""))
				return &formats[i];
	return &formats[0];
}

int format_find(const char *name, const char *path, const struct format **format,
		struct error *error)
{
	char names[256];

	*format = format_of_path(path);
	if (!name)
		return 0;
	for (*format = formats; *format < formats + LENGTH(formats); ++*format)
		if (!strcasecmp(name, (*format)->name))
			return 0;
	return error_set(error, -EINVAL, "unknown format '%.100s'\n  the formats are: %s", name,
			 format_names(true, names, sizeof(names)));
}

int format_check(const struct format *format, bool has_profile, struct error *error)
{
	if (has_profile || !needs_profile(format))
		return 0;
	return error_set(error, -EINVAL, "the %s format is for the results of regionstat profile",
			 format->name);
}
