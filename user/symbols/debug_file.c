#include "symbols/debug_file.h"

#include <stdio.h>

char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1])
{
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
	return text;
}

void debug_file_free(struct elf_file *file)
{
	elf_file_close(file->debug.file);
}
