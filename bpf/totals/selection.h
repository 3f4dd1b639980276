/* Which tasks are targets. */
#pragma once

#include "bpf/base/state.h"

enum {
	ANCESTOR_LIMIT = 64
};

static __always_inline bool selects(enum selector_kind kind)
{
	return settings.selector_kinds >> kind & 1;
}

static __always_inline struct upid *number_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* The thread's ID in the tool's PID namespace; 0 if it cannot be seen from there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = number_at(pid, control.tool_level);

	if (BPF_CORE_READ(pid, level) < control.tool_level ||
	    BPF_CORE_READ(number, ns, ns.inum) != control.tool_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static __always_inline void identify_tool(void)
{
	struct task_struct *tool = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(tool, thread_pid);
	struct upid *number;

	control.tool_tgid = tool->tgid;
	control.tool_level = BPF_CORE_READ(pid, level);
	number = number_at(pid, control.tool_level);
	control.tool_namespace = BPF_CORE_READ(number, ns, ns.inum);
}

static __always_inline bool has_number(enum selector_kind kind, __u64 number)
{
	struct selector selector = {.kind = kind, .name = ""};

	selector.number = number;
	return bpf_map_lookup_elem(&selectors, &selector);
}

static __always_inline bool has_name(enum selector_kind kind, const char *name)
{
	struct selector selector = {.kind = kind, .name = ""};

	bpf_probe_read_kernel_str(selector.name, sizeof(selector.name), name);
	return bpf_map_lookup_elem(&selectors, &selector);
}

struct ancestry {
	struct task_struct *task;
	struct cgroup *cgroup;
	bool selected;
};

LOOP_BODY(check_process, __u32 step __attribute__((unused)), struct ancestry *ancestry)
{
	struct task_struct *task = ancestry->task, *leader = BPF_CORE_READ(task, group_leader);
	__u32 pid = visible_id(leader);
	char comm[16];

	if (!pid || (__u32)BPF_CORE_READ(leader, tgid) == control.tool_tgid)
		return 1;
	BPF_CORE_READ_INTO(&comm, leader, comm);
	ancestry->selected = (selects(SELECT_PID) && has_number(SELECT_PID, pid)) ||
			     (selects(SELECT_COMM) && has_name(SELECT_COMM, comm));
	ancestry->task = BPF_CORE_READ(leader, real_parent);
	return ancestry->selected;
}

LOOP_BODY(check_cgroup, __u32 step __attribute__((unused)), struct ancestry *ancestry)
{
	struct cgroup *cgroup = ancestry->cgroup;
	struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);

	if (!node)
		return 1;
	ancestry->selected = has_number(SELECT_CGROUP_ID, BPF_CORE_READ(node, id)) ||
			     has_name(SELECT_CGROUP_NAME, BPF_CORE_READ(node, name));
	ancestry->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return ancestry->selected;
}

/* The tool never measures itself. */
static __always_inline bool is_selected(struct task_struct *task)
{
	struct ancestry ancestry = {.task = task, .cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp)};

	if ((__u32)task->tgid == control.tool_tgid)
		return false;
	if (selects(SELECT_ALL))
		return true;
	if (selects(SELECT_PID) || selects(SELECT_COMM))
		LOOP(ANCESTOR_LIMIT, check_process, &ancestry);
	if (!ancestry.selected && (selects(SELECT_CGROUP_ID) || selects(SELECT_CGROUP_NAME)))
		LOOP(ANCESTOR_LIMIT, check_cgroup, &ancestry);
	return ancestry.selected;
}
