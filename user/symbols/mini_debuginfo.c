#include "symbols/mini_debuginfo.h"

#include "base/cleanup.h"
#include "symbols/elf_headers.h"
#include "symbols/section.h"

#include <string.h>

struct elf_file *mini_debuginfo_open(struct elf_file *file)
{
	struct error error = {};
	struct section section;
	int fd, status;

	if (TAKE_OR(file->embedded.is_sought, true) ||
	    !section_find(file, ".gnu_debugdata", &section))
		return file->embedded.file;
	fd = section_open_xz(&section, &error);
	status = fd < 0 ? fd
			: elf_headers_open_debug(fd, section.name, &file->embedded.file, &error);
	if (status)
		file->embedded.unread = strdup(error_text(&error, status));
	return file->embedded.file;
}
