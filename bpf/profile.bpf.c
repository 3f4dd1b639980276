// SPDX-License-Identifier: GPL-2.0
/*
 * The programs that take stacks. This object is given the maps of regionstat.bpf.c, from which it
 * learns which threads are targets, and which calls the probes have open. The verifier checks the
 * walk again for each program, so there are few.
 */
#include "bpf/stacks/faults.h"
#include "bpf/stacks/io.h"
#include "bpf/stacks/samples.h"
#include "bpf/stacks/waits.h"

MAP(own_areas, BPF_MAP_TYPE_ARRAY, __u32, struct areas, 1, 0);

SEC("perf_event")
int on_perf_event(struct bpf_perf_event_data *event)
{
	struct thread *thread = counted_thread(bpf_get_current_task_btf());
	__u64 cookie;

	if (!thread || thread->stopped)
		return 0;
	cookie = bpf_get_attach_cookie(event);
	if ((cookie & COOKIE_SOURCE) != STACKS_FAULTS)
		return take_sample(event, thread, cookie & COOKIE_SOURCE,
				   cookie >> COOKIE_COUNTER_SHIFT);
	return take_fault(event, thread, cookie & COOKIE_MAJOR);
}

/* sched_exit_tp says whether there was a switch. The tracepoints of I/O pass a pointer. */
SEC("raw_tp")
int on_tracepoint(const __u64 *arguments)
{
	if (arguments[0] > 1)
		return take_io();
	return arguments[0] ? take_wait(arguments) : 0;
}

/* For kernels that have no sched_exit_tp. */
SEC("kprobe")
int on_switch_finished(void *context)
{
	return take_wait(context);
}

/*
 * The tool maps a file and runs this on that address, to learn the number that the hooks give it.
 * With no file, it still learns which process the tool is.
 */
SEC("raw_tp")
int identify_file(const __u64 *arguments)
{
	const struct vm_area_struct *vma;
	struct mapped_file *listed;
	const struct file *file;
	struct areas *areas = bpf_map_lookup_elem(&own_areas, &(__u32){0});

	REQUIRE(areas);
	refresh_areas(areas, bpf_get_current_task_btf());
	profile_control.tool_program = areas->age.program;
	vma = search_tree(&areas->copy, areas->age.memory, arguments[0]);
	file = BPF_CORE_READ(vma, vm_file);
	if (!file || BPF_CORE_READ(vma, vm_start) != arguments[0])
		return 0;
	listed = list_file(file);
	REQUIRE(listed);
	listed->has_table |= arguments[1] != 0;
	return (int)listed->id;
}

char program_license[] SEC("license") = "GPL";
