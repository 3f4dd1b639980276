/* callgrind's command line. */
#include "simulate/callgrind.h"

#include "base/cleanup.h"

#include <inttypes.h>

enum {
	MANY_PATTERNS = 2000 /* beyond it, a command line may be too long */
};

/* A child inherits the costs that have not been dumped, and an exec discards them. */
static const char *const FORKS[] = {"_Fork", "fork", "vfork", "__vfork", "__libc_fork"};
static const char *const CLONES[] = {"clone", "__clone"};
static const char *const EXECS[] = {"execve", "__execve", "execveat", "fexecve"};

static const char *const FIXED[] = {
	"valgrind",
	"--tool=callgrind",
	"--command-line-only=yes",
	"--quiet",
	"--vgdb=no",
	"--trace-children=yes",
	"--demangle=no",
	"--show-below-main=yes",
	/* Else Valgrind removes loads whose values go unused, and their misses with them. */
	"--px-default=allregs-at-each-insn",
	"--px-file-backed=allregs-at-each-insn",
	"--branch-sim=yes",
	"--dump-instr=yes",
	"--compress-pos=no",
	"--separate-recs=2",
	"--skip-direct-rec=no",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (strcmp(name, names[count]) == 0)
			return true;
	return false;
}

bool callgrind_is_clone(const char *trigger)
{
	return is_among(trigger, CLONES, LENGTH(CLONES));
}

bool callgrind_is_fork(const char *trigger)
{
	return is_among(trigger, FORKS, LENGTH(FORKS)) || callgrind_is_clone(trigger);
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/*
 * In callgrind's tree of patterns, one hides an earlier one that it equals or begins. So those from
 * `first` on are sorted, and none is repeated.
 */
static void sort_patterns(word_list *words, size_t first)
{
	size_t kept = first;

	qsort(words->items + first, words->count - first, sizeof(char *), compare_words);
	for (size_t i = first; i < words->count; i++)
		if (kept > first && strcmp(words->items[kept - 1], words->items[i]) == 0)
			free(words->items[i]);
		else
			words->items[kept++] = words->items[i];
	words->count = kept;
}

static int add_dumps(word_list *words, const char *const *symbols, size_t count)
{
	int status = 0;

	for (size_t i = 0; !status && i < count; i++)
		status = words_add(words, "--dump-before=%s", symbols[i]);
	return status;
}

static int add_all_dumps(word_list *words, const struct simulated_regions *regions)
{
	size_t first = words->count;
	int status = add_dumps(words, FORKS, LENGTH(FORKS))
		?: add_dumps(words, CLONES, LENGTH(CLONES))
		?: add_dumps(words, EXECS, LENGTH(EXECS))
		?: add_dumps(words, (const char *const *)regions->with_dumps.items, regions->with_dumps.count);

	sort_patterns(words, first);
	return status ?: !regions->pairs.count ? 0 : words_add(words, "--separate-threads=yes");
}

/* Callers show how regions nest. One function that is known beforehand nests only in itself. */
static int add_callers(word_list *words, const struct callgrind_options *options)
{
	const struct simulated_regions *regions = options->regions;
	size_t first = words->count;
	int status = 0;

	if (options->attribution == ATTRIBUTION_TOGGLE) {
		ARRAY_EACH(symbol, &regions->with_callers)
			status = status ?: words_add(words, "--toggle-collect=%s", *symbol);
		sort_patterns(words, first);
		return status;
	}
	if (options->attribution == ATTRIBUTION_STACKS ||
	    regions->with_callers.count > MANY_PATTERNS)
		return words_add(words, "--separate-callers=%d", CALLER_LIMIT);
	if (!regions->has_functions || simulated_regions_are_one_function(regions))
		return 0;
	/* A wildcard in front puts these in another branch of the tree than the dumps' patterns. */
	ARRAY_EACH(pattern, &regions->with_callers)
		if (!status && **pattern)
			status = words_add(words, "--separate-callers%d=%c%s", CALLER_LIMIT,
					   **pattern == '*' ? '*' : '?', *pattern + 1);
	sort_patterns(words, first);
	return status;
}

static int add_cache(word_list *words, const char *name, const struct geometry *geometry,
		     enum cache_level level)
{
	return words_add(words, "--%s=%" PRIu64 ",%" PRIu64 ",%" PRIu64, name,
			 geometry->levels[level].bytes, geometry->levels[level].ways,
			 geometry->line_bytes);
}

static int add_caches(word_list *words, const struct callgrind_options *options)
{
	if (options->last_level == CACHE_L1I)
		return 0;
	return words_add(words, "--cache-sim=yes")
		?: add_cache(words, "I1", options->geometry, CACHE_L1I)
		?: add_cache(words, "D1", options->geometry, CACHE_L1D)
		?: add_cache(words, "LL", options->geometry, options->last_level);
}

int callgrind_words(const struct callgrind_options *options, const char *folder, word_list *words)
{
	int status = 0;

	for (size_t i = 0; !status && i < LENGTH(FIXED); i++)
		status = words_add(words, "%s", FIXED[i]);
	status = status
		?: words_add(words, "--log-file=%s/log.%%p", folder)
		?: words_add(words, "--callgrind-out-file=%s/out.%%p", folder)
		?: add_caches(words, options)
		?: add_all_dumps(words, options->regions)
		?: add_callers(words, options)
		?: words_add(words, "--");
	for (char *const *word = options->command; !status && *word; word++)
		status = words_add(words, "%s", *word);
	return status ?: ARRAY_ADD(words, nullptr);
}
