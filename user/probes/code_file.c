#include "probes/code_file.h"

#include "base/cleanup.h"
#include "probes/flow.h"
#include "probes/known_functions.h"
#include "probes/reference_index.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	/* Real code is visited a few times; overlapping symbols could ask for any amount. */
	EFFORT_PER_BYTE = 16,
	EFFORT_FLOOR = 1 << 20,
	EFFORT_PER_PLAN = 1 << 12, /* a file may be planned again, for as long as the tool runs */
	CACHED_STEPS_LIMIT = 1 << 18,
};

int code_file_open(struct elf_file *elf, struct code_file **opened)
{
	static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	struct code_file *file;
	struct stat status;

	if (fstat(elf_file_fd(elf), &status))
		return -errno;
	file = calloc(1, sizeof(*file));
	if (!file)
		return -ENOMEM;
	file->elf = elf;
	file->architecture = elf_file_facts(elf)->machine == MACHINE_ARM64 ? &architecture_arm64
									   : &architecture_x86_64;
	file->effort_limit = EFFORT_FLOOR + (uint64_t)status.st_size * EFFORT_PER_BYTE;
	file->effort_left = file->effort_limit;
	for (size_t i = 0; i < LENGTH(stub_sections); i++)
		elf_file_section(elf, stub_sections[i], &file->stubs[i]);
	elf_file_section(elf, ".text", &file->text);
	elf_file_section(elf, ".got", &file->got);
	*opened = file;
	return 0;
}

void code_file_close(struct code_file *file)
{
	if (!file)
		return;
	ARRAY_EACH(function, &file->functions) {
		flow_free((*function)->flow);
		free(*function);
	}
	ARRAY_FREE(&file->functions);
	ARRAY_FREE(&file->exception_tables.all);
	reference_index_free(file->references);
	lookup_free(&file->function_index);
	free(file);
}

struct elf_file *code_file_elf(const struct code_file *file)
{
	return file->elf;
}

void code_file_avoid_calls(struct code_file *file)
{
	if (!TAKE_OR(file->avoids_calls, true))
		code_file_forget_flows(file);
}

/* Finds or adds the record. Null without memory. */
static struct function *code_file_function(struct code_file *file, uint64_t address)
{
	struct function *function;
	size_t index = file->functions.count;

	if (lookup_find(&file->function_index, &address, sizeof(address), &index))
		return file->functions.items[index];
	function = calloc(1, sizeof(*function));
	if (!function || ARRAY_ADD(&file->functions, function)) {
		free(function);
		return nullptr;
	}
	function->address = address;
	return lookup_set(&file->function_index, &address, sizeof(address), index) ? nullptr
										   : function;
}

int code_file_flow(struct code_file *file, uint64_t address, const struct flow **flow)
{
	struct function *function = code_file_function(file, address);

	if (!function)
		return -ENOMEM;
	if (!function->flow) {

		int status = flow_build(file, address, &function->flow);

		if (status)
			return status;

		file->cached_steps += function->flow->steps.count;
	}
	*flow = function->flow;
	return 0;
}

static uint64_t start_of_whole(struct code_file *file, struct function_bounds part)
{
	const char *end = known_cold_part(part.symbol);
	AUTO_FREE char *name = end ? strndup(part.symbol, end - part.symbol) : nullptr;
	struct function_bounds whole;

	return name && elf_file_function_named(file->elf, name, &whole) ? whole.range.address
									: part.range.address;
}

int code_file_step(struct code_file *file, uint64_t address, const struct flow **flow,
		   uint32_t *step)
{
	struct function_bounds bounds;
	const struct part *part;
	int status;

	*flow = nullptr;
	if (!elf_file_function_at(file->elf, address, &bounds))
		return 0;
	status = code_file_flow(file, start_of_whole(file, bounds), flow);
	/* Static functions may share a name. */
	if (!status && !flow_part_at(*flow, address))
		status = code_file_flow(file, bounds.range.address, flow);
	part = status ? nullptr : flow_part_at(*flow, address);
	if (part)
		*step = flow_step_from(*flow, part, address + 1) - 1;
	else
		*flow = nullptr;
	return status;
}

struct code_range code_file_around(const struct code_file *file, uint64_t address, uint64_t reach)
{
	uint64_t before = MIN(address - file->text.address, reach);

	if (address - file->text.address > file->text.size)
		return (struct code_range){};
	return (struct code_range){
		address - before,
		before + MIN(file->text.address + file->text.size - address, reach)};
}

static void free_flows(struct code_file *file)
{
	if (!TAKE_OR(file->cached_steps, 0))
		return;
	ARRAY_EACH(function, &file->functions)
		flow_free(TAKE((*function)->flow));
}

void code_file_refresh(struct code_file *file)
{
	if (file->effort_left < file->effort_limit)
		file->effort_left += EFFORT_PER_PLAN;
	if (file->cached_steps > CACHED_STEPS_LIMIT + file->functions.count)
		free_flows(file);
}

void code_file_forget_flows(struct code_file *file)
{
	free_flows(file);
	reference_index_free(TAKE(file->references));
}

bool code_file_spend(struct code_file *file, uint64_t effort)
{
	if (effort > file->effort_left)
		return false;
	file->effort_left -= effort;
	return true;
}

bool code_file_decode(struct code_file *file, uint64_t address, struct instruction *instruction)
{
	for (size_t size = LONGEST_INSTRUCTION; size; size--) {
		const uint8_t *bytes = elf_file_bytes(file->elf, address, size);

		if (bytes) {
			file->architecture->decode(bytes, size, address, instruction);
			return true;
		}
	}
	return false;
}

static int compare_pairs(const void *left, const void *right)
{
	return COMPARE(((const struct address_pair *)left)->key,
		       ((const struct address_pair *)right)->key);
}

void address_map_finish(struct address_map *links)
{
	ARRAY_SORT(&links->all, compare_pairs);
	links->is_built = true;
}

/* How many links have a key below this one. */
static size_t address_map_below(const struct address_map *links, uint64_t key)
{
	size_t low = 0, high = links->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (links->all.items[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct address_pair *address_map_find(const struct address_map *links, uint64_t key)
{
	size_t first = address_map_below(links, key);

	return first < links->all.count && links->all.items[first].key == key
		       ? &links->all.items[first]
		       : nullptr;
}

size_t address_map_count(const struct address_map *links, uint64_t key)
{
	return address_map_find(links, key)
		       ? address_map_below(links, key + 1) - address_map_below(links, key)
		       : 0;
}
