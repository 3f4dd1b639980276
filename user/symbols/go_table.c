#include "symbols/go_table.h"

void go_table_read(struct elf_file *file)
{
	file->go.is_read = true;
}

bool go_table_covers(struct elf_file *file, uint64_t address)
{
	return file->go.functions.count && address;
}
