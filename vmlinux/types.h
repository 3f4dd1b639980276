/* The kernel types in use. libbpf relocates each field against the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#define PAGE_SIZE_LEAST 4096
#define PF_EXITING 0x4
#define PF_SIGNALED 0x400
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define SIGNAL_STOP_STOPPED 0x1
#define SIGNAL_GROUP_EXIT 0x4
#define MAX_URETPROBE_DEPTH 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

/* Only its size is used. */
struct page {
	int unused;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct uprobe_task {
	unsigned int depth;
};

struct mm_struct {
	unsigned long exec_vm;
	struct uprobes_state uprobes_state;
};

struct signal_struct {
	atomic_t live;
	int group_stop_count;
	unsigned int flags;
};

struct sched_entity {
	__u64 sum_exec_runtime, nr_migrations;
};

struct sched_info {
	unsigned long long run_delay, last_arrival, last_queued;
};

struct task_io_accounting {
	__u64 rchar, read_bytes, write_bytes;
};

struct list_head {
	struct list_head *next;
};

struct task_struct {
	unsigned int __state, flags, ptrace;
	unsigned int in_iowait : 1;
	unsigned int on_cpu; /* one byte on new kernels; CO-RE resizes only unsigned fields */
	int pid, tgid;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct task_struct *real_parent, *parent, *group_leader;
	struct list_head children;
	struct pid *thread_pid;
	unsigned long nvcsw, nivcsw, min_flt, maj_flt;
	__u64 start_boottime;
	char comm[16];
	struct signal_struct *signal;
	sigset_t blocked;
	unsigned long sas_ss_sp, sas_ss_size;
	struct task_io_accounting ioac;
	struct css_set *cgroups;
	struct uprobe_task *utask;
};

#pragma clang attribute pop

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
