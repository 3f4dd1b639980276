#include "stacks/jit_reuse.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "stacks/jit_label.h"
#include "target/proc.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
	STRIDE = 7, /* between the bytes that are kept; odd, to see all parts of instructions */
	BLOCK = 32, /* of those: no more than the smallest method and its header cover */
	FEWEST = 8,
	METHOD_MOST = 1 << 20,
	CODE_MOST = 256 << 20, /* for each reading of a map */
	CHECKS_AT_ONCE = 256,
};

static size_t sample_count(const struct perf_symbol *symbol)
{
	return symbol->size / STRIDE;
}

/* Goes by the mappings of this batch. */
static bool is_safe_to_read(struct jit_process *process, const struct perf_symbol *symbol)
{
	if (TAKE_OR(process->code_read_in, process->batch + 1ULL) != process->batch + 1ULL)
		anonymous_code_read(process->pid, &process->code);
	return anonymous_code_holds(&process->code, symbol->start, symbol->size);
}

/* malloc'd; NULL if it cannot be read. Unlike process_vm_readv, this waits for no userfaultfd. */
static uint8_t *read_sample(struct jit_process *process, int memory,
			    const struct perf_symbol *symbol)
{
	AUTO_FREE uint8_t *code = is_safe_to_read(process, symbol) ? malloc(symbol->size) : nullptr;
	uint8_t *sample;

	if (!code ||
	    pread(memory, code, symbol->size, (off_t)symbol->start) != (ssize_t)symbol->size)
		return nullptr;
	sample = malloc(sample_count(symbol));
	for (size_t i = 0; sample && i < sample_count(symbol); i++)
		sample[i] = code[i * STRIDE];
	return sample;
}

struct noting {
	struct jit_process *process;
	int memory;
	uint64_t bytes;
};

/* Stubs are never freed, and some are rewritten all the time. */
static void note_symbol(void *context, struct perf_symbol *symbol)
{
	struct noting *noting = context;
	struct perf_map *map = &noting->process->map;
	struct jit_names names;

	if (symbol->sample || symbol->size > METHOD_MOST || sample_count(symbol) < FEWEST ||
	    noting->bytes > CODE_MOST || *map->room < sample_count(symbol) ||
	    !jit_label_parse(symbol->label, &names).may_have_inlined_code)
		return;
	noting->bytes += symbol->size;
	perf_map_keep_sample(map, symbol, read_sample(noting->process, noting->memory, symbol),
			     sample_count(symbol));
}

void jit_reuse_note_code(struct jit_process *process)
{
	AUTO_CLOSE int memory = -1;
	uint64_t began_ns;

	if (process->engine != ENGINE_HOTSPOT || TAKE_OR(process->is_code_noted, true))
		return;
	began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	memory = proc_open(process->pid, "mem", O_RDONLY);
	process->code_read_in = 0; /* the new map may name new memory */
	if (memory >= 0)
		perf_map_change(&process->map, note_symbol,
				&(struct noting){process, .memory = memory});
	jit_process_pace_reads(process, began_ns);
}

/* The JVM also patches live code, but only a call or a constant here and there. */
static bool is_replaced(const uint8_t *before, const uint8_t *now, size_t count)
{
	size_t block = MIN(count, (size_t)BLOCK), differing = 0;

	for (size_t i = 0; i < count && 3 * differing <= 2 * block; i++) {
		differing += before[i] != now[i];
		differing -= i >= block && before[i - block] != now[i - block];
	}
	return 3 * differing > 2 * block;
}

/* The code of a process that has ended is taken to have stayed. */
static bool drop_if_replaced(struct jit_process *process, struct perf_symbol *symbol)
{
	AUTO_FREE uint8_t *now = nullptr;
	AUTO_CLOSE int memory = -1;

	if (!symbol->sample || process->ended_ns ||
	    TAKE_OR(symbol->checked_in, process->batch) == process->batch)
		return false;
	memory = proc_open(process->pid, "mem", O_RDONLY);
	now = read_sample(process, memory, symbol);
	if (!now || !is_replaced(symbol->sample, now, symbol->sample_size))
		return false;
	process->has_replaced_code = true;
	perf_map_drop(&process->map, symbol);
	return true;
}

struct perf_symbol *jit_reuse_find(struct jit_process *process, uint64_t address)
{
	struct perf_symbol *symbol = perf_map_find(&process->map, address);

	return symbol && !drop_if_replaced(process, symbol) ? symbol : nullptr;
}

struct due {
	uint64_t from, addresses[CHECKS_AT_ONCE];
	size_t count;
};

static void gather_due(void *context, const struct perf_symbol *symbol)
{
	struct due *due = context;

	if (symbol->is_used && symbol->sample && symbol->start >= due->from &&
	    due->count < CHECKS_AT_ONCE)
		due->addresses[due->count++] = symbol->start;
}

void jit_reuse_check_used(struct jit_process *process)
{
	struct due due = {.from = process->next_checked_address};

	if (process->engine != ENGINE_HOTSPOT)
		return;
	perf_map_visit(&process->map, gather_due, &due);
	for (size_t i = 0; i < due.count; i++)
		jit_reuse_find(process, due.addresses[i]);
	process->next_checked_address =
		due.count == CHECKS_AT_ONCE ? due.addresses[due.count - 1] + 1 : 0;
}
