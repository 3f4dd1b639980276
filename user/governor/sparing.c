/* Keeps every region exact in the processes where that is cheap, while others are sampled. */
#include "governor/internal.h"

#include "base/cleanup.h"
#include "base/clock.h"

#include <sys/param.h>

/* A process is busy if its probes have lately cost this share of the busiest one's. */
static constexpr double BUSY_SHARE = 0.5;
enum {
	/* Each needs a link before system-wide probes can go, and a surge lasts until then. */
	SYSTEM_WIDE_MOST = 4,
	EVICTIONS_MOST = 8 /* in a row; each one has cost a surge */
};

static struct spared_process *find(const struct sparing *sparing, uint32_t pid)
{
	ARRAY_EACH(process, &sparing->processes)
		if (process->pid == pid)
			return process;
	return nullptr;
}

static double cost_of(const struct sparing *sparing, uint32_t pid)
{
	size_t index;

	return lookup_find(&sparing->cost_index, &pid, sizeof(pid), &index)
		       ? sparing->costs.items[index]
		       : 0;
}

static int note_cost(struct sparing *sparing, const struct work_record *record)
{
	size_t index = sparing->costs.count;
	int status = lookup_intern(&sparing->cost_index, &record->pid, sizeof(record->pid), nullptr,
				   0, &index);

	if (status || (index == sparing->costs.count && !ARRAY_PUSH(&sparing->costs)))
		return -ENOMEM;
	sparing->costs.items[index] += (double)record->probe_ns;
	return 0;
}

static void forget_lapsed(struct sparing *sparing, struct attacher *attacher)
{
	for (pid_t pid; sparing->processes.count && (pid = attacher_next_lapse(attacher));) {
		struct spared_process *process = find(sparing, pid);

		if (process)
			*process = sparing->processes.items[--sparing->processes.count];
		if (attacher_is_spared(attacher, pid))
			attacher_spare(attacher, pid, false);
	}
}

int sparing_take_records(struct governor *governor, struct stretch *stretch)
{
	struct sparing *sparing = &governor->sparing;
	size_t kept = 0;
	int status = 0;

	forget_lapsed(sparing, governor->options.attacher);
	lookup_free(&sparing->cost_index);
	sparing->costs.count = 0;
	for (size_t i = 0; !status && i < stretch->count; i++) {
		const struct work_record *record = &stretch->records[i];

		status = record->probe_ns ? note_cost(sparing, record) : 0;
		if (!find(sparing, record->pid))
			stretch->records[kept++] = *record;
	}
	stretch->count = kept;
	return status;
}

/* The breakpoints of a spared process would be copied to its children, and charged to nobody. */
static bool can_spare(const struct governor *governor)
{
	return !governor->budget.slow_removal && !budget_pays_for_setup(&governor->budget) &&
	       !kernel_settings(governor->options.kernel)->light_markers &&
	       !attacher_has_failed_spared(governor->options.attacher);
}

int sparing_choose(struct governor *governor)
{
	struct sparing *sparing = &governor->sparing;
	AUTO_FREE pid_t *pids = nullptr;
	double most_ns = 0;
	size_t count = 0, quiet = 0;
	int status = can_spare(governor)
			     ? attacher_list_processes(governor->options.attacher, &pids, &count)
			     : 0;

	ARRAY_EACH(cost_ns, &sparing->costs)
		most_ns = MAX(most_ns, *cost_ns);
	for (size_t i = 0; i < count; i++)
		if (cost_of(sparing, pids[i]) < BUSY_SHARE * most_ns && !find(sparing, pids[i]))
			pids[quiet++] = pids[i];
	if (quiet > SYSTEM_WIDE_MOST &&
	    attacher_state_of(governor->options.attacher, EVERY_PROCESS).has_links)
		quiet = 0;
	for (size_t i = 0; !status && i < quiet && sparing->processes.count < SPARED_LIMIT; i++) {
		struct spared_process process = {pids[i], .is_exact = !sparing->has_sampled};

		if (attacher_spare(governor->options.attacher, pids[i], true))
			status = ARRAY_ADD(&sparing->processes, process);
	}
	sparing->has_sampled = true;
	return status;
}

/* Evicts those whose probes have lately cost at least so much. */
static int evict(struct governor *governor, double least_ns)
{
	struct sparing *sparing = &governor->sparing;
	size_t count = sparing->processes.count, kept = 0;

	ARRAY_EACH(process, &sparing->processes)
		if (cost_of(sparing, process->pid) < least_ns)
			sparing->processes.items[kept++] = *process;
		else
			attacher_spare(governor->options.attacher, (pid_t)process->pid, false);
	sparing->processes.count = kept;
	return kept < count ? attacher_apply(governor->options.attacher) : 0;
}

int sparing_end(struct governor *governor)
{
	return evict(governor, 0);
}

bool sparing_is_review_due(const struct governor *governor)
{
	return governor->budget.spared_too_expensive ||
	       (governor->sparing.processes.count && !can_spare(governor));
}

int sparing_evict_busy(struct governor *governor)
{
	struct sparing *sparing = &governor->sparing;
	bool is_over = TAKE_OR(governor->budget.spared_too_expensive, false);
	double most_ns = 0;

	if (governor->measured_ns - TAKE_OR(sparing->evicted_ns, governor->measured_ns) > NS_PER_S)
		sparing->evictions = 0;
	ARRAY_EACH(process, &sparing->processes)
		most_ns = MAX(most_ns, cost_of(sparing, process->pid));
	if (!is_over || ++sparing->evictions > EVICTIONS_MOST)
		most_ns = 0;
	return evict(governor, BUSY_SHARE * most_ns);
}

int sparing_report(struct governor *governor, enum report_kind kind, struct budget_report *report)
{
	struct sparing *sparing = &governor->sparing;
	size_t kept = 0;
	int status = 0;

	ARRAY_EACH(process, &sparing->processes) {
		if (process->is_exact)
			status = status ?: ARRAY_ADD(&report->exact_pids, process->pid);
		process->is_exact |= kind != REPORT_SO_FAR;
		if (attacher_is_spared(governor->options.attacher, (pid_t)process->pid))
			sparing->processes.items[kept++] = *process;
	}
	sparing->processes.count = kept;
	if (kind != REPORT_SO_FAR)
		sparing->has_sampled = governor->is_sampling;
	return status;
}

void sparing_free(struct sparing *sparing)
{
	ARRAY_FREE(&sparing->processes);
	ARRAY_FREE(&sparing->costs);
	lookup_free(&sparing->cost_index);
}
