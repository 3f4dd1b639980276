#include "symbols/elf_file.h"

#include "symbols/dwarf_units.h"
#include "symbols/elf_headers.h"
#include "symbols/functions.h"
#include "symbols/inline_index.h"

int elf_file_open(int fd, const char *path, int root_fd, struct elf_file **file,
		  struct error *error)
{
	return elf_headers_open(fd, path, root_fd, false, file, error);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	inline_index_free(file->dwarf.inlines);
	dwarf_units_free(file);
	functions_free_indexes(file);
	elf_headers_close(file->debug.file);
	elf_headers_close(file->embedded.file);
	ARRAY_FREE(&file->go.functions);
	free(file->debug.unread);
	free(file->embedded.unread);
	free(file->unread_frames);
	free(file->obstacle);
	elf_headers_close(file);
}
