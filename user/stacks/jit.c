/* Generated code, named by its process's /tmp/perf-PID.map. */
#include "stacks/runtime.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/stack_sampler.h"
#include "stacks/jit_inlining.h"
#include "stacks/jit_interpreters.h"
#include "stacks/jit_label.h"
#include "stacks/jit_reuse.h"
#include "target/mappings.h"

#include <signal.h>

/* How long after its end a process's stacks may still be waiting for their names. */
static constexpr uint64_t LINGER_NS = 3 * NS_PER_S;

enum {
	ENDED_KEPT = 16,      /* with generated code: a profile names its frames last of all */
	REPLACED_KEPT = 4096, /* units: a process that reuses addresses may get one each second */
	ADVISED_MOST = 3,
};

/* A `unit` of code locations: 4 GB of one process's addresses. */
struct unit {
	uint32_t id, high_bits;
	struct jit_process *process;
	bool is_replaced;
};

struct jit {
	struct stack_sampler *sampler;
	ARRAY(struct jit_process *) processes; /* the oldest first */
	ARRAY(struct unit) units;
	tmp_directories directories;
	jit_interpreters interpreters;
	size_t room;
	uint32_t units_made; /* by BPF, at the last look */
	uint64_t next_check_ns;
	bool needs_scan;
	struct jit_names names;
};

static int open_jit(struct stack_sampler *sampler, void **state)
{
	struct jit *jit = *state = malloc(sizeof(*jit));

	if (jit)
		*jit = (struct jit){sampler, .room = PERF_MAP_MEMORY};
	return jit ? 0 : -ENOMEM;
}

static void close_jit(void *state)
{
	struct jit *jit = state;

	ARRAY_EACH(process, &jit->processes) {
		jit_process_free(*process, &jit->directories);
		free(*process);
	}
	ARRAY_FREE(&jit->processes);
	ARRAY_FREE(&jit->units);
	ARRAY_FREE(&jit->directories);
	ARRAY_FREE(&jit->interpreters);
	free(jit);
}

static struct jit_process *newest_with_pid(const struct jit *jit, pid_t pid)
{
	for (size_t i = jit->processes.count; i--;)
		if (jit->processes.items[i]->pid == pid)
			return jit->processes.items[i];
	return nullptr;
}

/* Any process may come to generate code, and be gone before a stack shows that. */
static int examine(struct jit *jit, pid_t task, const struct mappings *mappings)
{
	struct jit_process seen = {.tmp = -1, .map.room = &jit->room}, *process;

	if (!jit_process_identify(task, &seen))
		return 0;
	process = newest_with_pid(jit, seen.pid);
	if (!process || process->started_ticks != seen.started_ticks) {
		if (process)
			process->ended_ns = process->ended_ns ?: clock_ns(CLOCK_MONOTONIC);
		process = malloc(sizeof(*process));
		if (!process || ARRAY_ADD(&jit->processes, process)) {
			free(process);
			return -ENOMEM;
		}
		*process = seen;
	}
	process->uid = seen.uid;
	return jit_process_examine(process, mappings, &jit->directories);
}

static int see_process(void *state, const struct mappings *mappings)
{
	struct jit *jit = state;

	stack_sampler_control(jit->sampler)->names_generated_code = true;
	return examine(jit, mappings->task, mappings);
}

static int see_file(void *state, uint32_t number, struct elf_file *file)
{
	return jit_interpreters_see_file(&((struct jit *)state)->interpreters, number, file);
}

static bool is_interpreter(void *state, struct code_location location)
{
	return jit_interpreters_hold(&((struct jit *)state)->interpreters, location);
}

static struct unit *find_unit(const struct jit *jit, uint32_t id)
{
	for (size_t i = jit->units.count; i--;)
		if (jit->units.items[i].id == id)
			return &jit->units.items[i];
	return nullptr;
}

/* BPF gives what is deleted a new ID, so the names that were given under the old one can stay. */
static int visit_unit(void *context, const void *key, const void *value)
{
	const struct generated_key *range = key;
	const struct generated_unit *made = value;
	struct jit *jit = context;
	struct unit *known = find_unit(jit, made->id);
	struct jit_process *process;
	int status;

	if (known) {
		known->is_replaced = known->process->map.has_reused_code;
		return known->process->ended_ns || known->is_replaced ? VISIT_DELETE : VISIT_KEEP;
	}
	status = examine(jit, (pid_t)made->pid, nullptr);
	process = newest_with_pid(jit, (pid_t)made->pid);
	if (status || !process)
		return status ?: VISIT_DELETE;
	process->has_code = true;
	return ARRAY_ADD(&jit->units, (struct unit){made->id, range->high_bits, .process = process})
		       ?: jit_process_read_map(process) ?: process->ended_ns ? VISIT_DELETE : VISIT_KEEP;
}

static int scan_units(struct jit *jit)
{
	uint32_t made = stack_sampler_control(jit->sampler)->generated_units;
	int status;

	if (made == TAKE_OR(jit->units_made, made) && !jit->needs_scan)
		return 0;
	status = stack_sampler_scan(jit->sampler, STACK_GENERATED, visit_unit, jit);
	jit->needs_scan = false;
	ARRAY_EACH(process, &jit->processes)
		(*process)->map.has_reused_code = false;
	return status;
}

static void forget(struct jit *jit, struct jit_process *process)
{
	size_t kept = 0;

	ARRAY_EACH(unit, &jit->units)
		if (unit->process != process)
			jit->units.items[kept++] = *unit;
	jit->units.count = kept;
	jit_process_free(process, &jit->directories);
	free(process);
}

static void forget_replaced(struct jit *jit)
{
	size_t kept = 0, replaced = 0;

	ARRAY_EACH(unit, &jit->units)
		replaced += unit->is_replaced;
	ARRAY_EACH(unit, &jit->units)
		if (!unit->is_replaced || replaced-- <= REPLACED_KEPT)
			jit->units.items[kept++] = *unit;
	jit->units.count = kept;
}

static void forget_ended(struct jit *jit, uint64_t now_ns)
{
	size_t kept = 0, with_code = 0;

	ARRAY_EACH(process, &jit->processes)
		with_code += (*process)->ended_ns && (*process)->has_code;
	ARRAY_EACH(each, &jit->processes) {
		struct jit_process *process = *each;
		bool is_gone = process->ended_ns && now_ns >= process->ended_ns + LINGER_NS;

		/* An open /tmp would keep a container's file system, and all its memory, alive. */
		if (is_gone)
			jit_process_release_tmp(process, &jit->directories);
		if (!is_gone || (process->has_code && with_code <= ENDED_KEPT &&
				 jit->room > PERF_MAP_MEMORY / 2)) {
			jit->processes.items[kept++] = process;
			continue;
		}
		with_code -= process->has_code;
		forget(jit, process);
	}
	jit->processes.count = kept;
}

/* A map is read once more after its process has ended, which may write it as it exits. */
static int refresh(void *state)
{
	struct jit *jit = state;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool checks = now_ns >= jit->next_check_ns;
	int status = 0;

	ARRAY_EACH(each, &jit->processes) {
		struct jit_process *process = *each;

		if (status || process->ended_ns)
			continue;
		if (checks && kill(process->pid, 0) && errno == ESRCH)
			process->ended_ns = now_ns;
		if (process->has_code || process->engine != ENGINE_NONE)
			status = jit_process_read_map(process);
		jit_reuse_note_code(process);
		process->batch++;
		if (checks)
			jit_reuse_check_used(process);
		jit->needs_scan |=
			process->has_code && (process->ended_ns || process->map.has_reused_code);
	}
	status = status ?: scan_units(jit);
	if (checks) {
		jit->next_check_ns = now_ns + NS_PER_S;
		forget_ended(jit, now_ns);
		forget_replaced(jit);
	}
	return status;
}

/*
 * Stacks that a map cannot name yet are better left until it can, but Node's is never behind. A
 * JVM's map does not say when its addresses were reused, so nothing is gained by naming them early.
 */
static bool is_urgent(void *state)
{
	ARRAY_EACH(each, &((struct jit *)state)->processes) {
		const struct jit_process *process = *each;

		if (process->has_code && !process->ended_ns && process->map.count &&
		    (process->engine == ENGINE_NODE ||
		     (process->engine == ENGINE_NONE && !process->has_unnamed_code)))
			return true;
	}
	return false;
}

static uint64_t address_of(const struct unit *unit, struct code_location location)
{
	return (uint64_t)unit->high_bits << 32 | location.offset;
}

static int describe(void *state, struct code_location location, struct runtime_frame *frame)
{
	struct jit *jit = state;
	uint32_t id = runtime_unit_of(location);
	int status = find_unit(jit, id) ? 0 : scan_units(jit);
	const struct unit *unit = find_unit(jit, id);
	struct perf_symbol *symbol;

	if (status || !unit)
		return status;
	symbol = jit_reuse_find(unit->process, address_of(unit, location));
	if (!symbol) {
		unit->process->has_unnamed_code = true;
		return 0;
	}
	symbol->is_used = true;
	*frame = jit_label_parse(symbol->label, &jit->names);
	frame->owner = unit->process->pid;
	frame->may_skip_callers |= unit->process->lacks_frame_pointers;
	frame->may_have_inlined_code |= unit->process->engine == ENGINE_NONE;
	return 0;
}

static bool may_be_inlined(void *state, struct code_location location)
{
	const struct unit *unit = find_unit(state, runtime_unit_of(location));
	const struct perf_symbol *symbol =
		unit ? perf_map_find(&unit->process->map, address_of(unit, location)) : nullptr;

	return !symbol || jit_may_be_inlined(unit->process, symbol);
}

struct listing {
	function_visitor *visit;
	void *context;
	int status;
};

static void list_symbol(void *context, const struct perf_symbol *symbol)
{
	struct listing *listing = context;
	struct jit_names names;
	struct runtime_frame function = jit_label_parse(symbol->label, &names);

	listing->status = listing->status ?: listing->visit(listing->context, &function);
}

static int list(void *state, function_visitor *visit, void *context)
{
	struct listing listing = {visit, .context = context};

	ARRAY_EACH(process, &((struct jit *)state)->processes)
		perf_map_visit(&(*process)->map, list_symbol, &listing);
	return listing.status;
}

static void advise(void *state, FILE *advice)
{
	const struct jit *jit = state;

	for (size_t i = jit->processes.count, advised = 0; i-- && advised < ADVISED_MOST;) {
		const struct jit_process *process = jit->processes.items[i];
		long before = ftell(advice);

		if (process->has_code || process->engine != ENGINE_NONE)
			jit_process_advise(process, advice);
		advised += ftell(advice) > before;
	}
}

static void explain_miss(void *state, FILE *advice)
{
	ARRAY_EACH(process, &((struct jit *)state)->processes)
		if ((*process)->has_code) {
			jit_process_explain_miss(*process, advice);
			return;
		}
	fputs("No stack had generated code on it.\n", advice);
}

const struct runtime JIT_RUNTIME = {
	.kind = REGION_JIT,
	.file = "[jit]",
	.unnamed = "[generated code]",
	.caveat =
		"Stacks miss a JIT function where it is inlined or interpreted: its caller's self has that part. Its own error allows for it, or its figure is a lower bound. -XX:CompileCommand=dontinline,CLASS::METHOD and Node's --no-turbo-inlining --no-maglev-inlining keep functions apart.",
	.matches_short_names = true,
	.open = open_jit,
	.close = close_jit,
	.describe = describe,
	.is_urgent = is_urgent,
	.see_process = see_process,
	.see_file = see_file,
	.is_interpreter = is_interpreter,
	.may_be_inlined = may_be_inlined,
	.refresh = refresh,
	.list = list,
	.advise = advise,
	.explain_miss = explain_miss,
};
