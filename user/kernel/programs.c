/* Chooses the programs and maps that the settings need, and no others. */
#include "kernel/internal.h"

#include "kernel/multi_link.h"

enum {
	READY_MADE_ENTRIES = 1 << 13
};

#ifdef __x86_64__
static constexpr bool READS_TSC = true; /* a light marker does */
#else
static constexpr bool READS_TSC = false;
#endif

static bool uses(const struct settings *settings, enum source source)
{
	return settings->layout.of_source[source] != SLOT_NONE;
}

static bool selects(const struct settings *settings, enum selector_kind kind)
{
	return settings->selector_kinds >> kind & 1;
}

struct bpf_program *kernel_site_program(const struct kernel *kernel)
{
	return kernel->settings.light_markers ? kernel->bpf->progs.on_hand_over
					      : kernel->bpf->progs.on_site;
}

static void choose_programs(struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	struct regionstat_bpf *bpf = kernel->bpf;
	bool counts = settings->layout.counter_count, times = uses(settings, SOURCE_FAULT_TIME);
	bool traps = settings->has_regions || times || uses(settings, SOURCE_USER_TRAPS) ||
		     uses(settings, SOURCE_KERNEL_TRAPS);
	bool tracepoints = kernel->features.fault_tracepoints, light = settings->light_markers;
	const struct {
		struct bpf_program *program;
		bool needed;
	} programs[] = {
		{bpf->progs.on_site, settings->has_regions && !light},
		{bpf->progs.on_signal, settings->has_regions && !light},
		{bpf->progs.on_probe_search, settings->has_regions},
		{bpf->progs.on_probe_trap, settings->has_regions && stray_traps_prefer_kprobe()},
		{bpf->progs.on_traced_switch, settings->has_regions},
		{bpf->progs.on_mapping, settings->has_regions},
		{bpf->progs.on_early_exit,
		 settings->has_regions && !light && kernel->features.exit_hook_is_late},
		{bpf->progs.on_switch, counts || uses(settings, SOURCE_OFF_CPU)},
		{bpf->progs.fold_running_thread, counts},
		{bpf->progs.on_user_fault, traps && tracepoints},
		{bpf->progs.on_kernel_fault,
		 (times || uses(settings, SOURCE_KERNEL_TRAPS)) && tracepoints},
		{bpf->progs.on_fault_event, traps && !tracepoints && !light},
		{bpf->progs.on_light_fault_event, light && !tracepoints},
		{bpf->progs.before_user_fault, light && tracepoints},
		{bpf->progs.before_kernel_fault, light && tracepoints},
		{bpf->progs.on_system_call, light && READS_TSC},
		{bpf->progs.before_switch, light},
		{bpf->progs.before_map_lock, light},
		{bpf->progs.before_exit, light},
		{bpf->progs.on_hand_over, light},
		{bpf->progs.on_light_sample, light && counts},
		{bpf->progs.replay_running_thread, light},
		{bpf->progs.copy_cursors, light},
		{bpf->progs.on_fault_served, times},
		{bpf->progs.on_rename, selects(settings, SELECT_COMM)},
		{bpf->progs.on_cgroup_move,
		 selects(settings, SELECT_CGROUP_ID) || selects(settings, SELECT_CGROUP_NAME)},
	};

	for (size_t i = 0; i < LENGTH(programs); i++)
		bpf_program__set_autoload(programs[i].program, programs[i].needed);
	if (kernel->features.uprobe_multi)
		bpf_program__set_expected_attach_type(kernel_site_program(kernel),
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

/* A hash map's buckets are allocated and cleared up front, so the unused ones are made tiny. */
static void size_maps(struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	struct regionstat_bpf *bpf = kernel->bpf;
	const struct {
		struct bpf_map *map;
		bool needed;
	} maps[] = {
		{bpf->maps.sites, settings->has_regions},
		{bpf->maps.gates, settings->has_regions},
		{bpf->maps.region_counts, settings->has_regions && settings->budgeted},
		{bpf->maps.rows, settings->has_regions},
		{bpf->maps.deep_frames, settings->has_regions},
		{bpf->maps.goroutines, settings->has_regions},
		{bpf->maps.mark_sites, settings->light_markers},
		{bpf->maps.keys, settings->split},
		{bpf->maps.slow_walls, settings->slowest},
		{bpf->maps.slow_calls, settings->slowest},
		{bpf->maps.bands, settings->slowest},
	};
	const struct {
		struct bpf_map *map;
		unsigned entries;
	} compact[] = {
		{bpf->maps.sites, COMPACT_SITE_LIMIT},
		{bpf->maps.rows, 1 << 14},
		{bpf->maps.aggregates, 1 << 15},
		{bpf->maps.deep_frames, 1 << 14},
	};
	struct bpf_map *const ready_made[] = {bpf->maps.deep_frames, bpf->maps.slow_walls,
					      bpf->maps.slow_calls, bpf->maps.bands};

	bpf_map__set_max_entries(bpf->maps.region_counts,
				 (settings->cpu_count - 1) * settings->per_cpu_regions +
					 REGION_LIMIT);
	for (size_t i = 0; settings->is_compact && i < LENGTH(compact); i++)
		bpf_map__set_max_entries(compact[i].map, compact[i].entries);
	/* Light markers fill these with interrupts off, where the kernel cannot allocate. */
	for (size_t i = 0; settings->light_markers && i < LENGTH(ready_made); i++) {
		bpf_map__set_map_flags(ready_made[i], 0);
		bpf_map__set_max_entries(ready_made[i], READY_MADE_ENTRIES);
	}
	for (size_t i = 0; i < LENGTH(maps); i++)
		if (!maps[i].needed)
			bpf_map__set_max_entries(maps[i].map, 1);
	bpf_map__set_max_entries(bpf->maps.counters,
				 settings->layout.counter_count * settings->cpu_count + 1);
}

void kernel_configure(struct kernel *kernel)
{
	memcpy((void *)&kernel->bpf->rodata->settings, &kernel->settings, sizeof(kernel->settings));
	choose_programs(kernel);
	size_maps(kernel);
}
