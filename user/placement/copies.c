#include "placement/copies.h"

#include "base/cleanup.h"
#include "kernel/areas.h"
#include "kernel/uprobes.h"
#include "target/copied_code.h"

#include <string.h>
#include <sys/param.h>

enum {
	SHORTEST_PATTERN = 16,
	LAST_COPY_US = 500'000
};

static void free_patterns(struct code_patterns **patterns)
{
	if (*patterns)
		ARRAY_FREE(&(*patterns)->all);
	free(*patterns);
}

/* A program may copy one function alone, so the pattern stays within it, unless it is tiny. */
static int add_pattern(struct code_patterns *patterns, const struct known_site *known)
{
	struct elf_file *elf = known->file->elf;
	uint64_t site = known->site.address, start = site, end = site + PATTERN_SIZE;
	struct function_bounds function;
	struct code_pattern *pattern;
	const uint8_t *bytes = nullptr;

	if (elf_file_function_at(elf, site, &function)) {
		end = MIN(end, function.range.address + function.range.size);
		start = end - MIN(end - function.range.address, PATTERN_SIZE);
	}
	if (end - start < SHORTEST_PATTERN && elf_file_bytes(elf, start, SHORTEST_PATTERN))
		end = start + SHORTEST_PATTERN;
	while (end > site && !(bytes = elf_file_bytes(elf, start, end - start)))
		end--;
	if (!bytes || end < site + sizeof(BREAKPOINT))
		return 0;
	pattern = ARRAY_PUSH(&patterns->all);
	if (!pattern)
		return -ENOMEM;
	*pattern = (struct code_pattern){.file = known->file->id,
					 .offset = known->site.offset,
					 .region = known->region,
					 .size = end - start,
					 .site_at = site - start};
	memcpy(pattern->bytes, bytes, pattern->size);
	return 0;
}

static void search_thread(struct copies *copies, const struct stray_trap *trap)
{
	pid_t pid = (pid_t)trap->pid, tid = (pid_t)trap->tid;
	CLEANUP(copied_code_close) struct copy_search search = {.trap = trap->address};
	CLEANUP(areas_free) struct mapped_areas areas = {};
	struct code_matches matches = {};

	if (copied_code_open(tid, &search) || areas_read(copies->kernel, tid, &areas))
		return;
	search.areas = areas.all.items;
	search.area_count = areas.all.count;
	copied_code_repair(&search, copies->patterns, &matches);
	copies->has_found_any |= matches.all.count != 0;
	ARRAY_EACH(match, &matches.all)
		if (trap->is_target)
			ARRAY_ADD(&copies->found.all,
				  (struct copied_region){pid, match->pattern->region});
	ARRAY_FREE(&matches.all);
}

static void handle_trap(void *context, const struct stray_trap *trap)
{
	struct copies *copies = context;

	pthread_mutex_lock(&copies->lock);
	if (copies->patterns)
		search_thread(copies, trap);
	pthread_mutex_unlock(&copies->lock);
}

int copies_open(struct copies *copies, struct kernel *kernel)
{
	copies->kernel = kernel;
	return stray_traps_open(kernel, handle_trap, copies, &copies->traps);
}

void copies_search(struct copies *copies, pid_t pid, pid_t tid)
{
	handle_trap(copies, &(struct stray_trap){pid, tid, .is_target = true});
}

int copies_learn_sites(struct copies *copies, const struct binaries *binaries)
{
	CLEANUP(free_patterns) struct code_patterns *patterns = nullptr;
	const struct file *file = nullptr;
	int status = 0;

	if (copies->site_changes == binaries->site_changes)
		return 0;
	patterns = calloc(1, sizeof(*patterns));
	if (!patterns)
		return -ENOMEM;
	ARRAY_EACH(known, &binaries->sites) {
		if (status || !known->file || known->file->is_retired)
			continue;
		if (TAKE_OR(file, known->file) != known->file)
			status = stray_traps_add_file(binaries->kernel, file->id);
		status = status ?: add_pattern(patterns, known);
	}
	if (status)
		return status;
	code_patterns_index(patterns);
	copies->expects_starts = !binaries->request->command;
	copies->site_changes = binaries->site_changes;
	pthread_mutex_lock(&copies->lock);
	free_patterns(&copies->patterns);
	copies->patterns = TAKE(patterns);
	pthread_mutex_unlock(&copies->lock);
	return 0;
}

void copies_take(struct copies *copies, struct copied_regions *found)
{
	pthread_mutex_lock(&copies->lock);
	*found = TAKE_OR(copies->found, (struct copied_regions){});
	pthread_mutex_unlock(&copies->lock);
}

void copies_close(struct copies *copies)
{
	/* Another process may have made its copy as the probes came out, and is about to run it. */
	if (copies->has_found_any && copies->expects_starts) {
		uprobes_await_detached(copies->kernel);
		usleep(LAST_COPY_US);
	}
	stray_traps_close(copies->traps);
	free_patterns(&copies->patterns);
	ARRAY_FREE(&copies->found.all);
	*copies = (struct copies){};
}
