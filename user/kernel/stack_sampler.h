/* The loaded BPF programs of a profile. bpf/profile_shared.h has the types of their maps. */
#pragma once

#include "bpf/profile_shared.h"
#include "kernel/tables.h"

struct stack_sampler;

/* Loads the programs for `source`, on the maps of `kernel`. Fills in the facts about the host. */
int stack_sampler_open(struct kernel *kernel, enum profile_source source,
		       const struct profile_settings *settings,
		       struct stack_sampler **stack_sampler, struct error *error);
void stack_sampler_close(struct stack_sampler *stack_sampler);

volatile struct profile_control *stack_sampler_control(struct stack_sampler *stack_sampler);

/* Opens the fault events of a CPU. Gives -ENODEV if it is offline. */
int stack_sampler_watch_faults(struct stack_sampler *stack_sampler, unsigned cpu);

/* Takes over `fd`, a sampling perf event that is disabled. */
int stack_sampler_watch_samples(struct stack_sampler *stack_sampler, int fd);

/* Puts the hooks in, with those that were added since; or takes them out. */
int stack_sampler_resume(struct stack_sampler *stack_sampler);
void stack_sampler_pause(struct stack_sampler *stack_sampler);

/* Takes the hooks out, and counts the waits that were still going on. */
int stack_sampler_finish(struct stack_sampler *stack_sampler);

/* How many events of the targets the hooks have seen. */
uint64_t stack_sampler_hits(struct stack_sampler *stack_sampler);

/* Gives the ID of an open file. With `has_table`, stacks go on through its code from now on. */
int stack_sampler_identify(struct stack_sampler *stack_sampler, int fd, bool has_table,
			   uint32_t *id);
int stack_sampler_set_rule(struct stack_sampler *stack_sampler, uint32_t index,
			   const struct unwind_rule *rule);
int stack_sampler_set_block(struct stack_sampler *stack_sampler, const struct rule_block_key *key,
			    const struct rule_block *block);

/* tally_key -> profile_tally, and mapped_file_key -> mapped_file. */
int stack_sampler_scan_tallies(struct stack_sampler *stack_sampler, table_visitor *visit,
			       void *context);
int stack_sampler_scan_files(struct stack_sampler *stack_sampler, table_visitor *visit,
			     void *context);

/* False if they did not fit in the table. */
bool stack_sampler_callers(struct stack_sampler *stack_sampler, uint64_t hash,
			   struct callers *callers);
