/* Everything that reads a file: headers, symbols, notes, unwind tables, DWARF and Go's tables. */
#include "base/cleanup.h"
#include "stacks/unwind_rules.h"
#include "symbols/parameters.h"
#include "symbols/region_match.h"
#include "symbols/region_names.h"
#include "symbols/source_points.h"
#include "symbols/split_file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* An insertion would move every table, so mutate a window in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	enum {
		WINDOW = 64
	};

	if (size <= WINDOW || seed % 101 == 0)
		return LLVMFuzzerMutate(data, size, room);
	LLVMFuzzerMutate(data + seed % (size - WINDOW + 1), WINDOW, WINDOW);
	return size;
}

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check_point(struct elf_file *file, uint64_t address)
{
	uint64_t offset;

	require(elf_file_offset(file, address, &offset));
	require(elf_file_bytes(file, address, 1));
}

/* Returns the last address that it matched. */
static uint64_t check_region(struct elf_file *file, const char *text)
{
	struct region_matches matches = {};
	struct near_names near = {.wanted = "twine"};
	struct region_spec spec;
	struct error error;
	uint64_t last = 0;

	require(!region_spec_parse(text, &spec, &error));
	require(!region_match_find_thorough(file, &spec, nullptr, &matches));
	ARRAY_EACH(match, &matches.all) {
		require(match->refusal || match->begins.count || match->ends.count ||
			match->instances.count);
		ARRAY_EACH(begin, &match->begins) {
			check_point(file, last = begin->address);
			require(!parameter_find(file, last, 1, &(struct parameter){}));
		}
		ARRAY_EACH(end, &match->ends)
			check_point(file, end->address);
		ARRAY_EACH(instance, &match->instances)
			check_point(file, instance->function);
	}
	if (spec.kind != REGION_FUNCTION)
		region_match_suggest(file, &spec, &near);
	region_match_obstacle(file, spec.kind);
	region_matches_free(&matches);
	region_spec_free(&spec);
	return last;
}

/* What a profile reads: ordered rows, and a name for each row's code. */
static void check_unwinding(struct elf_file *file)
{
	struct unwind_table table = {};
	struct source_point point = {};
	uint64_t reached = 0;

	require(!unwind_rules_make(file, &table));
	ARRAY_EACH(row, &table.rows) {
		require(row->range.address >= reached && row->range.size);
		reached = row->range.address + row->range.size;
	}
	if (table.rows.count)
		point.address = table.rows.items[table.rows.count / 2].range.address;
	unwind_follows_call(file, point.address);
	require(!source_points_describe(file, &point, 1) && point.levels.count);
	ARRAY_FREE(&point.levels);
	unwind_table_free(&table);
}

/* The input as a .dwo or .dwp, which no other path leads to. */
static void check_split_file(int fd)
{
	struct split_file file = {};
	uint64_t room = 1 << 26, id;
	struct error error;
	const struct split_bytes *index = &file.sections[SPLIT_INDEX];

	if (!split_file_read(&file, dup(fd), "/elf.dwp", &room, &error)) {
		close(split_file_extract(&file, 0, &room));
		/* Some of the index's words are IDs. */
		for (uint64_t at = 0; at + sizeof(id) <= index->size && at < 512;
		     at += sizeof(id)) {
			memcpy(&id, index->bytes + at, sizeof(id));
			close(split_file_extract(&file, id, &room));
		}
	}
	split_file_free(&file);
}

static void check_pointers(struct elf_file *file)
{
	struct code_range table = {};
	uint64_t value;

	elf_file_section(file, ".pointers", &table);
	for (uint64_t at = 0; at < 32; at += sizeof(value))
		elf_file_pointer(file, table.address + at, &value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const REGIONS[] = {
		"only_inlined",	      "db::melted",	"main.only_inlined", "start_work..end_work",
		"usdt:*start..*done", "first.c:55..69", "second.c:17..19",   "names.cpp:1..999",
	};
	struct region_names names = {};
	struct function_bounds bounds;
	int fd = memfd_create("elf", 0);
	struct error error = {};
	struct elf_file *file;
	char address[32];
	size_t count;

	require(write(fd, data, size) == (ssize_t)size);
	check_split_file(fd);
	/* With no root, no path in the input leads anywhere. */
	if (elf_file_open(fd, "/elf", -1, &file, &error)) {
		require(error.text[0]);
		return 0;
	}
	snprintf(address, sizeof(address), "elf:0x%" PRIx64,
		 check_region(file, "*") + size % 2 * 16);
	check_region(file, address);
	check_region(file, "elf:0x810");
	for (size_t i = 0; i < LENGTH(REGIONS); i++)
		check_region(file, REGIONS[i]);
	require(!region_names_list(file, "*", &names));
	region_names_free(&names);
	elf_file_imports(file, "printf");
	elf_file_defines(file, "main");
	elf_file_function_named(file, "own_copy", &bounds);
	elf_file_slots(file, &count);
	check_pointers(file);
	check_unwinding(file);
	elf_file_close(file);
	return 0;
}
