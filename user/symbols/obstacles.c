#include "symbols/obstacles.h"

#include "base/cleanup.h"
#include "symbols/debug_file.h"
#include "symbols/go_table.h"
#include "symbols/mini_debuginfo.h"

static const char *unreadable(struct elf_file *file, const char *what, const char *why)
{
	free(TAKE(file->obstacle));
	if (asprintf(&file->obstacle, "has %s that cannot be read: %s", what, why) < 0)
		file->obstacle = nullptr;
	return file->obstacle;
}

/* This does not open the DWARF: the search has already done so if it was needed. */
const char *obstacle_to_functions(struct elf_file *file)
{
	debug_file_find(file);
	if (file->debug.unread)
		return unreadable(file, "DWARF", file->debug.unread);
	go_table_read(file);
	if (!file->facts.is_stripped || file->debug.file || file->go.functions.count ||
	    mini_debuginfo_open(file))
		return nullptr;
	if (file->embedded.unread)
		return unreadable(file, "symbols", file->embedded.unread);
	return "is stripped, so only exported functions have names; install its debug file, or give "
	       "an address";
}

const char *obstacle_to_lines(struct elf_file *file)
{
	if (!elf_file_has_dwarf(file))
		return "has no line information; build it with -g, or install its debug file";
	return file->debug.unread ? unreadable(file, "DWARF", file->debug.unread) : nullptr;
}
