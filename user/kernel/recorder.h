/* The loaded BPF programs of a profile. bpf/profile_shared.h has the types of their maps. */
#pragma once

#include "bpf/profile_shared.h"
#include "kernel/tables.h"

struct recorder;

/* Loads the programs for `source`, on the maps of `kernel`. Fills in the facts about the host. */
int recorder_open(struct kernel *kernel, enum profile_source source,
		  const struct profile_settings *settings, struct recorder **recorder,
		  struct error *error);
void recorder_close(struct recorder *recorder);

volatile struct profile_control *recorder_control(struct recorder *recorder);

/* Opens the fault events of a CPU. Gives -ENODEV if it is offline. */
int recorder_watch_faults(struct recorder *recorder, unsigned cpu);

/* Takes over `fd`, a sampling perf event that is disabled. */
int recorder_watch_samples(struct recorder *recorder, int fd);

/* Puts the hooks in, with those that were added since; or takes them out. */
int recorder_resume(struct recorder *recorder);
void recorder_pause(struct recorder *recorder);

/* Takes the hooks out, and counts the waits that were still going on. */
int recorder_finish(struct recorder *recorder);

/* How many events of the targets the hooks have seen. */
uint64_t recorder_hits(struct recorder *recorder);

/* Gives the ID of an open file. With `has_table`, stacks go on through its code from now on. */
int recorder_identify(struct recorder *recorder, int fd, bool has_table, uint32_t *id);
int recorder_set_rule(struct recorder *recorder, uint32_t index, const struct unwind_rule *rule);
int recorder_set_block(struct recorder *recorder, const struct rule_block_key *key,
		       const struct rule_block *block);

/* tally_key -> profile_tally, and mapped_file_key -> mapped_file. */
int recorder_scan_tallies(struct recorder *recorder, table_visitor *visit, void *context);
int recorder_scan_files(struct recorder *recorder, table_visitor *visit, void *context);

/* False if they did not fit in the table. */
bool recorder_callers(struct recorder *recorder, uint64_t hash, struct callers *callers);
