#include "placement/setup_costs.h"

#include "base/numbers.h"
#include "kernel/counts.h"

#include <sys/param.h>
#include <unistd.h>

/* A loader maps the whole file to reserve its addresses, and then maps its code over that. */
static constexpr double MAPPINGS_FOR_EACH_LOAD = 2;

static struct binaries *binaries_of(const struct charges *charges)
{
	return charges->placement->binaries;
}

/*
 * A thread's first hit allocates its stack of calls. A process's also allocates a row, and may make
 * the kernel map its page for single steps.
 */
static void price_first_hits(struct prices *prices, volatile struct control *control)
{
	struct memory_prices memory = prices_of_memory(prices);
	double page_size = getpagesize();

	control->new_thread_ns =
		(uint32_t)(memory.page_ns * ceil(CALL_STACK_SIZE_MOST / page_size));
	control->new_process_ns = control->new_thread_ns +
				  (uint32_t)(memory.page_ns * ceil(sizeof(struct row) / page_size) +
					     memory.mapping_ns);
}

void charges_start(struct charges *charges)
{
	struct kernel *kernel = binaries_of(charges)->kernel;

	charges->prices.kernel = kernel;
	if (binaries_of(charges)->request->regions.count)
		price_first_hits(&charges->prices, kernel_control(kernel));
	charges_tell_kernel(charges);
}

void charges_close(struct charges *charges)
{
	ARRAY_FREE(&charges->regions);
	ARRAY_FREE(&charges->unsettled);
}

static int note_changes(struct charges *charges, const struct file *file,
			struct code_changes changes)
{
	ARRAY_EACH(changed, &charges->unsettled)
		if (changed->file == file) {
			changed->changes.mappings += changes.mappings;
			changed->changes.forks += changes.forks;
			changed->changes.removals += changes.removals;
			return 0;
		}
	return ARRAY_ADD(&charges->unsettled, (struct changed_file){file, changes});
}

static int note_fork(struct charges *charges, const struct process *parent)
{
	int status = 0;

	if (parent && parent->probed)
		ARRAY_EACH(file_plan, &parent->probed->plans)
			status = status
					 ?: note_changes(
						    charges, file_plan->file,
						    (struct code_changes){
							    .removals = !file_plan->file->system_wide.file,
							    .forks = 1});
	return status;
}

enum use {
	USE_UNKNOWN, /* the program has never been looked at */
	USE_NEVER,
	USE_SEEN,
};

static enum use use_of(const struct binaries *binaries, struct file_id program,
		       const struct file *file)
{
	enum use use = file_id_equal(file->id, program) ? USE_SEEN : USE_UNKNOWN;

	ARRAY_EACH(file_set, &binaries->file_sets)
		if (use != USE_SEEN && file_id_equal((*file_set)->files.items[0]->id, program))
			use = file_set_has_file(*file_set, file) ? USE_SEEN : USE_NEVER;
	return use;
}

/* The file's breakpoints are written into what the process maps. */
static bool reaches(const struct file *file, const struct process *process)
{
	return file->regions.count &&
	       (file->system_wide.file ||
		(process && process->probed && file_set_has_file(process->probed, file)));
}

/* A program loads all that it has been seen with. A target that is new may load any library. */
static int note_exec(struct charges *charges, const struct process *process,
		     const struct ring_event *event)
{
	const struct binaries *binaries = binaries_of(charges);
	int status = 0;

	ARRAY_EACH(each, &binaries->files) {
		const struct file *file = *each;
		enum use use =
			reaches(file, process) ? use_of(binaries, event->program, file) : USE_NEVER;

		if (use == USE_SEEN || (use == USE_UNKNOWN && event->kind == RING_EXEC &&
					!elf_file_facts(file->elf)->is_program))
			status = status
					 ?: note_changes(
						    charges, file,
						    (struct code_changes){
							    .mappings = MAPPINGS_FOR_EACH_LOAD});
	}
	return status;
}

static void mark_plugins(const struct file_set *with, const struct file_set *without)
{
	ARRAY_EACH(file_plan, &with->plans)
		file_plan->file->is_plugin |= !file_set_has_file(without, file_plan->file);
}

void charges_find_plugins(const struct process *process)
{
	if (!process->probed || process->probed->files.items[0] != process->file_set->files.items[0])
		return;
	mark_plugins(process->probed, process->file_set);
	mark_plugins(process->file_set, process->probed);
}

/* The event does not say which file it is about, so all plugins count as loaded again. */
static int note_unloaded(struct charges *charges, const struct process *process)
{
	const struct binaries *binaries = binaries_of(charges);
	int status = 0;

	ARRAY_EACH(file, &binaries->files)
		if (!status && (*file)->is_plugin && process && process->file_set &&
		    reaches(*file, process) && use_of(binaries, process->program, *file) == USE_SEEN)
			status = note_changes(
				charges, *file,
				(struct code_changes){.mappings = MAPPINGS_FOR_EACH_LOAD});
	return status;
}

int charges_event(struct charges *charges, const struct ring_event *event)
{
	const struct placement *placement = charges->placement;

	switch (event->kind) {
	case RING_FORK:
		return note_fork(charges, placement_find(placement, (pid_t)event->detail));
	case RING_EXEC:
	case RING_UNTRACED_EXEC:
		return note_exec(charges, placement_find(placement, (pid_t)event->pid), event);
	case RING_MAPPED:
		return event->has_unloaded
			       ? note_unloaded(charges,
					       placement_find(placement, (pid_t)event->pid))
			       : 0;
	default:
		return 0;
	}
}

/* A file's breakpoints, one after another. Sites at one address share one, and are neighbours. */
struct cursor {
	const struct binaries *binaries;
	const struct file *file;
	size_t next;
	const struct known_site *site;
};

static bool next_breakpoint(struct cursor *cursor)
{
	while (cursor->next < cursor->binaries->sites.count) {
		const struct known_site *known = &cursor->binaries->sites.items[cursor->next++];

		if (known->file == cursor->file &&
		    (!cursor->site || cursor->site->site.offset != known->site.offset)) {
			cursor->site = known;
			return true;
		}
	}
	return false;
}

static bool is_attached(const struct cursor *cursor)
{
	return cursor->binaries->regions.items[cursor->site->region].is_attached;
}

/* Too many pages, if anything: each change of page counts, up to all that lie in between. */
static struct breakpoints count_breakpoints(struct cursor cursor)
{
	uint64_t page_size = getpagesize(), last = UINT64_MAX, lowest = UINT64_MAX, highest = 0;
	struct breakpoints found = {};

	while (next_breakpoint(&cursor))
		if (is_attached(&cursor)) {
			uint64_t page = cursor.site->site.offset / page_size;

			found.count++;
			found.pages += page != last;
			last = page;
			lowest = MIN(lowest, page);
			highest = MAX(highest, page);
		}
	found.pages = MIN(found.pages, highest - lowest + 1);
	return found;
}

static void settle_file(struct charges *charges, const struct changed_file *changed)
{
	struct cursor cursor = {.binaries = binaries_of(charges), .file = changed->file};
	struct breakpoint_prices prices = {.page_ns = prices_of_memory(&charges->prices).page_ns};
	struct code_changes changes = changed->changes;
	double system_wide_ns, alone_ns, removal_ns;

	if (changes.mappings || changes.removals)
		prices = prices_of_breakpoints(&charges->prices);
	system_wide_ns = breakpoint_share_ns(prices, count_breakpoints(cursor), changes);
	alone_ns = breakpoint_share_ns(prices, (struct breakpoints){1, 1}, changes);
	removal_ns = changes.removals * (prices.write_ns + prices.page_ns);
	while (next_breakpoint(&cursor)) {
		struct setup_charge *charge = &charges->regions.items[cursor.site->region];
		double cost_ns = COLD_FACTOR * ((is_attached(&cursor) ? system_wide_ns : alone_ns) +
						(charge->was_hit ? removal_ns : 0));

		charge->potential_ns += cost_ns;
		if (is_attached(&cursor)) {
			charge->paid_ns += cost_ns;
			charges->setup_ns += cost_ns;
		}
	}
}

int charges_settle(struct charges *charges)
{
	while (charges->regions.count < binaries_of(charges)->regions.count)
		if (!ARRAY_PUSH(&charges->regions))
			return -ENOMEM;
	ARRAY_EACH(changed, &charges->unsettled)
		settle_file(charges, changed);
	charges->unsettled.count = 0;
	return 0;
}

void charges_of_hooks(struct charges *charges, double costs_ns[HOOK_GROUP_COUNT])
{
	struct kernel *kernel = binaries_of(charges)->kernel;
	struct cpu_totals totals = counts_of_cpus(kernel);
	/* Light markers have a program of their own before each hook. */
	double dispatch_ns =
		prices_dispatch_ns(&charges->prices) * (1 + kernel_settings(kernel)->light_markers);

	for (int group = 0; group < HOOK_GROUP_COUNT; group++)
		costs_ns[group] = (double)totals.hooks[group].ns +
				  (double)totals.hooks[group].hits * dispatch_ns;
}

double charges_of_thread(struct charges *charges)
{
	struct hook_totals totals = counts_of_cpus(binaries_of(charges)->kernel).hooks[HOOKS_THREAD];

	return 2 * ((double)totals.ns / (double)MAX(totals.hits, 1) +
		    prices_dispatch_ns(&charges->prices));
}

/* A hit passes the link of every process that probes the file for itself. */
static void weigh_links(struct charges *charges)
{
	const struct binaries *binaries = binaries_of(charges);
	double link_ns = 0;

	ARRAY_EACH(file, &binaries->files)
		(*file)->own_links = 0;
	ARRAY_EACH(process, &charges->placement->processes)
		if ((*process)->probed)
			ARRAY_EACH(file_plan, &(*process)->probed->plans) {
				file_plan->file->own_links += !file_plan->file->system_wide.file;
				if (file_plan->file->own_links == 2 && file_plan->sites.all.count)
					link_ns = prices_link_ns(&charges->prices, (*process)->pid);
			}
	ARRAY_EACH(file, &binaries->files)
		ARRAY_EACH(region, &(*file)->regions)
			if (*region < USER_REGION_LIMIT)
				kernel_gates(binaries->kernel)[*region].links_ns =
					(uint64_t)(link_ns * (double)excess((*file)->own_links, 1));
}

void charges_tell_kernel(struct charges *charges)
{
	const struct binaries *binaries = binaries_of(charges);
	uint64_t programs = 0;

	weigh_links(charges);
	ARRAY_EACH(file_set, &binaries->file_sets)
		ARRAY_EACH(file_plan, &(*file_set)->plans)
			if (file_plan->file->system_wide.file)
				programs |= PROGRAM_BIT((*file_set)->files.items[0]->id.inode);
	kernel_control(binaries->kernel)->system_wide_programs = programs;
}
