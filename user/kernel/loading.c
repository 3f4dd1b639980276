/*
 * libbpf has the kernel verify one program after another. So `kernel->bpf` makes only the maps, and
 * two copies of it load half of the programs each, side by side, against those maps.
 * `kernel->bpf->progs` then points to the programs in the copies.
 */
#include "kernel/internal.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "kernel/core_types.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

static constexpr size_t PROGRAM_COUNT =
	sizeof((struct regionstat_bpf){}.progs) / sizeof(struct bpf_program *);
static constexpr size_t LOADER_STACK = 1 << 20;
static constexpr int KERNEL_BTF_SIZE = 8 << 20;
/* Each copy holds a descriptor for each map. Under a lower limit, the probes may need those. */
static constexpr rlim_t PLENTY_OF_FDS = 4096;

struct half {
	const struct regionstat_bpf *original;
	const struct bpf_object_open_opts *options;
	bool has[PROGRAM_COUNT];
	struct regionstat_bpf *copy;
	int status;
};

static struct bpf_program **program_at(const struct regionstat_bpf *bpf, size_t index)
{
	return bpf->skeleton->progs[index].prog;
}

struct bpf_program *kernel_program(const struct kernel *kernel, size_t index)
{
	return index < PROGRAM_COUNT ? *program_at(kernel->bpf, index) : nullptr;
}

static int reuse_maps(struct bpf_object *copy, const struct bpf_object *original)
{
	struct bpf_map *map, *made = nullptr;
	int status = 0;

	bpf_object__for_each_map(map, copy)
	{
		made = bpf_object__next_map(original, made);
		status = status ?: bpf_map__reuse_fd(map, bpf_map__fd(made));
	}
	return status;
}

static void *load_half(void *context)
{
	struct half *half = context;

	half->copy = regionstat_bpf__open_opts(half->options);
	if (!half->copy) {
		half->status = -errno;
		return nullptr;
	}
	for (size_t i = 0; i < PROGRAM_COUNT; i++) {
		struct bpf_program *program = *program_at(half->copy, i);

		bpf_program__set_autoload(program, half->has[i]);
		bpf_program__set_expected_attach_type(
			program, bpf_program__expected_attach_type(*program_at(half->original, i)));
	}
	half->status = reuse_maps(half->copy->obj, half->original->obj)
			       ?: bpf_object__load(half->copy->obj);
	return nullptr;
}

static int load_side_by_side(struct half *here, struct half *beside)
{
	pthread_t thread;
	bool has_thread = !thread_start(&thread, LOADER_STACK, load_half, beside);

	load_half(here);
	if (has_thread)
		pthread_join(thread, nullptr);
	else
		load_half(beside);
	return here->status ?: beside->status;
}

/* For a tracing program libbpf reads all of the kernel's types, so one half has all of those. */
static int load_in_halves(struct kernel *kernel, const struct bpf_object_open_opts *options)
{
	struct half tracing = {.original = kernel->bpf, .options = options}, other = tracing;
	int status;

	for (size_t i = 0; i < PROGRAM_COUNT; i++) {
		struct bpf_program *program = kernel_program(kernel, i);
		struct half *half =
			bpf_program__type(program) == BPF_PROG_TYPE_TRACING ? &tracing : &other;

		half->has[i] = bpf_program__autoload(program);
		bpf_program__set_autoload(program, false);
	}
	status = regionstat_bpf__load(kernel->bpf) ?: load_side_by_side(&tracing, &other);
	kernel->halves[0] = tracing.copy;
	kernel->halves[1] = other.copy;
	for (size_t i = 0; !status && i < PROGRAM_COUNT; i++)
		*program_at(kernel->bpf, i) =
			*program_at(tracing.has[i] ? tracing.copy : other.copy, i);
	return status;
}

static bool should_halve(void)
{
	struct rlimit files = {};
	cpu_set_t cpus;

	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur >= PLENTY_OF_FDS &&
	       (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > 1);
}

int kernel_load(struct kernel *kernel)
{
	CLEANUP(core_types_close) struct core_types types;
	int status = core_types_open(&types);

	if (status || !(kernel->bpf = regionstat_bpf__open_opts(&types.options)))
		return status ?: -errno;
	kernel_configure(kernel);
	/* The kernel's types are read twice. Most of that is page faults, unless the heap is kept.
	 */
	mallopt(M_MMAP_THRESHOLD, KERNEL_BTF_SIZE);
	mallopt(M_TRIM_THRESHOLD, 2 * KERNEL_BTF_SIZE);
	status = core_types_fill(&types, kernel->bpf->obj);
	if (!status)
		status = should_halve() ? load_in_halves(kernel, &types.options)
					: regionstat_bpf__load(kernel->bpf);
	malloc_trim(0);
	return status;
}

void kernel_unload(struct kernel *kernel)
{
	regionstat_bpf__destroy(kernel->bpf);
	for (size_t i = 0; i < LENGTH(kernel->halves); i++)
		regionstat_bpf__destroy(kernel->halves[i]);
}
