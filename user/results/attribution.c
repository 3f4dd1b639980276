#include "results/attribution.h"

#include "base/cleanup.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* One path, while it is divided among its regions. */
struct division {
	struct attributions *attributions;
	const struct stack_path *path;
	size_t aggregate;
	const double *scale; /* optional, for each slot */
	double unowned;	     /* the share that no inner region has as its self */
	double unowned_before_rivals;
	bool has_met_open_call;
};

/* NULL without memory. Earlier ones may move. */
static struct attribution *find(struct attributions *attributions, size_t aggregate,
				const struct region *region)
{
	size_t index = attributions->all.count;
	const size_t key[] = {aggregate, region->id};

	if (!lookup_find(&attributions->index, key, sizeof(key), &index) &&
	    (ARRAY_ADD(&attributions->all,
		       (struct attribution){.aggregate = aggregate, .region = region}) ||
	     lookup_set(&attributions->index, key, sizeof(key), index)))
		return nullptr;
	return &attributions->all.items[index];
}

struct attribution *attributions_lookup(const struct attributions *attributions, size_t aggregate,
					const struct region *region)
{
	const size_t key[] = {aggregate, region->id};
	size_t index;

	return lookup_find(&attributions->index, key, sizeof(key), &index)
		       ? &attributions->all.items[index]
		       : nullptr;
}

static void add_part(struct slot_sums *sum, const struct stack_path *path, double share,
		     const double *scale)
{
	for (int slot = 0; share > 0 && slot < SLOT_LIMIT; slot++) {
		double factor = scale ? share * scale[slot] : share;

		sum->of[slot].value += factor * path->sums.of[slot].value;
		sum->of[slot].variance += factor * path->sums.of[slot].variance;
		sum->of[slot].switches += factor * path->sums.of[slot].switches;
	}
}

static void add_parked(struct parked_sums *sum, const struct stack_path *path, double share)
{
	for (int cause = 0; cause < WAIT_CAUSE_COUNT; cause++) {
		sum->of[cause].value += share * path->parked.of[cause].value;
		sum->of[cause].variance += share * path->parked.of[cause].variance;
	}
}

static double truncated_parked_ns(const struct stack_path *path)
{
	return path->hiding.is_truncated ? parked_sum(&path->parked).value : 0;
}

/* NULL if the step does not count: an exact region is only what its probes have seen. */
static const struct region *region_of(const struct division *division, const struct path_step *step)
{
	const struct result_inputs *inputs = division->attributions->inputs;
	const struct region *region = region_with_id(inputs->regions, step->region);

	if (!region || step->probed || step->may_be_missed ||
	    coverage_samples_goroutines(inputs->request, region))
		return region;
	return coverage_is_exact(inputs, &division->attributions->processes[division->aggregate],
				 region)
		       ? nullptr
		       : region;
}

static double wall_ns_of(const struct attributions *attributions, const struct stack_path *path)
{
	unsigned off_cpu = off_cpu_slot(attributions->inputs);

	return path->sums.of[SLOT_WALL].value + parked_sum(&path->parked).value +
	       (off_cpu == SLOT_NONE ? 0 : path->sums.of[off_cpu].value);
}

static int add_caller(const struct division *division, const struct path_step *step,
		      struct attribution *callee)
{
	const struct path_step *end = division->path->steps.items + division->path->steps.count;
	double ns = step->share * wall_ns_of(division->attributions, division->path);
	const struct region *region = nullptr;

	for (step++; step < end && step->is_rival;)
		step++;
	for (; step < end && !region; step++)
		region = step->share > 0.5 ? region_of(division, step) : nullptr;
	ARRAY_EACH(caller, &callee->callers)
		if (caller->region == region) {
			caller->ns += ns;
			return 0;
		}
	return ARRAY_ADD(&callee->callers, (struct caller_time){region, ns});
}

/* How much of the path may not be the region's. */
static double doubt_of(const struct division *division, const struct path_step *step,
		       const struct region *region)
{
	const struct process_facts *process =
		&division->attributions->processes[division->aggregate];

	if (step->needs_probes && coverage_ran_unprobed(process, region))
		return coverage_uncounted(division->attributions->inputs, process, region);
	return !step->is_certain;
}

static int take_step(struct division *division, const struct path_step *step,
		     struct attribution *into)
{
	const struct stack_path *path = division->path;
	bool is_innermost_call = step->probed && !division->has_met_open_call;
	bool counts = step->probed != PROBED_EXACTLY && into->region->is_on_stacks;
	double doubt = doubt_of(division, step, into->region), own;

	division->has_met_open_call |= step->probed;
	if (!step->is_rival)
		division->unowned_before_rivals = division->unowned;
	own = fmin(division->unowned_before_rivals * step->share, division->unowned);
	if (is_innermost_call && step->probed == PROBED_EXACTLY)
		add_part(&into->children, path, 1 - division->unowned, division->scale);
	division->unowned -= own;
	add_part(&into->truncated, path, path->hiding.is_truncated, nullptr);
	into->truncated_parked_ns += truncated_parked_ns(path);
	if (step->share > 0.5) {
		into->long_waits += path->long_waits;
		into->longest_wait_ns = MAX(into->longest_wait_ns, path->longest_wait_ns);
		ARRAY_EACH(wait, &path->longest)
			if (stack_waits_keep(&into->longest, wait,
					     division->attributions->inputs->request->slowest))
				return -ENOMEM;
	}
	if (!counts)
		return 0;
	add_part(&into->doubtful, path, doubt, division->scale);
	add_part(&into->doubtful_self, path, doubt * division->unowned_before_rivals,
		 division->scale);
	if (step->share == 0)
		return 0;
	into->has_missed_calls |= step->may_be_missed;
	add_part(&into->total, path, step->share, division->scale);
	add_part(&into->self, path, own, division->scale);
	add_parked(&into->parked_total, path, step->share);
	add_parked(&into->parked_self, path, own);
	add_part(&into->guessed, path, doubt * step->share, division->scale);
	into->long_wait_ns += step->share * path->long_wait_ns;
	return add_caller(division, step, into)
		       ?: step->share > 0.5
			  ? histogram_merge(&into->ended_waits, &path->ended_waits)
			  : 0;
}

/* That of the innermost open call, if it is exact and the children have been measured against it.
 */
static int find_scale(struct division *division, double scale[SLOT_LIMIT])
{
	ARRAY_EACH(step, &division->path->steps) {
		const struct region *region = step->probed ? region_of(division, step) : nullptr;
		const struct attribution *parent;

		if (!region)
			continue;
		parent = find(division->attributions, division->aggregate, region);
		if (!parent)
			return -ENOMEM;
		for (int slot = 0; step->probed == PROBED_EXACTLY && slot < SLOT_LIMIT; slot++)
			scale[slot] = 1 - parent->children_excess[slot];
		division->scale = step->probed == PROBED_EXACTLY ? scale : nullptr;
		break;
	}
	return 0;
}

static int divide(struct attributions *attributions, const struct stack_path *path,
		  size_t aggregate)
{
	struct division division = {attributions, path, aggregate, .unowned = 1};
	struct process_attribution *process = &attributions->of_processes[aggregate];
	double scale[SLOT_LIMIT];
	int status = find_scale(&division, scale);

	ARRAY_EACH(step, &path->steps) {
		const struct region *region = status ? nullptr : region_of(&division, step);
		struct attribution *into = region ? find(attributions, aggregate, region) : nullptr;

		if (region)
			status = into ? take_step(&division, step, into) : -ENOMEM;
	}
	add_part(&process->outside, path, division.unowned, nullptr);
	add_part(&process->truncated, path, path->hiding.is_truncated, nullptr);
	process->truncated_parked_ns += truncated_parked_ns(path);
	process->polls.ns += path->polls.ns;
	process->polls.count += path->polls.count;
	process->long_wait_ns += division.unowned * path->long_wait_ns;
	return status;
}

static int divide_all(struct attributions *attributions)
{
	size_t aggregate;
	int status = 0;

	ARRAY_EACH(path, &attributions->inputs->stacks->paths)
		if (!status &&
		    deltas_find_aggregate(attributions->deltas, path->aggregate, &aggregate))
			status = divide(attributions, path, aggregate);
	return status;
}

/* By chance, samples may give children more than the call around them is known to have used. */
static bool find_excess(const struct attributions *attributions, struct attribution *parent)
{
	const struct scaling *scaling = scaling_of(&attributions->scalings, parent->aggregate);
	uint64_t slots[SLOT_LIMIT] = {};
	struct slot_estimates self;
	bool has_excess = false;

	ARRAY_EACH(tally, &parent->tallies)
		for (int slot = 0; slot < SLOT_LIMIT; slot++)
			slots[slot] +=
				(*tally)->sums.self[slot] - (*tally)->sampled.sums.self[slot];
	self = slot_estimates_of(attributions->inputs->events, slots);
	for (int slot = 0; slots[SLOT_WALL] && slot < SLOT_LIMIT; slot++) {
		struct slot_estimate scaled =
			scaling_apply(&scaling->of[slot], parent->children.of[slot], 0);
		double children = scaled.value;
		bool is_sampled =
			parent->children.of[slot].variance || parent->children.of[slot].switches;

		/* What was not sampled is right. A call that is still open has counted nothing yet.
		 */
		if (children <= self.of[slot].value || !is_sampled ||
		    children - self.of[slot].value >
			    4 * sqrt(fmax(parent->children.of[slot].variance, scaled.variance)))
			continue;
		parent->children_excess[slot] = 1 - self.of[slot].value / children;
		has_excess = true;
	}
	return has_excess;
}

static void clear_sums(struct attribution *attribution)
{
	struct attribution cleared = {attribution->aggregate, attribution->region,
				      .tallies = {attribution->tallies.items,
						  attribution->tallies.count,
						  attribution->tallies.capacity}};

	memcpy(cleared.children_excess, attribution->children_excess,
	       sizeof(cleared.children_excess));
	histogram_free(&attribution->ended_waits);
	stack_waits_free(&attribution->longest);
	ARRAY_FREE(&attribution->callers);
	*attribution = cleared;
}

static int divide_again_if_excessive(struct attributions *attributions)
{
	bool has_excess = false;

	ARRAY_EACH(attribution, &attributions->all)
		has_excess |= find_excess(attributions, attribution);
	if (!has_excess)
		return 0;
	ARRAY_EACH(attribution, &attributions->all)
		clear_sums(attribution);
	memset(attributions->of_processes, 0,
	       attributions->deltas->aggregates.count * sizeof(*attributions->of_processes));
	return divide_all(attributions);
}

/* With --split, nothing tells the key of a call that no window saw. */
static int add_tallies(struct attributions *attributions)
{
	struct deltas *deltas = attributions->deltas;
	uint32_t key =
		attributions->inputs->request->split_argument < 0 ? KEY_ID_NONE : KEY_ID_UNOBSERVED;

	ARRAY_EACH(attribution, &attributions->all) {
		struct tally *tally;

		if (!attribution->callers.count && !attribution->longest_wait_ns)
			continue;
		tally = deltas_find_tally(deltas, attribution->aggregate, attribution->region, key);
		if (!tally)
			return -ENOMEM;
		tally->needs_row |= key == KEY_ID_NONE;
		tally->takes_rest = true;
	}
	ARRAY_EACH(tally, &deltas->tallies) {
		struct attribution *attribution;

		if (!tally->region || !(tally_has_row(tally) || tally->takes_rest))
			continue;
		attribution = find(attributions, tally->aggregate, tally->region);
		if (!attribution || ARRAY_ADD(&attribution->tallies, tally))
			return -ENOMEM;
	}
	return 0;
}

static void take_carried(struct attributions *attributions)
{
	size_t aggregate;

	ARRAY_EACH(carried, &attributions->inputs->carried->all) {
		const struct region *region =
			region_with_id(attributions->inputs->regions, carried->region);
		struct attribution *parent;

		if (!deltas_find_aggregate(attributions->deltas, carried->aggregate, &aggregate))
			continue;
		parent = region ? attributions_lookup(attributions, aggregate, region) : nullptr;
		for (int slot = 0; parent && slot < SLOT_LIMIT; slot++) {
			parent->children.of[slot].value += carried->children.of[slot].value;
			parent->children.of[slot].variance += carried->children.of[slot].variance;
			parent->children.of[slot].switches += carried->children.of[slot].switches;
		}
	}
}

static bool has_counted_calls(const struct attribution *attribution)
{
	ARRAY_EACH(tally, &attribution->tallies)
		if ((*tally)->sums.self[SLOT_WALL])
			return true;
	return false;
}

/* A call is counted when it ends. Until then, what is to come off its self is kept. */
static int carry_on(struct attributions *attributions)
{
	struct carried_children *carried = attributions->inputs->carried;
	int status = 0;

	if (attributions->deltas->scope == DELTAS_OF_ENDED)
		return 0;
	carried->all.count = 0;
	ARRAY_EACH(parent, &attributions->all)
		if (!status && !has_counted_calls(parent))
			status = ARRAY_ADD(&carried->all,
					   (struct carried){attributions->deltas->aggregates
								    .items[parent->aggregate]
								    .key,
							    parent->region->id, parent->children});
	return status;
}

int attributions_find(struct attributions *attributions)
{
	int status;

	attributions->of_processes = calloc(attributions->deltas->aggregates.count + 1,
					    sizeof(*attributions->of_processes));
	if (!attributions->of_processes)
		return -ENOMEM;
	status = scalings_find(attributions->inputs, attributions->deltas, &attributions->scalings) ?: divide_all(attributions) ?: add_tallies(attributions) ?: divide_again_if_excessive(attributions);
	if (status)
		return status;
	take_carried(attributions);
	return carry_on(attributions);
}

void attributions_free(struct attributions *attributions)
{
	ARRAY_EACH(attribution, &attributions->all) {
		histogram_free(&attribution->ended_waits);
		stack_waits_free(&attribution->longest);
		ARRAY_FREE(&attribution->callers);
		ARRAY_FREE(&attribution->tallies);
	}
	ARRAY_FREE(&attributions->all);
	lookup_free(&attributions->index);
	free(TAKE(attributions->of_processes));
	scalings_free(&attributions->scalings);
}
