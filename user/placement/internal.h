/* What the files of this folder share. Each file uses only those that are declared above it. */
#pragma once

#include "costs/prices.h"
#include "placement/copies.h"
#include "placement/placement.h"

/* A return address outside its region's file, or one that can have no site. */
struct process_return {
	struct return_key key;
	uint32_t site;		 /* or NO_SITE */
	const struct file *file; /* null if the address is in none */
	bool is_answered;
};

/* A process, with what only this folder knows of it. */
struct placed_process {
	struct process process;
	ARRAY(struct process_return) returns;
	uint64_t copy_search_ns; /* when to search it for copies of its code again */
	bool has_unloaded_code;	 /* that no loader has mapped */
	bool has_copies;
};

static inline struct placed_process *placed(struct process *process)
{
	return (struct placed_process *)process;
}

struct changed_file {
	const struct file *file; /* only compared, since it may be gone */
	struct code_changes changes;
};

struct placement {
	struct placement_options options;
	ARRAY(struct placed_process *) processes;
	struct lookup process_index;
	struct unprobed unprobed;
	struct copies copies;
	struct prices prices;
	ARRAY(struct changed_file) uncharged;
	struct governor *governor; /* NULL until the first charge */
	uint64_t execs_noted_ns;   /* those up to this time were charged ahead of their events */
	uint64_t began_ns;
	pid_t first_forker;	 /* if its probes are yet to be widened */
	bool has_untraced_forks; /* so more processes are to come that cannot be stopped */
};

/* process_table.c */

/* Neither its probes nor its return sites. */
void process_table_remove(struct placement *placement, struct process *process);

/* copy_searches.c: when a process is searched for copies of its code. */

enum copy_occasion {
	COPIES_AFTER_CHANGE,
	COPIES_IF_DUE,
	COPIES_AT_END
};

void copy_search(struct placement *placement, struct placed_process *target,
		 enum copy_occasion occasion);

/* Marks the processes and regions for which copies have been found. */
int copy_search_take_results(struct placement *placement);
int copy_search_all(struct placement *placement, enum copy_occasion occasion);

/* process_returns.c: return sites that belong to one process. */

int process_returns_add(struct placed_process *target, struct process_return added);

/* Takes up those that were planned for its files, and drops those of files that it has lost. */
int process_returns_plan(const struct placement *placement, struct placed_process *target);

/* Once they are attached, tells the BPF programs of them. */
int process_returns_answer(const struct placement *placement, struct placed_process *target);

/* Drops all but those whose files are in `kept`, which is optional. */
void process_returns_forget(const struct placement *placement, struct placed_process *target,
			    const struct file_set *kept);

/* Where the process has loaded a file. False if it does not map it. */
bool find_load_bias(const struct mappings *mappings, const struct file *file, uint64_t *bias);

/* apply.c: tells the attacher which probes are wanted. */

int apply_to_process(struct placement *placement, struct placed_process *target,
		     const struct file_set *file_set);
int apply_system_wide(struct placement *placement);

/* Moves what the kernel has rejected into the regions. */
int apply_rejections(struct placement *placement);

/* Whether the command and all that it started have ended. */
bool is_command_over(const struct placement *placement);

/* return_sites.c */

/* A call has found no return site. */
int return_sites_learn(struct placement *placement, struct return_key key);

/* Other code hits a return site. Detaches it if no call uses it, until one asks for it again. */
int return_sites_drop_idle(struct placement *placement, uint32_t site);

/* setup_costs.c: what breakpoints cost besides their hits. */

/* Notes a fork, exec or new library, before the process has taken the event. */
int setup_costs_note(struct placement *placement, const struct ring_event *event);
int setup_costs_charge(struct placement *placement);

/* Charges the execs that the loop has yet to hear of. `context` is the placement. */
int setup_costs_charge_ahead(void *context);

/* Tells BPF which programs to report an untraced exec of. */
void setup_costs_watch_programs(const struct placement *placement);

/* hit_costs.c: tells BPF what it has to add to the calibrated cost of a hit. */

void hit_costs_start(struct placement *placement);
int hit_costs_update(struct placement *placement);
