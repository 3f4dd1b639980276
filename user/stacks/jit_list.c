#include "stacks/jit_list.h"

#include "base/cleanup.h"
#include "stacks/jit_label.h"
#include "stacks/jit_process.h"
#include "target/mappings.h"

#include <string.h>

struct listing {
	const char *pattern;
	struct region_names *names;
	int status;
};

static void add_name(void *context, const struct perf_symbol *symbol)
{
	struct listing *listing = context;
	struct jit_names names;
	struct runtime_frame function = jit_label_parse(symbol->label, &names);
	char **added;

	if (listing->status || !runtime_name_matches(&JIT_RUNTIME, listing->pattern, &function))
		return;
	added = ARRAY_PUSH(&listing->names->all);
	if (added && asprintf(added, "%s%s%s%s", REGION_KINDS[REGION_JIT].prefix,
			      function.module ?: "", function.module ? "." : "", function.name) < 0)
		*added = nullptr;
	listing->status = added && *added ? 0 : -ENOMEM;
}

static int explain(const struct jit_process *process, struct error *error)
{
	FILE *message = fmemopen(error->text, sizeof(error->text), "w");

	if (!message)
		return -ENOMEM;
	jit_process_advise(process, message);
	fclose(message);
	error->text[strcspn(error->text, "\n")] = '\0';
	return -ENOENT;
}

int jit_list(const struct mappings *mappings, const char *pattern, struct region_names *names,
	     struct error *error)
{
	size_t room = PERF_MAP_MEMORY;
	struct jit_process process = {.tmp = -1, .map.room = &room};
	struct listing listing = {pattern, .names = names};
	tmp_directories directories = {};

	if (!jit_process_identify(mappings->task, &process))
		return -ESRCH;
	listing.status = jit_process_examine(&process, mappings, &directories) ?: jit_process_read_map(&process) ?: process.map.count ? 0 : explain(&process, error);
	perf_map_visit(&process.map, add_name, &listing);
	jit_process_free(&process, &directories);
	ARRAY_FREE(&directories);
	if (!listing.status)
		region_names_sort(names, 0);
	return listing.status;
}

char *jit_preparations(pid_t pid)
{
	CLEANUP(mappings_free) struct mappings mappings = {};
	size_t room = PERF_MAP_MEMORY;
	struct jit_process process = {.tmp = -1, .map.room = &room};
	tmp_directories directories = {};
	char *advice = nullptr;

	if (!mappings_read(pid, &mappings) && mappings.has_generated_code &&
	    jit_process_identify(mappings.task, &process) &&
	    !jit_process_examine(&process, &mappings, &directories) &&
	    (process.engine != ENGINE_NODE || !jit_process_read_map(&process)))
		advice = jit_process_preparations(&process);
	jit_process_free(&process, &directories);
	ARRAY_FREE(&directories);
	return advice;
}
