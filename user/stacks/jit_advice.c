/* What to tell the user whose JIT code has no names, or no callers. */
#include "stacks/jit_process.h"

#include "base/cleanup.h"
#include "stacks/jit_label.h"

#include <inttypes.h>

/* Time enough to type a command after jcmd. */
static constexpr time_t FRESH_S = 60;

static void advise_on_missing_map(const struct jit_process *process, FILE *advice)
{
	if (process->engine == ENGINE_HOTSPOT)
		fprintf(advice,
			"The JVM (pid %d) has written no perf map, so its methods have no names. Run `jcmd %d Compiler.perfmap`, or start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.\n",
			process->pid, process->pid);
	else if (process->engine == ENGINE_NODE)
		fprintf(advice,
			"Node (pid %d) writes no perf map, so its functions have no names. Start it with --perf-basic-prof --interpreted-frames-native-stack.\n",
			process->pid);
	else
		fprintf(advice,
			"Process %d has no names for generated code, unless it writes /tmp/perf-%d.map.\n",
			process->pid, process->own_pid);
}

/* What took a method's place before the map was read cannot be told from that method. */
static void advise_on_snapshot(const struct jit_process *process, FILE *advice)
{
	bool is_old = process->map_age_s > FRESH_S;

	if (!is_old && !process->has_unnamed_code && !process->has_replaced_code)
		return;
	if (process->has_replaced_code)
		fprintf(advice,
			"The JVM (pid %d) has put new code in the place of methods in its perf map. Those frames have no names.",
			process->pid);
	else if (process->has_unnamed_code)
		fprintf(advice,
			"The JVM (pid %d) has run code that was newer than its perf map. Its frames have no names.",
			process->pid);
	else
		fprintf(advice, "The JVM (pid %d) does not keep its perf map up to date.",
			process->pid);
	if (process->map_age_s > 0)
		fprintf(advice,
			" Code that took a method's place in the %jd s before the map was read has that method's name.",
			(intmax_t)process->map_age_s);
	fprintf(advice, " Run `jcmd %d Compiler.perfmap` just before measuring.\n", process->pid);
}

/* With the flag, each function that V8 interprets has its own copy of one piece of code. */
struct interpreted {
	uint64_t copy_size;
	size_t functions, copies;
};

static void count_copies(void *context, const struct perf_symbol *symbol)
{
	struct interpreted *interpreted = context;

	if (!jit_label_is_bytecode(symbol->label))
		return;
	interpreted->functions++;
	interpreted->copies += symbol->size == interpreted->copy_size;
}

static bool hides_interpreted_functions(const struct perf_map *map)
{
	struct interpreted interpreted = {.copy_size = jit_label_interpreter_copy_size(map)};

	perf_map_visit(map, count_copies, &interpreted);
	return interpreted.copy_size && interpreted.copies < interpreted.functions / 8;
}

void jit_process_advise(const struct jit_process *process, FILE *advice)
{
	const struct perf_map *map = &process->map;

	if (process->problem)
		fprintf(advice, "/tmp/perf-%d.map of pid %d %s, so it is not read.\n",
			process->own_pid, process->pid, process->problem);
	if (map->is_partial)
		fprintf(advice,
			"/tmp/perf-%d.map of pid %d is too large, so only a part of it is read.\n",
			process->own_pid, process->pid);
	if (map->bad_lines)
		fprintf(advice,
			"/tmp/perf-%d.map of pid %d has lines that are not START SIZE NAME: %" PRIu64
			".\n",
			process->own_pid, process->pid, map->bad_lines);
	if (!map->count)
		advise_on_missing_map(process, advice);
	else if (process->engine == ENGINE_HOTSPOT)
		advise_on_snapshot(process, advice);
	else if (process->engine == ENGINE_NODE && hides_interpreted_functions(map))
		fprintf(advice,
			"Node (pid %d) shows a function on stacks only once it has compiled it. For all calls, start it with --interpreted-frames-native-stack too.\n",
			process->pid);
	if (process->lacks_frame_pointers)
		fprintf(advice,
			"The JVM (pid %d) keeps no frame pointers, so stacks miss the callers of its methods. Start it with -XX:+PreserveFramePointer.\n",
			process->pid);
}

void jit_process_explain_miss(const struct jit_process *process, FILE *advice)
{
	if (process->engine == ENGINE_HOTSPOT && process->map.count)
		fputs("Stacks show a Java method once it is compiled, and not where it is inlined: see -XX:CompileCommand=dontinline,CLASS::METHOD.\n",
		      advice);
	else if (process->engine == ENGINE_NODE && process->map.count)
		fputs("Node names a method without its class. Stacks do not show a function where it is inlined: see --no-turbo-inlining --no-maglev-inlining.\n",
		      advice);
}

char *jit_process_preparations(const struct jit_process *process)
{
	char *text = nullptr;
	size_t size = 0;
	FILE *advice = open_memstream(&text, &size);

	if (!advice)
		return nullptr;
	if (process->engine == ENGINE_HOTSPOT)
		fprintf(advice,
			"To name its methods, the JVM %smust write its perf map just before each run:\n  jcmd %d Compiler.perfmap\n",
			process->lacks_frame_pointers ? "needs -XX:+PreserveFramePointer, and "
						      : "",
			process->pid);
	else if (process->engine == ENGINE_NODE && !process->map.count)
		advise_on_missing_map(process, advice);
	fclose(advice);
	if (size)
		text[size - 1] = '\0';
	else
		free(TAKE(text));
	return text;
}
