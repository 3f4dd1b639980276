/* Return sites outside their region's file. Their addresses differ from process to process. */
#include "placement/internal.h"

#include "base/cleanup.h"
#include "binaries/identity.h"
#include "kernel/uprobes.h"

bool find_load_bias(const struct mappings *mappings, const struct file *file, uint64_t *bias)
{
	ARRAY_EACH(mapping, &mappings->files)
		if (file->elf && file_id_equal(mapping->id, file->id))
			return elf_file_load_bias(file->elf, mapping->start, mapping->offset, bias);
	return false;
}

static bool has_site(const struct placed_process *target, uint32_t site)
{
	ARRAY_EACH(known, &target->returns)
		if (known->site == site)
			return true;
	return false;
}

int process_returns_add(struct placed_process *target, struct process_return added)
{
	ARRAY_EACH(known, &target->returns)
		if (known->key.address == added.key.address && known->key.group == added.key.group)
			return 0;
	added.key.pid = target->process.pid;
	return ARRAY_ADD(&target->returns, added);
}

int process_returns_answer(const struct placement *placement, struct placed_process *target)
{
	int status = 0;

	ARRAY_EACH(known, &target->returns)
		if (!status && !TAKE_OR(known->is_answered, true))
			status = binaries_answer_return(placement->options.binaries, known->key,
							known->site);
	return status;
}

void process_returns_forget(const struct placement *placement, struct placed_process *target,
			    const struct file_set *kept)
{
	const struct binaries *binaries = placement->options.binaries;
	size_t count = 0;

	ARRAY_EACH(known, &target->returns) {
		if (kept && (!known->file || file_set_has_file(kept, known->file)) &&
		    file_set_has_file(kept, binaries->regions.all.items[known->key.group].file))
			target->returns.items[count++] = *known;
		else
			uprobes_forget_return(placement->options.kernel, known->key);
	}
	target->returns.count = count;
	if (!count)
		ARRAY_FREE(&target->returns);
}

int process_returns_plan(const struct placement *placement, struct placed_process *target)
{
	const struct binaries *binaries = placement->options.binaries;
	const struct process *process = &target->process;
	CLEANUP(mappings_free) struct mappings mappings = {};
	int status = 0;

	process_returns_forget(placement, target, process->file_set);
	ARRAY_EACH(plan, &process->file_set->plans) {
		/* A link for each of such a file's many users waits until it is needed. */
		if (is_system_wide(plan->file))
			continue;
		ARRAY_EACH(number, &plan->foreign_sites.all) {
			const struct known_site *known = &binaries->sites.items[*number];
			struct return_key key = return_key_of(binaries, known);
			uint64_t region_bias, caller_bias;

			if (status || has_site(target, *number))
				continue;
			if (!mappings.files.count &&
			    identity_read_mappings(binaries->kernel, process->pid, &mappings))
				return 0;
			if (!find_load_bias(&mappings, plan->file, &region_bias) ||
			    !find_load_bias(&mappings, known->file, &caller_bias))
				continue;
			key.address += caller_bias - region_bias;
			status = process_returns_add(
				target, (struct process_return){key, *number, known->file, false});
		}
	}
	return status;
}
