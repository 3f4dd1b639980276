/* Also opens and closes a code_file, since that owns the cache. */
#include "probes/flow_cache.h"

#include "base/cleanup.h"
#include "probes/known_functions.h"
#include "probes/reference_index.h"

#include <string.h>
#include <sys/stat.h>

enum {
	/* Real code is visited a few times; overlapping symbols could ask for any amount. */
	EFFORT_PER_BYTE = 16,
	EFFORT_FLOOR = 1 << 20,
	EFFORT_PER_PLAN = 1 << 12, /* a file may be planned again, for as long as the tool runs */
	EFFORT_PER_SEARCH = 1 << 16,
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

static void free_flows(struct code_file *file)
{
	ARRAY_EACH(flow, &file->flows)
		flow_free(*flow);
	ARRAY_FREE(&file->flows);
	lookup_free(&file->flow_by_address);
	file->cached_steps = 0;
}

static void forget_code(struct code_file *file)
{
	free_flows(file);
	reference_index_free(TAKE(file->references));
}

void code_file_close(struct code_file *file)
{
	if (!file)
		return;
	forget_code(file);
	ARRAY_FREE(&file->exception_tables.all);
	free(file);
}

void code_file_avoid_calls(struct code_file *file)
{
	if (!TAKE_OR(file->avoids_calls, true))
		forget_code(file);
}

int code_file_flow(struct code_file *file, uint64_t address, const struct flow **flow)
{
	size_t index = file->flows.count;
	struct flow *built;

	if (!lookup_find(&file->flow_by_address, &address, sizeof(address), &index)) {
		if (flow_build(file, address, &built))
			return -ENOMEM;
		if (ARRAY_ADD(&file->flows, built)) {
			flow_free(built);
			return -ENOMEM;
		}
		file->cached_steps += built->steps.count;
		if (lookup_set(&file->flow_by_address, &address, sizeof(address), index))
			return -ENOMEM;
	}
	*flow = file->flows.items[index];
	return 0;
}

/* For a cold part, the start of the function that it belongs to. */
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

void code_file_refresh(struct code_file *file)
{
	if (file->effort_left < file->effort_limit)
		file->effort_left += EFFORT_PER_PLAN;
	if (file->cached_steps > CACHED_STEPS_LIMIT + file->flows.count)
		free_flows(file);
}

void code_file_renew(struct code_file *file)
{
	if (file->effort_left < file->effort_limit)
		file->effort_left += EFFORT_PER_SEARCH;
	code_file_refresh(file);
}

void code_file_trim(struct code_file *file, uint64_t now_ns, uint64_t idle_ns)
{
	if (TAKE_OR(file->has_used_references, false))
		file->references_used_ns = now_ns;
	if (now_ns - file->references_used_ns >= idle_ns)
		forget_code(file);
	else
		free_flows(file);
}
