#include "placement/internal.h"

size_t placement_process_count(const struct placement *placement)
{
	return placement->processes.count;
}

struct process *placement_process_at(const struct placement *placement, size_t index)
{
	return &placement->processes.items[index]->process;
}

struct process *placement_find(const struct placement *placement, pid_t pid)
{
	size_t index;

	return lookup_find(&placement->process_index, &pid, sizeof(pid), &index)
		       ? placement_process_at(placement, index)
		       : nullptr;
}

int placement_add(struct placement *placement, struct process process)
{
	struct placed_process *target = malloc(sizeof(*target));

	if (!target || ARRAY_ADD(&placement->processes, target)) {
		free(target);
		return -ENOMEM;
	}
	*target = (struct placed_process){.process = process};
	return lookup_set(&placement->process_index, &process.pid, sizeof(pid_t),
			  placement->processes.count - 1);
}

void process_table_remove(struct placement *placement, struct process *process)
{
	struct placed_process *last = placement->processes.items[--placement->processes.count];
	size_t index;

	lookup_find(&placement->process_index, &process->pid, sizeof(pid_t), &index);
	placement->processes.items[index] = last;
	lookup_set(&placement->process_index, &last->process.pid, sizeof(pid_t), index);
	lookup_remove(&placement->process_index, &process->pid, sizeof(pid_t));
	free(placed(process));
}

void placement_change_all(struct placement *placement, uint64_t since_ns)
{
	ARRAY_EACH(target, &placement->processes)
		process_take_change(&(*target)->process, since_ns);
}
