/* Chooses the programs and maps that the settings need, and no others. */
#include "kernel/internal.h"

#include "kernel/multi_link.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

enum {
	READY_MADE_ENTRIES = 1 << 13,
	WORK_RING_CPUS = 8, /* that its declared size is for */
	WORK_RING_CPUS_MOST = 128
};

#ifdef __x86_64__
static constexpr bool READS_TSC = true; /* a light marker does */
static constexpr bool LOSES_FIRST_ARGUMENT = false;
#else
static constexpr bool READS_TSC = false;
static constexpr bool LOSES_FIRST_ARGUMENT = true; /* of a system call, to its result */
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

/*
 * Before Linux 6.14 the tracepoint formats a cgroup's path at each lock on the host, so the kprobe
 * costs less. Since then the tracepoint does, as a probe that is found does not pass it.
 * On arm64 a kprobe runs with interrupts masked, and the tool cannot repair code until it returns.
 */
static bool wants_trap_kprobe(void)
{
	struct utsname system = {};

	uname(&system);
	return strcmp(system.machine, "aarch64") != 0 && strverscmp(system.release, "6.14") < 0;
}

#define USE(name, needed, ...)                                                                     \
	{.program = kernel->bpf->progs.name, .is_needed = (needed), __VA_ARGS__}

/* Programs on one tracepoint run in this order. */
struct program_uses kernel_program_uses(const struct kernel *kernel)
{
	const struct settings *settings = &kernel->settings;
	bool regions = settings->has_regions, light = settings->light_markers;
	bool counts = settings->layout.counter_count, times = uses(settings, SOURCE_FAULT_TIME);
	bool kernel_traps = times || uses(settings, SOURCE_KERNEL_TRAPS);
	bool traps = regions || kernel_traps || uses(settings, SOURCE_USER_TRAPS);
	bool tracepoints = kernel->features.fault_tracepoints;

	return (struct program_uses){{
		USE(before_switch, light, HOOKS_SWITCH),
		USE(on_switch, counts || uses(settings, SOURCE_OFF_CPU), HOOKS_SWITCH),

		USE(before_user_fault, light && tracepoints, HOOKS_FAULT),
		USE(before_kernel_fault, light && tracepoints, HOOKS_FAULT),
		USE(on_user_fault, traps && tracepoints, HOOKS_FAULT),
		USE(on_kernel_fault, kernel_traps && tracepoints, HOOKS_FAULT),
		USE(on_mapping, regions, HOOKS_FAULT),
		USE(on_fault_event, traps && !tracepoints && !light, HOOKS_FAULT,
		    PERF_COUNT_SW_PAGE_FAULTS),
		USE(on_light_fault_event, light && !tracepoints, HOOKS_FAULT,
		    PERF_COUNT_SW_PAGE_FAULTS),
		USE(on_fault_served, times, HOOKS_FAULT, PERF_COUNT_SW_PAGE_FAULTS_MIN),
		USE(on_fault_served, times, HOOKS_FAULT, PERF_COUNT_SW_PAGE_FAULTS_MAJ),

		USE(before_map_lock, light, HOOKS_LIFETIME),
		USE(before_exit, light, HOOKS_LIFETIME),
		USE(copy_cursors, light, HOOKS_LIFETIME),
		USE(on_signal, regions && !light, HOOKS_LIFETIME),
		USE(on_exit, true, HOOKS_LIFETIME),
		USE(on_exec, true, HOOKS_LIFETIME),
		USE(on_new_task, true, HOOKS_LIFETIME),
		USE(on_rename, selects(settings, SELECT_COMM), HOOKS_LIFETIME),
		USE(on_cgroup_move,
		    selects(settings, SELECT_CGROUP_ID) || selects(settings, SELECT_CGROUP_NAME),
		    HOOKS_LIFETIME),

		USE(on_site, regions && !light),
		USE(on_probe_search, regions),
		USE(on_probe_trap, regions && wants_trap_kprobe()),
		USE(on_traced_switch, regions),
		USE(on_traced_signal,
		    regions && settings->can_stop_threads && LOSES_FIRST_ARGUMENT),
		USE(on_early_exit, regions && !light && kernel->features.exit_hook_is_late),
		USE(fold_running_thread, counts),
		USE(on_system_call, light && READS_TSC),
		USE(on_hand_over, light),
		USE(on_light_sample, light && counts),
		USE(replay_running_thread, light),
	}};
}

static void choose_programs(struct kernel *kernel)
{
	struct program_uses uses = kernel_program_uses(kernel);

	for (const struct program_use *use = uses.all; use->program; use++)
		bpf_program__set_autoload(use->program, use->is_needed);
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
		{bpf->maps.work_ring, settings->has_regions && settings->budgeted},
		{bpf->maps.rows, settings->has_regions},
		{bpf->maps.deep_frames, settings->has_regions},
		{bpf->maps.goroutines, settings->has_regions},
		{bpf->maps.mark_sites, settings->light_markers},
		{bpf->maps.keys, settings->split},
		{bpf->maps.call_keys, settings->split},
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
	for (unsigned cpus = WORK_RING_CPUS;
	     cpus < settings->cpu_count && cpus < WORK_RING_CPUS_MOST; cpus *= 2)
		bpf_map__set_max_entries(bpf->maps.work_ring,
					 2 * bpf_map__max_entries(bpf->maps.work_ring));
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
