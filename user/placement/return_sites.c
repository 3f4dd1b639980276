/*
 * Probes return sites as callers turn up, and tells the BPF programs which are probed. A site in
 * its region's own file goes wherever the region does. One in another file belongs to a process.
 */
#include "placement/placement.h"

#include "base/cleanup.h"
#include "binaries/identity.h"
#include "kernel/counts.h"
#include "kernel/uprobes.h"

/* Return addresses that turn up, for one process and for one group. Generated code has any number.
 */
enum {
	CALLER_LIMIT = 4096
};

static bool find_bias(const struct mappings *mappings, const struct file *file, uint64_t *bias)
{
	ARRAY_EACH(mapping, &mappings->files)
		if (file->elf && file_id_equal(mapping->id, file->id))
			return elf_file_load_bias(file->elf, mapping->start, mapping->offset, bias);
	return false;
}

static bool has_key(const struct process *process, struct return_key key)
{
	ARRAY_EACH(known, &process->returns)
		if (known->key.address == key.address && known->key.group == key.group)
			return true;
	return false;
}

static bool has_site(const struct process *process, uint32_t site)
{
	ARRAY_EACH(known, &process->returns)
		if (known->site == site)
			return true;
	return false;
}

static int add_to_process(struct process *process, struct return_key key, uint32_t site,
			  const struct file *file)
{
	key.pid = process->pid;
	return has_key(process, key) ? 0
				     : ARRAY_ADD(&process->returns,
						 (struct process_return){key, site, file, false});
}

int placement_answer_returns(const struct placement *placement, struct process *process)
{
	int status = 0;

	ARRAY_EACH(known, &process->returns)
		if (!status && !TAKE_OR(known->is_answered, true))
			status = binaries_answer_return(placement->binaries, known->key, known->site);
	return status;
}

void placement_forget_returns(const struct placement *placement, struct process *process,
			      const struct file_set *kept)
{
	const struct binaries *binaries = placement->binaries;
	size_t count = 0;

	ARRAY_EACH(known, &process->returns) {
		if (kept && (!known->file || file_set_has_file(kept, known->file)) &&
		    file_set_has_file(kept, binaries->regions.items[known->key.group].file))
			process->returns.items[count++] = *known;
		else
			uprobes_forget_return(binaries->kernel, known->key);
	}
	process->returns.count = count;
	if (!count)
		ARRAY_FREE(&process->returns);
}

int placement_plan_returns(const struct placement *placement, struct process *process)
{
	const struct binaries *binaries = placement->binaries;
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = 0;

	placement_forget_returns(placement, process, process->file_set);
	ARRAY_EACH(file_plan, &process->file_set->plans) {
		/* A link for each of a shared file's many users waits until it is needed. */
		if (file_plan->file->system_wide.file)
			continue;
		ARRAY_EACH(number, &file_plan->foreign_sites.all) {
			const struct known_site *known = &binaries->sites.items[*number];
			uint64_t home, away;

			if (status || has_site(process, *number))
				continue;
			if (!mappings.files.count &&
			    identity_read_mappings(binaries->kernel, process->pid, &mappings))
				return 0;
			if (find_bias(&mappings, file_plan->file, &home) &&
			    find_bias(&mappings, known->file, &away)) {
				struct return_key key = return_key_of(binaries, known);

				key.address += away - home;
				status = add_to_process(process, key, *number, known->file);
			}
		}
	}
	return status;
}

/* The file in whose code a return address lies, which it then gives as an ELF address. */
static struct file *find_caller(const struct process *process, const struct mappings *mappings,
				uint64_t *address)
{
	struct function_bounds bounds;
	uint64_t bias;

	ARRAY_EACH(file, &process->probed->files) {
		if (find_bias(mappings, *file, &bias) &&
		    elf_file_function_at((*file)->elf, *address - bias, &bounds)) {
			*address -= bias;
			return *file;
		}
	}
	return nullptr;
}

static int learn_everywhere(struct placement *placement, struct return_key key, uint32_t site)
{
	key.pid = 0;
	return binaries_add_return_site(placement->binaries, site) ?: placement_apply(placement) ?:
	       binaries_answer_return(placement->binaries, key, site);
}

static int set_idle(const struct placement *placement, uint32_t site, bool is_idle)
{
	const struct binaries *binaries = placement->binaries;
	struct known_site *known = &binaries->sites.items[site];
	int status = 0;

	known->is_idle = is_idle;
	if (known->file == binaries->regions.items[known->region].file)
		return binaries_answer_return(binaries, return_key_of(binaries, known), site);
	ARRAY_EACH(process, &placement->processes)
		ARRAY_EACH(each, &(*process)->returns)
			if (!status && each->site == site && each->is_answered)
				status = binaries_answer_return(binaries, each->key, site);
	return status;
}

/* Whether no call awaits the site, and none has since the last time that this was asked. */
static bool is_unused(const struct binaries *binaries, struct known_site *known)
{
	struct awaited_returns awaited;

	return !counts_of_returns(binaries->kernel, return_key_of(binaries, known).address,
				  &awaited) &&
	       TAKE_OR(known->awaited, awaited.begun) == awaited.begun &&
	       awaited.begun == awaited.ended;
}

int placement_drop_idle_site(struct placement *placement, uint32_t site)
{
	struct binaries *binaries = placement->binaries;
	struct known_site *known =
		site < binaries->sites.count ? &binaries->sites.items[site] : nullptr;
	int status;

	if (!known || !known->file || known->site.action.role != SITE_RETURNED || known->is_idle ||
	    uprobes_are_backed_up(binaries->kernel) || !is_unused(binaries, known))
		return 0;
	status = set_idle(placement, site, true);
	/* A call may have begun before it could see that. */
	return status
		       ?: is_unused(binaries, known) ? placement_apply(placement)
						    : set_idle(placement, site, false);
}

static int restore_site(struct placement *placement, uint32_t site)
{
	placement->binaries->sites.items[site].is_idle = false;
	return placement_apply(placement) ?: set_idle(placement, site, false);
}

int placement_learn_caller(struct placement *placement, struct return_key key)
{
	struct process *process = placement_find(placement, (pid_t)key.pid);
	CLEANUP(mappings_free) struct mappings mappings = {};
	struct binaries *binaries = placement->binaries;
	struct file *home, *file;
	struct return_answer answer;
	uint64_t address;
	uint32_t site;
	int status;

	if (uprobes_find_return(binaries->kernel, key, &answer))
		return answer.is_idle ? restore_site(placement, answer.site_number) : 0;
	/* Unless it is answered, it asks again. */
	home = key.group < binaries->regions.count ? binaries->regions.items[key.group].file
						  : nullptr;
	if (!home || !process || !process->probed || !file_set_has_file(process->probed, home))
		return 0;
	if (process->returns.count >= CALLER_LIMIT ||
	    binaries->regions.items[key.group].return_sites.all.count >= CALLER_LIMIT) {
		kernel_control(binaries->kernel)->has_too_many_callers = true;
		return 0;
	}
	if (identity_read_mappings(binaries->kernel, process->pid, &mappings) ||
	    !find_bias(&mappings, home, &address))
		return 0;
	address += key.address;
	file = find_caller(process, &mappings, &address);
	if (!file && process->changed_ns)
		return 0;
	site = NO_SITE;
	status = file ? binaries_plan_return_site(binaries, key.group, file, address, &site) : 0;
	if (status || (file == home && site != NO_SITE))
		return status ?: learn_everywhere(placement, key, site);
	return add_to_process(process, key, site, file) ?: placement_apply_to(placement, process);
}
