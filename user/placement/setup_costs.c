/* What breakpoints cost besides their hits: the kernel writes them into each new mapping. */
#include "placement/internal.h"

#include "kernel/control.h"

#include <sys/param.h>
#include <unistd.h>

/* A loader maps the whole file to reserve its addresses, and then maps its code over that. */
static constexpr double MAPPINGS_FOR_EACH_LOAD = 2;

static int note_changes(struct placement *placement, const struct file *file,
			struct code_changes changes)
{
	ARRAY_EACH(changed, &placement->uncharged)
		if (changed->file == file) {
			changed->changes.mappings += changes.mappings;
			changed->changes.forks += changes.forks;
			changed->changes.removals += changes.removals;
			return 0;
		}
	return ARRAY_ADD(&placement->uncharged, (struct changed_file){file, changes});
}

static int note_fork(struct placement *placement, const struct process *parent)
{
	int status = 0;

	if (parent && parent->probed)
		ARRAY_EACH(file_plan, &parent->probed->plans)
			status = status
					 ?: note_changes(placement, file_plan->file,
							 (struct code_changes){
								 .removals = !is_system_wide(
									 file_plan->file),
								 .forks = 1});
	return status;
}

enum use {
	USE_UNKNOWN, /* the program has never been scanned */
	USE_NEVER,
	USE_SEEN,
};

static enum use use_of(const struct binaries *binaries, struct file_id program,
		       const struct file *file)
{
	enum use use = file_id_equal(file->id, program) ? USE_SEEN : USE_UNKNOWN;

	ARRAY_EACH(file_set, &binaries->file_sets)
		if (use != USE_SEEN && file_id_equal(executable_of(*file_set)->id, program))
			use = file_set_has_file(*file_set, file) ? USE_SEEN : USE_NEVER;
	return use;
}

/* The file's breakpoints are written into what the process maps. */
static bool reaches(const struct file *file, const struct process *process)
{
	return file->regions.count &&
	       (is_system_wide(file) ||
		(process && process->probed && file_set_has_file(process->probed, file)));
}

/* A program loads all that it has been seen with. A target that is new may load any library. */
static int note_exec(struct placement *placement, const struct process *process,
		     const struct ring_event *event)
{
	const struct binaries *binaries = placement->options.binaries;
	int status = 0;

	ARRAY_EACH(each, &binaries->files) {
		const struct file *file = *each;
		enum use use =
			reaches(file, process) ? use_of(binaries, event->program, file) : USE_NEVER;

		if (use == USE_SEEN || (use == USE_UNKNOWN && event->kind == RING_EXEC &&
					!elf_file_facts(file->elf)->is_program))
			status = status
					 ?: note_changes(
						    placement, file,
						    (struct code_changes){
							    .mappings = MAPPINGS_FOR_EACH_LOAD});
	}
	return status;
}

/* The event does not say which file it is about, so all plugins count as loaded again. */
static int note_unloaded(struct placement *placement, const struct process *process)
{
	const struct binaries *binaries = placement->options.binaries;
	int status = 0;

	ARRAY_EACH(file, &binaries->files)
		if (!status && (*file)->is_plugin && process && process->file_set &&
		    reaches(*file, process) &&
		    use_of(binaries, process->executable, *file) == USE_SEEN)
			status = note_changes(
				placement, *file,
				(struct code_changes){.mappings = MAPPINGS_FOR_EACH_LOAD});
	return status;
}

int setup_costs_note(struct placement *placement, const struct ring_event *event)
{
	switch (event->kind) {
	case RING_FORK:
		return note_fork(placement, placement_find(placement, (pid_t)event->detail));
	case RING_EXEC:
	case RING_UNTRACED_EXEC:
		return event->time_ns <= placement->execs_noted_ns
			       ? 0
			       : note_exec(placement, placement_find(placement, (pid_t)event->pid),
					   event);
	case RING_MAPPED:
		return event->has_unloaded
			       ? note_unloaded(placement,
					       placement_find(placement, (pid_t)event->pid))
			       : 0;
	default:
		return 0;
	}
}

/* A file's breakpoints, one after another. Sites at one address share one, and are neighbours. */
struct cursor {
	const struct binaries *binaries;
	const struct attacher *attacher;
	const struct file *file;
	size_t next;
	const struct known_site *site;
};

static bool next_breakpoint(struct cursor *cursor)
{
	while (cursor->next < cursor->binaries->sites.count) {
		const struct known_site *known = &cursor->binaries->sites.items[cursor->next++];

		if (known->file == cursor->file && known->site.action.role != SITE_CALIBRATION &&
		    (!cursor->site || cursor->site->site.offset != known->site.offset)) {
			cursor->site = known;
			return true;
		}
	}
	return false;
}

static bool is_attached(const struct cursor *cursor)
{
	return attacher_allows(cursor->attacher, cursor->site->region);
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

static int charge_file(struct placement *placement, const struct changed_file *changed)
{
	struct cursor cursor = {placement->options.binaries, placement->options.attacher,
				.file = changed->file};
	struct breakpoint_prices prices = {.page_ns = prices_of_memory(&placement->prices).page_ns};
	struct code_changes changes = changed->changes;
	ARRAY(struct setup_charge) charges = {};
	double attached_ns, alone_ns, removal_ns;
	int status = 0;

	if (changes.mappings || changes.removals)
		prices = prices_of_breakpoints(&placement->prices);
	attached_ns = breakpoint_share_ns(prices, count_breakpoints(cursor), changes);
	alone_ns = breakpoint_share_ns(prices, (struct breakpoints){1, 1}, changes);
	removal_ns = changes.removals * (prices.write_ns + prices.page_ns);
	while (!status && next_breakpoint(&cursor))
		status = ARRAY_ADD(&charges, (struct setup_charge){
						     cursor.site->region,
						     is_attached(&cursor) ? attached_ns : alone_ns,
						     removal_ns});
	if (charges.count)
		governor_charge(placement->governor, charges.items, charges.count);
	ARRAY_FREE(&charges);
	return status;
}

int setup_costs_charge(struct placement *placement)
{
	int status = 0;

	ARRAY_EACH(changed, &placement->uncharged)
		status = status ?: charge_file(placement, changed);
	placement->uncharged.count = 0;
	return status;
}

static int note_ahead(void *context, const struct ring_event *event)
{
	struct placement *placement = context;
	int status;

	if (event->kind != RING_EXEC && event->kind != RING_UNTRACED_EXEC)
		return 0;
	status = setup_costs_note(placement, event);
	placement->execs_noted_ns = MAX(placement->execs_noted_ns, event->time_ns);
	return status;
}

/*
 * Thousands of system-wide probes take a tenth of a second to attach, and each exec in that time
 * pays for those that are in. Charged at once, it makes the budget stop the rest.
 */
int setup_costs_charge_ahead(void *context)
{
	struct placement *placement = context;

	if (!placement->governor)
		return 0;
	return kernel_peek_events(placement->options.kernel, note_ahead, placement)
		       ?: setup_costs_charge(placement);
}

void setup_costs_watch_programs(const struct placement *placement)
{
	uint64_t programs = 0;

	ARRAY_EACH(file_set, &placement->options.binaries->file_sets)
		ARRAY_EACH(plan, &(*file_set)->plans)
			if (is_system_wide(plan->file))
				programs |= PROGRAM_BIT(executable_of(*file_set)->id.inode);
	control_set_system_wide_programs(placement->options.kernel, programs);
}
