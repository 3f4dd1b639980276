#include "symbols/dwarf_copy.h"

#include "base/cleanup.h"

#include <string.h>
#include <sys/param.h>

enum {
	NAMES_ROOM = 512
};

static constexpr uint64_t LARGEST_DWARF = UINT64_C(4) << 30;

/* The parts follow. Section 0 is empty, and section 1 has the names. */
struct front {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2 + DWARF_COPY_SECTIONS];
	char names[NAMES_ROOM];
};

static uint64_t size_with_slack(const struct dwarf_part *part)
{
	bool has_strings = strstr(part->name, "_str") && !strstr(part->name, "offsets");

	return part->size + (has_strings ? DWARF_COPY_SLACK : 0);
}

/* One more zero byte terminates an inline string that runs to the end of a damaged unit. */
static uint64_t room_for(const struct dwarf_part *part)
{
	return roundup(size_with_slack(part) + 1, sizeof(uint64_t));
}

int dwarf_copy_make(struct dwarf_copy *copy, enum machine machine, struct dwarf_part *parts,
		    size_t count)
{
	uint64_t at = sizeof(struct front);
	struct front *front;
	char *name;

	copy->size = at;
	for (size_t i = 0; i < count; i++)
		copy->size += room_for(&parts[i]);
	copy->bytes = calloc(copy->size, 1);
	if (!copy->bytes)
		return -ENOMEM;
	front = (struct front *)copy->bytes;
	front->header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_DYN,
		.e_machine = machine == MACHINE_ARM64 ? EM_AARCH64 : EM_X86_64,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct front, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 2 + count,
		.e_shstrndx = 1,
	};
	front->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct front, names),
					  .sh_size = NAMES_ROOM};
	name = front->names + 1;
	for (size_t i = 0; i < count; at += room_for(&parts[i++])) {
		front->sections[2 + i] = (Elf64_Shdr){.sh_name = name - front->names,
						      .sh_type = SHT_PROGBITS,
						      .sh_offset = at,
						      .sh_size = size_with_slack(&parts[i])};
		name = stpcpy(name, parts[i].name) + 1;
		parts[i].bytes = copy->bytes + at;
	}
	return 0;
}

int dwarf_copy_open(struct dwarf_copy *copy, struct elf_file *file, const char *const *names,
		    struct error *error)
{
	struct section sections[DWARF_COPY_SECTIONS];
	struct dwarf_part parts[DWARF_COPY_SECTIONS];
	uint64_t total = 0;
	size_t count = 0;
	int status = 0;

	for (; !status && *names; names++) {
		if (!section_find(file, *names, &sections[count]))
			continue;
		status = section_check(&sections[count], error);
		parts[count] = (struct dwarf_part){.name = *names, .size = sections[count].size};
		total += parts[count++].size;
	}
	if (!status && total > LARGEST_DWARF)
		return error_set(error, -EFBIG, "%s has more than the limit of 4 GiB", file->path);
	status = status ?: dwarf_copy_make(copy, file->facts.machine, parts, count);
	for (size_t i = 0; !status && i < count; i++)
		status = section_read(&sections[i], parts[i].bytes, error);
	return status ?: dwarf_copy_begin(copy, file->path, error);
}

int dwarf_copy_begin(struct dwarf_copy *copy, const char *path, struct error *error)
{
	copy->elf = elf_memory((char *)copy->bytes, copy->size);
	copy->handle = dwarf_begin_elf(copy->elf, DWARF_C_READ, nullptr);
	return copy->handle ? 0 : error_set(error, -ENOEXEC, "%s: %s", path, dwarf_errmsg(-1));
}

void dwarf_copy_end(struct dwarf_copy *copy)
{
	dwarf_end(TAKE(copy->handle));
	elf_end(TAKE(copy->elf));
}

struct dwarf_part dwarf_copy_part(const struct dwarf_copy *copy, const char *name)
{
	const struct front *front = (const struct front *)copy->bytes;

	for (const Elf64_Shdr *at = front->sections + 2;
	     at < front->sections + front->header.e_shnum; at++)
		if (strcmp(front->names + at->sh_name, name) == 0)
			return (struct dwarf_part){name, at->sh_size, copy->bytes + at->sh_offset};
	return (struct dwarf_part){};
}

void dwarf_copy_free(struct dwarf_copy *copy)
{
	dwarf_copy_end(copy);
	free(copy->bytes);
	*copy = (struct dwarf_copy){};
}
