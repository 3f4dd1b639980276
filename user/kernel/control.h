/*
 * The words that user space shares with the running BPF programs. Any thread may read them. Each
 * has one writer, which goes through its function here.
 */
#pragma once

#include "kernel/kernel.h"

const volatile struct control *kernel_control(const struct kernel *kernel);
volatile struct gate *kernel_gates(struct kernel *kernel);

/* While it is set, a thread or child that the tool starts is a target. */
void control_adopt_next(struct kernel *kernel, bool adopts);

/* While it is set, no region takes new calls. */
void control_pause(struct kernel *kernel, bool is_paused);

/* RING_UNTRACED_HIT is sent once. This allows the next. */
void control_rearm_untraced_hit(struct kernel *kernel);
void control_batch_events(struct kernel *kernel, bool batches);
void control_skip_threads(struct kernel *kernel, bool skips);
void control_stop_asking_for_callers(struct kernel *kernel);
void control_make_markers_trap(struct kernel *kernel);

/* A mask of PROGRAM_BIT. */
void control_set_system_wide_programs(struct kernel *kernel, uint64_t programs);

/* What some hits cost beyond their site's own cost. */
void control_set_nesting_costs(struct kernel *kernel, uint32_t entry_ns, uint32_t exit_ns);
void control_set_first_hit_costs(struct kernel *kernel, uint32_t thread_ns, uint32_t process_ns);

/* See `struct timed_hits`. */
void control_time_all_hits(struct kernel *kernel, bool times_all);

/* What later hits are compared with. None is timed before this. */
void control_set_usual_hits(struct kernel *kernel, struct hit_times usual, uint32_t emulated_ns);

/* These say what the next flush of each thread does: see `struct control`. */
void control_record_work(struct kernel *kernel, bool records);
void control_set_window(struct kernel *kernel, uint32_t window);

/* While it is set, flushes add to each aggregate's `with_stacks`. */
void control_sample_stacks(struct kernel *kernel, bool samples);

/* The calls that are in flight began while a total stood still, and will count as untimed. */
void control_note_hooks_returned(struct kernel *kernel);

/* Has the alarm raised once the probes have cost this much more. */
void control_set_alarm(struct kernel *kernel, uint64_t after_ns);

/* Brings the alarm nearer, as hits do, but does not raise it. */
void control_spend(struct kernel *kernel, uint64_t ns);
