/*
 * Stacks of waits. A thread's user stack does not change while it is off the CPU, so it is walked
 * when the wait has ended and its length is known. Then no long wait need be left to chance.
 */
#pragma once

#include "bpf/stacks/kernel_frames.h"
#include "bpf/stacks/parked.h"

enum {
	SHORTEST_WAIT_BITS = 16,
	LONGER_WAIT_BITS = 8, /* the classes of long waits begin at 17 ms */
};

static __always_inline __u64 later_of(__u64 one_ns, __u64 other_ns)
{
	return one_ns + positive(other_ns - one_ns);
}

/* When its totals were last read. */
static __always_inline __u64 flush_time_of(const struct thread *thread)
{
	return thread->flushed[SLOT_WALL] + thread->ptrace_stop_ns;
}

static __always_inline enum stack_source source_of_wait(__u64 wait_ns)
{
	return wait_ns >= LONG_WAIT_LEAST_NS ? STACKS_LONG_WAITS : STACKS_WAITS;
}

/* Takes the piece of the wait up to `end_ns`, unless the other way of taking it has done so. */
GLOBAL describe_wait(struct recording *recording, struct thread *thread, __u64 end_ns)
{
	struct tally_key *key;
	__u64 from_ns, wait_ns;

	REQUIRE(recording);
	REQUIRE(thread);
	key = &recording->walk.key;
	from_ns = later_of(__sync_lock_test_and_set(&thread->sampled_until_ns, end_ns),
			   profile_control.interval_ns);
	wait_ns = end_ns - later_of(thread->wait.began_ns, profile_control.from_ns);
	recording->event.amount = positive(end_ns - later_of(from_ns, thread->wait.began_ns));
	key->wait_cause = thread->wait.cause;
	key->flags |= (thread->wait.is_voluntary ? TALLY_VOLUNTARY : 0) |
		      (from_ns <= thread->wait.began_ns ? TALLY_BEGINS : 0);
	if (key->source == STACKS_LONG_WAITS) {
		recording->event.longest_ns = wait_ns;
		if ((__s64)(wait_ns - recording->event.amount) < LONG_WAIT_LEAST_NS)
			key->flags |= TALLY_TURNS_LONG;
		key->wait = settings.slowest ? end_ns - wait_ns : bucket_of(wait_ns);
	}
	if (!thread->wait.is_voluntary && key->doing == DOING_KERNEL &&
	    (key->flags & TALLY_HAS_LEAF))
		key->doing = DOING_USER;
	return 0;
}

/* The running thread has just got its CPU. */
static __always_inline int take_wait(const void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = is_taken(STACKS_LONG_WAITS) ? counted_thread(task) : NULL;
	struct recording *recording;
	enum stack_source source;
	__u64 end_ns, wait_ns;
	__u32 weight;

	REQUIRE(thread);
	if (thread->sampled_wait_ns == thread->wait.began_ns || thread->wait.is_own)
		return 0;
	thread->sampled_wait_ns = thread->wait.began_ns;
	/* The switch hook does not see every arrival. */
	end_ns = thread->off_since_ns ? bpf_ktime_get_ns() : thread->arrived_ns;
	if (thread->stopped && end_ns > flush_time_of(thread))
		end_ns = flush_time_of(thread);
	wait_ns = positive(end_ns - later_of(thread->wait.began_ns, profile_control.from_ns));
	source = source_of_wait(wait_ns);
	if (!wait_ns || !is_wanted(task, thread, source))
		return 0;
	weight = draw_weight(
		source,
		size_class_of(source == STACKS_WAITS ? wait_ns : wait_ns >> LONGER_WAIT_BITS,
			      SHORTEST_WAIT_BITS));
	if (!weight && source == STACKS_LONG_WAITS)
		ADD(profile_control.drops[PROFILE_DROP_LONG_WAIT], 1);
	recording = weight ? begin_recording(IN_TRACEPOINT, thread, source, weight) : NULL;
	REQUIRE(recording);
	locate_running(recording, thread, false);
	take_kernel_frames(recording, context);
	describe_wait(recording, thread, end_ns);
	if (bpf_core_field_exists(task->sched_info.run_delay))
		recording->event.second =
			recording->event.amount -
			positive(recording->event.amount -
				 (task->sched_info.run_delay - thread->wait.run_delay_ns));
	recording->walk.key.flags |=
		TALLY_ENDS |
		(task->se.nr_migrations != thread->wait.migrations ? TALLY_MIGRATED : 0);
	end_recording(recording, thread);
	return 0;
}

struct copying {
	struct task_struct *task;
	struct stack_copy *copy;
	__u64 start, end, size;
};

LOOP_BODY(copy_page, __u64 page, struct copying *copying)
{
	__u64 address = copying->start + copying->size;

	page = (__u32)page;
	if (!BELOW(page, COPY_PAGES) || address >= copying->end ||
	    bpf_copy_from_user_task(copying->copy->pages[page], PAGE_SIZE_LEAST, (void *)address,
				    copying->task, 0))
		return 1;
	copying->size += PAGE_SIZE_LEAST;
	return 0;
}

static __always_inline void copy_stack(struct stack_walk *walk, struct task_struct *task,
				       struct stack_copy *copy)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct copying copying = {task, copy, .start = registers->sp & -(__u64)PAGE_SIZE_LEAST};

	refresh_areas(&walk->areas, task);
	if (find_area(&walk->areas, registers->sp))
		copying.end = walk->areas.found.end;
	LOOP(COPY_PAGES, copy_page, &copying);
	walk->copy = (__u64)copy;
	walk->copy_start = copying.start;
	walk->copy_size = copying.size;
}

/*
 * At the end of an interval, just after the flush: the waits that are still going on. Polls of
 * goroutines use this program too, so that the verifier need not check the walk once more.
 */
SEC("iter.s/task")
int take_open_wait(struct bpf_iter__task *iteration)
{
	struct stack_copy *copy = bpf_map_lookup_elem(&stack_copies, &(__u32){0});
	struct task_struct *task = iteration->task;
	struct recording *recording;
	enum stack_source source;
	struct thread *thread;
	__u64 began_ns, end_ns;

	REQUIRE(task);
	REQUIRE(copy);
	thread = counted_thread(task);
	REQUIRE(thread);
	if (profile_control.poll.list)
		return poll_goroutines(task, thread, copy);
	began_ns = thread->wait.began_ns;
	end_ns = flush_time_of(thread);
	source = source_of_wait(end_ns - later_of(began_ns, profile_control.from_ns));
	if (task->on_cpu || task->flags & PF_EXITING || thread->sampled_wait_ns == began_ns ||
	    thread->wait.is_own || !thread->off_since_ns || end_ns <= began_ns ||
	    !is_wanted(task, thread, source))
		return 0;
	recording = begin_recording(IN_ITERATION, thread, source, 1);
	REQUIRE(recording);
	copy_stack(&recording->walk, task, copy);
	recording->walk.unread_goroutine = 0;
	locate(recording, task, thread, false, false);
	if (recording->walk.unread_goroutine)
		go_on_in_goroutine(&recording->walk, task, copy);
	take_kernel_frames_of(recording, task);
	/* If it has run meanwhile, the copy is of no use, and it has taken its own stack. */
	if (FRESH(thread->sampled_wait_ns) != began_ns &&
	    FRESH(thread->wait.began_ns) == began_ns) {
		describe_wait(recording, thread, end_ns);
		recording->event.second = thread->wait.is_voluntary ? 0 : recording->event.amount;
		add_tally(recording);
	}
	recording->is_busy = false;
	return 0;
}
