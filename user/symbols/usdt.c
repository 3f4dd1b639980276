#include "symbols/usdt.h"

#include <fnmatch.h>
#include <string.h>

enum {
	NOTE_STAPSDT = 3,
};

static const char NOTE_NAME[] = "stapsdt";

static const char *take_string(const char **at, const char *end)
{
	const char *start = *at, *terminator = memchr(start, '\0', end - start);

	if (!terminator || terminator - start >= LONGEST_USDT_TEXT)
		return nullptr;
	*at = terminator + 1;
	return start;
}

static bool parse(const char *at, size_t size, uint64_t base, struct usdt_site *site)
{
	const char *end = at + size;
	struct {
		uint64_t address, base, semaphore;
	} linked;
	uint64_t moved;

	if (size < sizeof(linked))
		return false;
	memcpy(&linked, at, sizeof(linked));
	at += sizeof(linked);
	/* Prelinking moves the sections and leaves the notes as they were. */
	moved = base && linked.base ? base - linked.base : 0;
	site->address = linked.address + moved;
	site->semaphore = linked.semaphore ? linked.semaphore + moved : 0;
	/* The linker leaves a zero for code that it discarded. */
	return linked.address && (site->provider = take_string(&at, end)) &&
	       (site->name = take_string(&at, end)) && (site->arguments = take_string(&at, end));
}

int usdt_read(struct elf_file *file, struct usdt_sites *sites)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(file, ".note.stapsdt", &header);
	Elf_Data *data =
		section && header.sh_type == SHT_NOTE ? elf_getdata(section, nullptr) : nullptr;
	struct code_range base = {};
	size_t name_at, contents_at;
	GElf_Nhdr note;

	if (!data || !data->d_buf)
		return 0;
	elf_file_section(file, ".stapsdt.base", &base);
	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &name_at, &contents_at));) {
		const char *bytes = data->d_buf;
		struct usdt_site site;

		if (note.n_type == NOTE_STAPSDT && note.n_namesz == sizeof(NOTE_NAME) &&
		    memcmp(bytes + name_at, NOTE_NAME, sizeof(NOTE_NAME)) == 0 &&
		    parse(bytes + contents_at, note.n_descsz, base.address, &site) &&
		    elf_is_code(file, site.address) && ARRAY_ADD(&sites->all, site))
			return -ENOMEM;
	}
	return 0;
}

bool usdt_name_matches(const char *pattern, const char *name)
{
	char dashed[LONGEST_USDT_TEXT];
	size_t length = 0;

	if (fnmatch(pattern, name, 0) == 0)
		return true;
	for (const char *at = name; *at && length < sizeof(dashed) - 1; at++) {
		bool is_double = at[0] == '_' && at[1] == '_';

		dashed[length++] = is_double ? '-' : *at;
		at += is_double;
	}
	dashed[length] = '\0';
	return fnmatch(pattern, dashed, 0) == 0;
}
