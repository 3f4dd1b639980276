#include "symbols/line_table.h"

#include "symbols/dwarf_code.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

const char *line_table_full_path(Dwarf_Die *root, const char *path, char buffer[PATH_MAX])
{
	const char *directory = path[0] == '/' ? nullptr : dwarf_code_string(root, DW_AT_comp_dir);
	char joined[PATH_MAX - 1], *rest = joined, *end = buffer;

	snprintf(joined, sizeof(joined), "%s/%s", directory ?: "", path);
	for (const char *part; (part = strsep(&rest, "/"));) {
		if (strcmp(part, "..") == 0) {
			end = memrchr(buffer, '/', end - buffer) ?: buffer;
		} else if (part[0] && strcmp(part, ".") != 0) {
			*end++ = '/';
			end = mempcpy(end, part, strlen(part));
		}
	}
	*end = '\0';
	return buffer;
}

bool line_table_is_source(Dwarf_Die *root, const struct region_spec *spec, const char *path)
{
	const char *wanted = spec->scope;
	char full[PATH_MAX];
	size_t length;

	if (!path || strcmp(basename(path), basename(wanted)) != 0)
		return false;
	while (strncmp(wanted, "./", 2) == 0 || strncmp(wanted, "../", 3) == 0)
		wanted = strchr(wanted, '/') + 1;
	length = strlen(line_table_full_path(root, path, full));
	if (wanted[0] == '/')
		return strcmp(full, wanted) == 0;
	return length > strlen(wanted) && full[length - strlen(wanted) - 1] == '/' &&
	       strcmp(full + length - strlen(wanted), wanted) == 0;
}

static bool names_source(Dwarf_Die *root, const struct region_spec *spec)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(root, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (line_table_is_source(root, spec, dwarf_filesrc(files, i, nullptr, nullptr)))
			return true;
	return false;
}

struct row {
	Dwarf_Addr start, end;
	int line;
	bool ends_sequence;
	const char *path;
};

static bool read_row(Dwarf_Lines *lines, size_t index, struct row *row)
{
	Dwarf_Line *line = dwarf_onesrcline(lines, index);

	row->path = dwarf_linesrc(line, nullptr, nullptr);
	return !dwarf_lineaddr(line, &row->start) && !dwarf_lineno(line, &row->line) &&
	       !dwarf_lineendsequence(line, &row->ends_sequence) &&
	       !dwarf_lineaddr(dwarf_onesrcline(lines, index + 1), &row->end);
}

int line_table_read(Dwarf_Die *root, const struct region_spec *spec, struct line_code *code)
{
	uint32_t lowest = UINT32_MAX;
	/* The end of the last row in the range, while only line 0 has followed. */
	uint64_t open_from = 0;
	Dwarf_Lines *lines;
	struct row row;
	size_t count;

	code->names_source = names_source(root, spec);
	if (!code->names_source || dwarf_getsrclines(root, &lines, &count))
		return 0;
	for (size_t i = 0; i + 1 < count && read_row(lines, i, &row); i++) {
		uint32_t line = row.line;

		/* Of several rows at one address, the last describes the instruction. */
		if (!row.ends_sequence && (row.start == row.end || !line))
			continue;
		if (row.ends_sequence || line < spec->first_line || line > spec->last_line ||
		    !line_table_is_source(root, spec, row.path)) {
			open_from = 0;
			continue;
		}
		if (line < lowest) {
			lowest = line;
			code->first.all.count = 0;
			code->path = row.path;
		}
		/*
		 * Instructions with line 0 belong to the range if they lie between two rows of it.
		 */
		if (range_set_add(&code->all, open_from ?: row.start, row.end) ||
		    (line == lowest && range_set_add(&code->first, row.start, row.end)))
			return -ENOMEM;
		open_from = row.end;
	}
	range_set_finish(&code->all);
	range_set_finish(&code->first);
	return 0;
}

void line_code_free(struct line_code *code)
{
	range_set_free(&code->all);
	range_set_free(&code->first);
}
