/*
 * --markers light. The markers log their own times, and these programs replay the logs in the
 * thread itself: when it hands one over, and before each fault and switch.
 */
#pragma once

#include "bpf/markers/light_replay.h"
#include "bpf/totals/faults.h"

enum {
	CLONE_VM = 0x100
};

#ifdef __TARGET_ARCH_x86
#define FIRST_ARGUMENT(registers) ((registers)->others[12])  /* rdi */
#define SECOND_ARGUMENT(registers) ((registers)->others[11]) /* rsi */
#else
#define FIRST_ARGUMENT(registers) ((registers)->others[0])
#define SECOND_ARGUMENT(registers) ((registers)->others[1])
#endif

MAP(last_samples, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, __u64, COUNTER_LIMIT, 0);

GLOBAL read_light(struct light *light, const struct thread *thread)
{
	REQUIRE(light);
	REQUIRE(thread);
	read_totals(bpf_get_current_task_btf(), thread, light->reading, true);
	return 0;
}

/* `switches` is the slot of a count that already holds the switch to come, or SLOT_NONE. */
static __always_inline void replay_news(struct task_struct *task, struct light *light,
					__u64 switches)
{
	struct thread *thread = thread_of(task);
	struct call_stack *stack;
	bool was_probing;

	if (!thread || FRESH(light->is_busy))
		return;
	FRESH(light->is_busy) = true;
	was_probing = thread->probing;
	FRESH(thread->probing) = true;
	if (!FRESH(thread->stopped) && poll_logs(light, thread)) {
		stack = bpf_task_storage_get(&stacks, task, 0, 0);
		read_light(light, thread);
		if (BELOW(switches, SLOT_LIMIT))
			light->reading[switches]--;
		if (stack)
			replay(light, stack, thread);
	}
	/* That was the last look: the memory is about to go. */
	if (task->flags & PF_EXITING)
		light->log_count = 0;
	FRESH(thread->probing) = was_probing;
	FRESH(light->is_busy) = false;
}

static __always_inline int replay_running(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct light *light = bpf_task_storage_get(&lights, task, 0, 0);

	if (light)
		replay_news(task, light, SLOT_NONE);
	return 0;
}

static __always_inline struct light *make_light(struct task_struct *task)
{
	struct light *light =
		bpf_task_storage_get(&stacks, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE)
			? bpf_task_storage_get(&lights, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE)
			: NULL;

	if (!light)
		count_drop(DROP_STACK);
	return light;
}

/* For a marker in a signal handler, which found the log in use and passes its record here. */
static __always_inline void pass_record(struct light *light, __u64 place, __u32 hand_over,
					const struct thread *thread)
{
	light->batch[0].ns = light->reading[SLOT_WALL] + thread->ptrace_stop_ns +
			     clock_offset_of(bpf_get_current_task_btf());
	light->batch[0].place = place;
	light->hand_over = hand_over;
	light->source = LOG_LIMIT;
	light->at = 0;
	light->end = 1;
}

/* While markers change from logging to trapping, one may do both. */
static __always_inline bool is_logged(__u64 mark)
{
	__u16 logged = 0;

	if (!control.markers_trap)
		bpf_probe_read_user(&logged, sizeof(logged),
				    &((struct regionstat_mark_v1 *)mark)->logged);
	return logged;
}

/* The program behind every uprobe in this mode: the hand-over, or a marker that traps. */
SEC("uprobe")
int on_hand_over(struct pt_regs *registers)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 cookie = bpf_get_attach_cookie(registers), place = SECOND_ARGUMENT(registers);
	const struct probe_site *site = bpf_map_lookup_elem(&sites, &(__u32){cookie});
	struct thread *thread = thread_of(task);
	struct call_stack *stack;
	struct light *light;
	bool is_marker;

	REQUIRE(site);
	is_marker = site->action.role != SITE_HAND_OVER;
	if (is_marker) {
		if (is_logged(FIRST_ARGUMENT(registers)))
			return 0;
		place = (registers->sp + RETURN_POPS) >> REGIONSTAT_PLACE_SHIFT
								 << REGIONSTAT_MARK_BITS;
	}
	if (!thread) {
		note_untraced_hit(cookie);
		return 0;
	}
	light = make_light(task);
	REQUIRE(light);
	stack = bpf_task_storage_get(&stacks, task, 0, 0);
	if (!stack || !enter_trap(stack, registers, cookie))
		return 0;
	make_spare_rows();
	/* Until the reading is taken, a hook must be free to come first. It leaves no news. */
	read_light(light, thread);
	FRESH(light->is_busy) = FRESH(thread->probing) = true;
	if (!light->log_count)
		light->voluntary_switches = task->nvcsw;
	if (!FRESH(thread->stopped)) {
		if (poll_logs(light, thread))
			replay(light, stack, thread);
		if (!is_marker)
			follow_log(light, FIRST_ARGUMENT(registers), cookie);
		if (place) {
			read_light(light, thread);
			pass_record(light, place, cookie, thread);
			replay(light, stack, thread);
		}
	}
	FRESH(light->is_busy) = FRESH(thread->probing) = false;
	return 0;
}

/* The next four must be attached before the other programs on their tracepoints. */

SEC("tp_btf/sched_switch")
int before_switch(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct light *light = bpf_task_storage_get(&lights, task, 0, 0);
	bool is_voluntary;

	REQUIRE(light);
	is_voluntary = task->nvcsw != light->voluntary_switches;
	light->voluntary_switches = task->nvcsw;
	replay_news(task, light,
		    is_voluntary ? settings.layout.of_source[SOURCE_VOLUNTARY]
				 : settings.layout.of_source[SOURCE_INVOLUNTARY]);
	return 0;
}

SEC("tp_btf/page_fault_user")
int before_user_fault(void *context __attribute__((unused)))
{
	return replay_running();
}

SEC("tp_btf/page_fault_kernel")
int before_kernel_fault(void *context __attribute__((unused)))
{
	return replay_running();
}

SEC("tp_btf/sched_process_exit")
int before_exit(void *context __attribute__((unused)))
{
	return replay_running();
}

/* In place of on_fault_event, since perf events run in no given order. */
SEC("perf_event")
int on_light_fault_event(struct bpf_perf_event_data *event)
{
	replay_running();
	return count_trap(event->addr, IN_USER_MODE(&event->regs));
}

/*
 * All that a CPU has counted since its last sample is charged to the calls that are open now. That
 * is more than the period if the kernel has throttled the event, or the interrupt came late.
 */
SEC("perf_event")
int on_light_sample(struct bpf_perf_event_data *event)
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	__u64 counter = bpf_get_attach_cookie(event) % COUNTER_LIMIT, used;
	__u64 *last = bpf_map_lookup_elem(&last_samples, &(__u32){counter});
	struct bpf_perf_event_value now;

	if (!last || bpf_perf_prog_read_value((void *)event, &now, sizeof(now)))
		return 0;
	used = now.counter >= *last ? now.counter - *last : now.counter; /* a CPU came back */
	*last = now.counter;
	REQUIRE(thread);
	replay_running();
	thread->counters[counter].value += used;
	return 0;
}

/*
 * The kernel locks the memory map before it faults pages in without a trap (MAP_POPULATE, mlock,
 * O_DIRECT), and before the logs go: at dlclose, exec and exit. On older kernels the exit
 * tracepoint comes too late for that.
 */
SEC("tp_btf/mmap_lock_start_locking")
int before_map_lock(void *context __attribute__((unused)))
{
	return replay_running();
}

/* Run on each CPU in turn before a task iteration. A thread that is on none was replayed when it
 * left. */
SEC("raw_tp")
int replay_running_thread(void *context __attribute__((unused)))
{
	return replay_running();
}

/* A forked child goes on with copies of the logs, and would not hand them over for a while. */
SEC("tp_btf/task_newtask")
int copy_cursors(const __u64 *arguments)
{
	const struct light *from = bpf_task_storage_get(&lights, bpf_get_current_task_btf(), 0, 0);
	struct light *to;

	if (!from || (arguments[1] & CLONE_VM))
		return 0;
	to = make_light((void *)arguments[0]);
	REQUIRE(to);
	for (int i = 0; i < LOG_LIMIT; i++)
		to->logs[i] = from->logs[i];
	to->log_count = from->log_count;
	return 0;
}
