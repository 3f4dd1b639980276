/*
 * The part of a run that takes stacks: for a profile, for the totals of regions that are not exact,
 * and for long waits. For a NULL one, all of this does nothing.
 */
#pragma once

#include "binaries/binaries.h"
#include "choice/choice.h"
#include "results/results.h"

struct profiler;

/* A launched command with no budget seldom needs stacks, so then it loads nothing until it does. */
int profiler_open(const struct request *request, struct kernel *kernel, struct binaries *binaries,
		  unsigned copied_counters, struct profiler **opened, struct error *error);
void profiler_close(struct profiler *profiler);

/* Loads the unwind tables of those of a process's files that are new. `file_set` may be NULL. */
int profiler_see_files(struct profiler *profiler, const struct mappings *mappings,
		       const struct file_set *file_set);

/* Call it just before the collector starts, so that both count from the same moment. */
int profiler_start(struct profiler *profiler);

/* The two functions of a struct governed_task, whose context is the profiler. */
int profiler_set_sampling(void *context, bool is_sampling);
int profiler_keep_budget(void *context, double rate, uint64_t *wake_ns, uint64_t *spent_ns);

/* Call it whenever a process may have run without its probes. */
int profiler_note_unprobed(struct profiler *profiler, const struct unprobed *unprobed);

/* Once a second: takes up new CPUs and files. `dropped_hooks` has a bit for each group. */
int profiler_tick(struct profiler *profiler, unsigned dropped_hooks, bool has_new_cpus);

/* Whether profiler_take should be called soon, to make room in the maps. */
bool profiler_is_filling(const struct profiler *profiler);

/*
 * Takes the waits that are still going on: after an interval's flush, and before the last one,
 * which ends the open calls.
 */
int profiler_end_interval(struct profiler *profiler, bool is_last, uint64_t before_flush_ns);

/* The CPU time of the thread that polls goroutines. */
uint64_t profiler_polling_ns(const struct profiler *profiler);

/* For resident-growth. Ptrace has stopped the thread `tid` of a process that is exiting. */
int profiler_see_exit(struct profiler *profiler, pid_t pid, pid_t tid);

/* Moves the stacks out of the maps, and into `sums`. */
int profiler_take(struct profiler *profiler, const struct result_inputs *inputs,
		  enum delta_scope scope, struct stack_sums *sums);

/* For a request that `surveys`: all stacks since the start, or since they were forgotten. */
int profiler_survey(struct profiler *profiler, uint64_t elapsed_ns, const struct survey **survey);
void profiler_forget_survey(struct profiler *profiler);

/* Both end the survey. After the first, stacks are still taken for the regions' totals. */
void profiler_stop_gathering(struct profiler *profiler);
int profiler_end_survey(struct profiler *profiler);

/* For a -r of a runtime that has no match yet: see runtime_matches_diagnose. */
int profiler_diagnose(struct profiler *profiler, const struct region_spec *spec, bool has_ended,
		      struct error *message);

/* Names the functions of a long wait's stack. */
int profiler_name_wait(struct profiler *profiler, const struct stack_wait *wait,
		       struct long_wait *named);

/* Adds the stacks' cost and losses to a snapshot that has its rows, and to the last the profile. */
int profiler_report(struct profiler *profiler, unsigned dropped_hooks, struct snapshot *snapshot);
