/*
 * Probes return sites as callers turn up, and detaches those that only other code hits. A site in
 * its region's own file goes wherever the region does. One in another file belongs to a process.
 */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "binaries/identity.h"
#include "kernel/control.h"
#include "kernel/uprobes.h"

/* For one process, and for one group. Generated code has any number of return addresses. */
enum {
	CALLER_LIMIT = 4096
};

static int answer_all(const struct placement *placement, uint32_t site)
{
	const struct binaries *binaries = placement->options.binaries;
	const struct known_site *known = &binaries->sites.items[site];
	int status = 0;

	if (known->file == region_of_site(binaries, known)->file)
		return binaries_answer_return(binaries, return_key_of(binaries, known), site);
	ARRAY_EACH(target, &placement->processes)
		ARRAY_EACH(each, &(*target)->returns)
			if (!status && each->site == site && each->is_answered)
				status = binaries_answer_return(binaries, each->key, site);
	return status;
}

/* Calls stop asking for it only once it is attached. */
static int restore_site(struct placement *placement, uint32_t site)
{
	binaries_set_site_idle(placement->options.binaries, site, false);
	return placement_apply(placement, SYSTEM_WIDE_FIRST) ?: answer_all(placement, site);
}

int return_sites_drop_idle(struct placement *placement, uint32_t site)
{
	struct binaries *binaries = placement->options.binaries;
	const struct known_site *known =
		site < binaries->sites.count ? &binaries->sites.items[site] : nullptr;
	int status;

	if (!known || !known->file || known->site.action.role != SITE_RETURNED || known->is_idle ||
	    uprobes_are_backed_up(binaries->kernel) || !binaries_site_is_unused(binaries, site))
		return 0;
	binaries_set_site_idle(binaries, site, true);
	status = answer_all(placement, site);
	/* A call may have begun before it could see that. */
	return status
		       ?: binaries_site_is_unused(binaries, site)
			  ? placement_apply(placement, SYSTEM_WIDE_FIRST)
			  : restore_site(placement, site);
}

/* The file in whose code a return address lies, which it then gives as an ELF address. */
static struct file *find_caller(const struct file_set *file_set, const struct mappings *mappings,
				uint64_t *address)
{
	struct function_bounds bounds;
	uint64_t bias;

	ARRAY_EACH(file, &file_set->files) {
		if (find_load_bias(mappings, *file, &bias) &&
		    elf_file_function_at((*file)->elf, *address - bias, &bounds)) {
			*address -= bias;
			return *file;
		}
	}
	return nullptr;
}

static int learn_new(struct placement *placement, struct placed_process *target,
		     const struct file *region_file, struct return_key key)
{
	struct binaries *binaries = placement->options.binaries;
	CLEANUP(mappings_free) struct mappings mappings = {};
	const struct process *process = &target->process;
	uint32_t site = NO_SITE;
	struct file *file;
	uint64_t address;
	int status;

	if (identity_read_mappings(binaries->kernel, process->pid, &mappings) ||
	    !find_load_bias(&mappings, region_file, &address))
		return 0;
	address += key.address;
	file = find_caller(process->probed, &mappings, &address);
	if (!file && process->state != STATE_PROBED)
		return 0;
	status = file ? binaries_plan_return_site(binaries, key.group, file, address, &site) : 0;
	if (!status && file == region_file && site != NO_SITE)
		return binaries_add_return_site(binaries, site) ?: restore_site(placement, site);
	return status ?: process_returns_add(target, (struct process_return){key, site, file, false}) ?:
	       apply_to_process(placement, target, process->probed);
}

/* A call that gets no answer here asks again. */
int return_sites_learn(struct placement *placement, struct return_key key)
{
	struct process *process = placement_find(placement, (pid_t)key.pid);
	const struct binaries *binaries = placement->options.binaries;
	const struct region *region = key.group < binaries->regions.all.count
					      ? &binaries->regions.all.items[key.group]
					      : nullptr;
	struct return_answer answer;

	if (uprobes_find_return(binaries->kernel, key, &answer))
		return answer.is_idle ? restore_site(placement, answer.site_number) : 0;
	if (!region || !process || !process->probed ||
	    !file_set_has_file(process->probed, region->file))
		return 0;
	if (placed(process)->returns.count < CALLER_LIMIT &&
	    region->return_sites.all.count < CALLER_LIMIT)
		return learn_new(placement, placed(process), region->file, key);
	control_stop_asking_for_callers(binaries->kernel);
	return 0;
}
