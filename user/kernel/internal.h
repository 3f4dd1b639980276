/* What the files of this folder share. */
#pragma once

#include "base/array.h"
#include "kernel/closer.h"
#include "kernel/control.h"
#include "kernel/tables.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <bpf/regionstat.skel.h>
#include <pthread.h>

struct hook_link {
	int fd;
	int cpu; /* or -1 if it is for all */
};

struct open_counter {
	int fd;
	unsigned index; /* in the layout */
};

struct kernel {
	struct regionstat_bpf *bpf;
	struct regionstat_bpf *halves[2]; /* own the loaded programs; see loading.c */
	struct features features;
	struct settings settings;
	struct gate *gates;
	struct region_counts *region_counts;
	struct closer *closer;
	struct ring_buffer *ring, *alarms, *work_ring;
	ARRAY(struct work_record) work;
	ARRAY(struct ring_event) events;
	size_t events_taken;
	_Atomic uint32_t link_serial;
	pthread_mutex_t iteration_lock;
	pthread_mutex_t hook_lock; /* for the rest */
	ARRAY(struct hook_link) hooks[HOOK_GROUP_COUNT];
	ARRAY(struct open_counter) counters;
	unsigned disabled_counters;
	bool faults_dropped;
};

static inline volatile struct control *shared_control(const struct kernel *kernel)
{
	return &kernel->bpf->bss->control;
}

/* A program that not every run loads, or that hooks.c attaches. */
struct program_use {
	struct bpf_program *program;
	bool is_needed;
	enum hook_group group;	 /* HOOKS_NONE if other code attaches or runs it */
	uint64_t software_event; /* for a perf_event program: what it is attached to on each CPU */
};

struct program_uses {
	struct program_use all[48]; /* ends with a null program */
};

struct program_uses kernel_program_uses(const struct kernel *kernel);

/* For the object that is open and not yet loaded. */
void kernel_configure(struct kernel *kernel);
int kernel_load(struct kernel *kernel);
void kernel_unload(struct kernel *kernel);

/* Each program, loaded or not; NULL after the last. */
struct bpf_program *kernel_program(const struct kernel *kernel, size_t index);

/* What every uprobe runs. */
struct bpf_program *kernel_site_program(const struct kernel *kernel);

int kernel_attach_tracepoints(struct kernel *kernel, struct error *error);

/* Runs `program` when the perf event fires. Takes over `event_fd`; returns a link or -errno. */
int kernel_link_perf_event(const struct bpf_program *program, int event_fd, uint64_t cookie);

/* A descriptor to read, for one process, for one thread, or for all if both are 0; or -errno. */
int kernel_open_iterator(const struct bpf_program *program, pid_t pid, pid_t tid);

/* Runs a task iterator on the threads of one process, on one thread, or on all if both are 0. */
int kernel_iterate_tasks(const struct bpf_program *program, pid_t pid, pid_t tid);

/* As table_scan, for any hash map. */
int kernel_scan_map(const struct bpf_map *map, table_visitor *visit, void *context);

/* The same, and faster where a large map is nearly empty. BPF must delete nothing from it. */
int kernel_scan_sparse_map(const struct bpf_map *map, table_visitor *visit, void *context);
