/* The loaded BPF programs that take stacks. bpf/profile_shared.h has the types of their maps. */
#pragma once

#include "bpf/profile_shared.h"
#include "kernel/areas.h"
#include "kernel/tables.h"

struct stack_sampler;

/* The two sources that one hook serves. */
static constexpr unsigned WAIT_STACKS = 1U << STACKS_WAITS | 1U << STACKS_LONG_WAITS;

/*
 * Loads the programs on the maps of `kernel`, and attaches those of waits and I/O if `sources` has
 * their bits. Fills in the facts about the host.
 */
int stack_sampler_open(struct kernel *kernel, unsigned sources,
		       const struct profile_settings *settings,
		       struct stack_sampler **stack_sampler, struct error *error);
void stack_sampler_close(struct stack_sampler *stack_sampler);

volatile struct profile_control *stack_sampler_control(struct stack_sampler *stack_sampler);

/* Those of the sources that this kernel has hooks for. */
unsigned stack_sampler_sources(const struct stack_sampler *stack_sampler);

/* Opens the fault events of a CPU. Gives -ENODEV if it is offline. */
int stack_sampler_watch_faults(struct stack_sampler *stack_sampler, unsigned cpu);

/* Takes over `fd`, a sampling perf event that is disabled. `counter` goes into its tallies. */
int stack_sampler_watch_samples(struct stack_sampler *stack_sampler, enum stack_source source,
				unsigned counter, int fd);

/* Whether any of the counters has had to wait for its turn on the PMU. */
bool stack_sampler_took_turns(const struct stack_sampler *stack_sampler);

/* Closes the events of all CPUs. `sources` has a bit for each. */
void stack_sampler_unwatch(struct stack_sampler *stack_sampler, unsigned sources);

/* The hook runs at every switch on the host. It is attached from the start, since that is slow. */
void stack_sampler_hook_waits(struct stack_sampler *stack_sampler, bool hooks);

/* Turns on the sources and the counters that have a bit, and turns off the others. */
int stack_sampler_take(struct stack_sampler *stack_sampler, unsigned sources, unsigned counters);

/* Takes the waits that are still going on, up to the last flush. */
int stack_sampler_take_open_waits(struct stack_sampler *stack_sampler);

/* Takes the goroutines of that thread's process. A poll that fails leaves its time unaccounted. */
void stack_sampler_poll_goroutines(struct stack_sampler *stack_sampler, pid_t tid,
				   struct goroutine_poll poll);

/* The sum over all CPUs. */
struct stack_costs stack_sampler_costs(struct stack_sampler *stack_sampler);

/* Gives the ID of an open file. With `has_table`, stacks go on through its code from now on. */
int stack_sampler_identify(struct stack_sampler *stack_sampler, int fd, bool has_table,
			   uint32_t *id);
int stack_sampler_set_rule(struct stack_sampler *stack_sampler, uint32_t index,
			   const struct unwind_rule *rule);
int stack_sampler_set_block(struct stack_sampler *stack_sampler, const struct rule_block_key *key,
			    const struct rule_block *block);

/* The file gets a new ID if it is met again. */
void stack_sampler_forget_file(struct stack_sampler *stack_sampler, struct file_id id);
void stack_sampler_forget_block(struct stack_sampler *stack_sampler,
				const struct rule_block_key *key);

/* From now on, stacks through that file have Python frames. NULL undoes it. */
int stack_sampler_set_python(struct stack_sampler *stack_sampler, uint32_t file,
			     const struct python_layout *layout);
bool stack_sampler_python_text(struct stack_sampler *stack_sampler, uint32_t number,
			       struct python_text *text);

/* For resident-growth. The areas are all of the thread's, with what backs them. */
int stack_sampler_areas(struct stack_sampler *stack_sampler, pid_t tid, struct mapped_areas *areas);
void stack_sampler_forget_owners(struct stack_sampler *stack_sampler,
				 const struct owner_block_key *key);

enum stack_table {
	STACK_TALLIES,	      /* tally_key -> profile_tally */
	STACK_CALLERS,	      /* a hash -> callers */
	STACK_OWNERS,	      /* owner_block_key -> owner_block */
	STACK_FILES,	      /* file_id -> mapped_file */
	STACK_PYTHON_NUMBERS, /* a hash -> a text's number */
	STACK_GENERATED,      /* generated_key -> generated_unit */
};

int stack_sampler_scan(struct stack_sampler *stack_sampler, enum stack_table table,
		       table_visitor *visit, void *context);

/* False if they did not fit in the table. */
bool stack_sampler_callers(struct stack_sampler *stack_sampler, uint64_t hash,
			   struct callers *callers);
bool stack_sampler_kernel_stack(struct stack_sampler *stack_sampler, uint64_t hash,
				struct kernel_stack *stack);
