#include "profiler/parked.h"

#include <string.h>
#include <sys/param.h>

/* How far from runtime.gopark the function may be that tells why. */
static constexpr size_t TELLING_FRAMES = 4;
/* Polls come at uneven times. This is the mean of the pauses' squares, over their mean's. */
static constexpr double SPREAD = 1.1;

/* By the start of a name. Go's own numbers for these differ in each release. */
static const struct {
	const char *function;
	enum wait_cause cause;
} PARKERS[] = {
	{"time.Sleep", WAIT_SLEEP},	   {"runtime.netpollblock", WAIT_POLL},
	{"runtime.semacquire", WAIT_LOCK}, {"sync.", WAIT_LOCK},
	{"runtime.chan", WAIT_LOCK},	   {"runtime.selectgo", WAIT_LOCK},
};

static struct elf_file *elf_numbered(const struct profile_files *files, uint32_t id)
{
	const struct file *binary = profile_files_binary(files, id);

	return binary ? binary->elf : profile_files_find(files, id)->elf;
}

struct code_range parked_find_variables(const struct profile_files *files,
					const struct mappings *mappings)
{
	ARRAY_EACH(mapping, &mappings->files) {
		struct code_range section;
		struct elf_file *elf;
		uint64_t bias;
		size_t id;

		elf = lookup_find(&files->seen, &mapping->id, sizeof(mapping->id), &id)
			      ? elf_numbered(files, id)
			      : nullptr;
		if (elf && elf_file_facts(elf)->is_go && elf_file_section(elf, ".bss", &section) &&
		    elf_file_load_bias(elf, mapping->start, mapping->offset, &bias))
			return (struct code_range){section.address + bias, section.size};
	}
	return (struct code_range){};
}

static bool is_in(const struct profile_files *files, struct code_location code, const char *prefix)
{
	struct elf_file *elf = elf_numbered(files, code.file);
	struct function_bounds function;
	uint64_t address;

	return elf && elf_file_address(elf, code.offset, &address) &&
	       elf_file_function_at(elf, address, &function) && function.symbol &&
	       !strncmp(function.symbol, prefix, strlen(prefix));
}

static enum wait_cause cause_of(const struct profile_files *files, const struct tally_key *key,
				const struct callers *callers)
{
	if (key->cause == CAUSE_RUNNABLE)
		return WAIT_RUNQUEUE;
	for (size_t depth = 0; depth < MIN(callers->count, TELLING_FRAMES); depth++)
		for (size_t i = 0; i < LENGTH(PARKERS); i++)
			if (is_in(files, callers->locations[depth], PARKERS[i].function))
				return PARKERS[i].cause;
	return WAIT_OTHER;
}

double parked_variance(const struct tally_key *key, const struct profile_tally *tally)
{
	double each_ns = key->weight * (double)tally->amount / (double)MAX(tally->observed, 1);

	return SPREAD * each_ns * each_ns * (double)tally->second;
}

void parked_add(const struct profile_files *files, const struct tally_key *key,
		const struct profile_tally *tally, const struct callers *callers,
		struct stack_path *path)
{
	double weight = key->weight, ns = weight * (double)tally->amount;
	struct slot_sum *sum;

	if (key->cause == CAUSE_POLL) {
		path->polls.ns += (double)tally->amount;
		path->polls.count += (double)tally->observed / weight;
		return;
	}
	sum = &path->parked.of[cause_of(files, key, callers)];
	sum->value += ns;
	sum->variance += parked_variance(key, tally);
}

uint64_t parked_changes(const struct profile_files *files, const struct tally_key *key,
			const struct profile_tally *tally)
{
	uint64_t steady = (uint64_t)tally->polled.count * tally->polled.count;
	struct callers callers;
	enum wait_cause cause;

	if (!stack_sampler_callers(files->stack_sampler, key->callers, &callers))
		return 0;
	cause = cause_of(files, key, &callers);
	/* One sleep after another looks like a single one. */
	if (cause == WAIT_SLEEP)
		return tally->observed;
	/* Polls that each read a part of the list differ, also where nothing has moved. */
	if (cause == WAIT_LOCK && key->weight > 1)
		return 0;
	return 2 * (tally->second - MIN(tally->second, steady));
}

bool parked_is_idle(const struct profile_files *files, const struct tally_key *key)
{
	struct callers callers;

	if (key->cause == CAUSE_POLL)
		return true;
	if (!is_of_goroutines(key) || key->truncation ||
	    !stack_sampler_callers(files->stack_sampler, key->callers, &callers))
		return false;
	for (size_t i = 0; i < MIN(callers.count, STACK_DEPTH_LIMIT); i++)
		if (!is_in(files, callers.locations[i], "runtime."))
			return false;
	return true;
}
