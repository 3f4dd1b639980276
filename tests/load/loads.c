/*
 * Loads the BPF programs under the settings that select different code, and prints a line for each
 * load. With the argument `largest`, only under the settings that leave the most code in.
 */
#include "base/array.h"
#include "events/events.h"
#include "kernel/stack_sampler.h"

#include <stdio.h>
#include <string.h>

enum option {
	BUDGET,
	PER_THREAD,
	SPLIT,
	SPLIT_STRING,
	SLOWEST,
	MARKERS,
	COMPACT,
	SELECTORS,
	MORE_EVENTS,
	COUNTERS,
	COUNTER_TIMES,
	FAULT_TRACEPOINTS,
	UPROBE_MULTI,
	EARLY_EXIT,
	PROFILE_FILTERS,
	OPTION_COUNT
};

enum mode {
	MODE_PROCESSES,
	MODE_PROBES,
	MODE_LIGHT
};

static constexpr unsigned ALL_OPTIONS = (1U << OPTION_COUNT) - 1;
static constexpr unsigned MIXED_RUNS = 6;

/*
 * Each option is on in a different four of the six mixed runs. So with the run that has none on,
 * any two options are seen in all four of their combinations.
 */
static unsigned options_of_run(unsigned run)
{
	static_assert(OPTION_COUNT <= 15, "six runs have only 15 such subsets");
	unsigned options = 0, option = 0;

	for (unsigned runs = 0; runs < 1U << MIXED_RUNS; runs++)
		if (__builtin_popcount(runs) == 4)
			options |= (runs >> run & 1) << option++;
	return options & ALL_OPTIONS;
}

static bool has(unsigned options, enum option option)
{
	return options >> option & 1;
}

static int find_layout(unsigned options, struct slot_layout *layout, struct error *error)
{
	const char *lists[3] = {"wall-time"};
	struct event_options wanted = {.lists = lists, .list_count = 1};
	struct event_set *events = nullptr;
	int status;

	if (has(options, MORE_EVENTS))
		lists[wanted.list_count++] =
			"time,waits,faults,sched,io,page-faults:u,page-faults:k";
	if (has(options, COUNTERS))
		lists[wanted.list_count++] = "alignment-faults,emulation-faults";
	status = event_set_parse(&wanted, &events, error);
	if (!status)
		*layout = *event_set_layout(events);
	event_set_free(events);
	return status;
}

/* Without a profile, and with one of every source at once. */
static int load_stacks(struct kernel *kernel, unsigned options, struct error *error)
{
	constexpr unsigned ALL_SOURCES = (1U << STACK_SOURCE_COUNT) - 1;
	bool filters = has(options, PROFILE_FILTERS);
	const struct profile_settings variants[] = {
		{.one_in = 1, .has_regions = true},
		{.profiled = ALL_SOURCES,
		 .one_in = filters ? 7 : 1,
		 .has_regions = has(options, MARKERS),
		 .has_kernel_frames = !filters,
		 .reads_python = true,
		 .tracks_growth = filters,
		 .only_user_mode = filters},
	};
	int status = 0;

	for (size_t i = 0; !status && i < LENGTH(variants); i++) {
		struct stack_sampler *stack_sampler = nullptr;

		status = stack_sampler_open(kernel, ALL_SOURCES, &variants[i], &stack_sampler,
					    error);
		stack_sampler_close(stack_sampler);
	}
	return status;
}

static bool load(struct features features, enum mode mode, unsigned options)
{
	static const char *const modes[] = {"processes", "probes", "light"};
	struct settings settings = {
		.selector_kinds = has(options, SELECTORS) ? (1U << SELECT_ALL) - 1 : 0,
		.slowest = has(options, SLOWEST) ? SLOWEST_LIMIT : 0,
		.has_regions = mode != MODE_PROCESSES,
		.budgeted = has(options, BUDGET),
		.by_thread = has(options, PER_THREAD),
		.split = has(options, SPLIT),
		.split_string = has(options, SPLIT_STRING),
		/* It has no option of its own, since the runs have no subset left. */
		.split_sql = has(options, SPLIT_STRING) && has(options, SLOWEST),
		.has_markers = has(options, MARKERS) || mode == MODE_LIGHT,
		.light_markers = mode == MODE_LIGHT,
		.is_compact = has(options, COMPACT),
	};
	struct kernel *kernel = nullptr;
	struct error error = {};
	int status;

	features.counter_times &= has(options, COUNTER_TIMES);
	features.fault_tracepoints &= has(options, FAULT_TRACEPOINTS);
	features.uprobe_multi &= has(options, UPROBE_MULTI);
	features.exit_hook_is_late = has(options, EARLY_EXIT);
	status = find_layout(options, &settings.layout, &error)
			 ?: kernel_open(&settings, &features, &kernel, &error);
	if (!status && mode == MODE_PROBES)
		status = load_stacks(kernel, options, &error);
	kernel_close(kernel, false);
	printf("%s, options %#x: %s\n", modes[mode], options,
	       status ? error_text(&error, status) : "loaded");
	return !status;
}

int main(int argc, char **argv)
{
	bool only_largest = argc > 1 && strcmp(argv[1], "largest") == 0, all_loaded = true;
	struct features features;
	struct error error = {};
	int status = features_find(&features, &error);

	if (status) {
		puts(error_text(&error, status));
		return 1;
	}
	for (enum mode mode = only_largest ? MODE_PROBES : MODE_PROCESSES; mode <= MODE_LIGHT;
	     mode++) {
		all_loaded &= load(features, mode, ALL_OPTIONS);
		/* The run after the mixed ones has no option on. */
		for (unsigned run = 0; !only_largest && run <= MIXED_RUNS; run++)
			all_loaded &= load(features, mode, options_of_run(run));
	}
	return !all_loaded;
}
