#include "symbols.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>

const char *built_path(const char *name)
{
	static char path[PATH_MAX];
	char test[PATH_MAX];

	assert_non_null(realpath("/proc/self/exe", test));
	snprintf(path, sizeof(path), "%s/symbols/%s", dirname(test), name);
	if (access(path, R_OK)) {
		print_message("# %s was not built: its compiler is not installed\n", name);
		skip();
	}
	return path;
}

struct elf_file *open_as(const char *real_path, const char *path, const char *root)
{
	AUTO_CLOSE int root_fd = open(root, O_PATH);
	struct error error = {};
	struct elf_file *file;

	if (elf_file_open(open(real_path, O_RDONLY), path, root_fd, &file, &error))
		fail_msg("%s", error.text);
	return file;
}

struct elf_file *built_open(const char *name)
{
	const char *path = built_path(name);

	return open_as(path, path, "/");
}

struct region_matches matches_of(struct elf_file *file, const char *text)
{
	struct region_matches matches = {};
	struct region_spec spec;
	struct error error;

	if (region_spec_parse(text, &spec, &error))
		fail_msg("%s", error.text);
	assert_int_equal(region_match_find(file, &spec, nullptr, &matches), 0);
	region_spec_free(&spec);
	return matches;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void describe(FILE *out, struct elf_file *file, struct region_match *match)
{
	ARRAY(const char *) symbols = {}, places = {};
	struct function_bounds bounds;

	ARRAY_EACH(begin, &match->begins) {
		assert_true(elf_file_function_at(file, begin->address, &bounds));
		assert_int_equal(ARRAY_ADD(&symbols, bounds.symbol ?: "unnamed"), 0);
	}
	ARRAY_EACH(instance, &match->instances)
		assert_int_equal(ARRAY_ADD(&places, instance->where), 0);
	ARRAY_SORT(&symbols, compare_words);
	ARRAY_SORT(&places, compare_words);
	fprintf(out, "%s =", match->name);
	ARRAY_EACH(symbol, &symbols)
		fprintf(out, " %s", *symbol);
	ARRAY_EACH(place, &places)
		fprintf(out, " + %s", *place);
	if (match->refusal)
		fprintf(out, " ! %s", match->refusal);
	else if (match->missing || match->extra)
		fprintf(out, " ? %s", match->missing ?: match->extra);
	fputc('\n', out);
	ARRAY_FREE(&symbols);
	ARRAY_FREE(&places);
}

void assert_matches(struct elf_file *file, const char *text, const char *expected)
{
	struct region_matches matches = matches_of(file, text);
	char found[8192] = "", pattern[8192], *end = pattern;
	FILE *out = fmemopen(found, sizeof(found), "w");

	ARRAY_EACH(match, &matches.all)
		describe(out, file, match);
	fclose(out);
	region_matches_free(&matches);
	for (const char *at = expected; *at; *end++ = *at++)
		if (strchr("[?", *at))
			*end++ = '\\';
	*end = '\0';
	if (fnmatch(pattern, found, 0))
		fail_msg("%s matched\n%s\nand not\n%s", text, found, expected);
}

void assert_rows(struct elf_file *file, const char *text, const char *expected)
{
	struct region_matches matches = matches_of(file, text);
	char found[8192] = "";
	FILE *out = fmemopen(found, sizeof(found), "w");

	ARRAY_EACH(match, &matches.all)
		fprintf(out, "%s\n", match->name);
	fclose(out);
	region_matches_free(&matches);
	assert_string_equal(found, expected);
}

void shell(const char *format, ...)
{
	char command[4 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	if (system(command)) /* NOLINT(cert-env33-c) */
		fail_msg("failed: %s", command);
}

int scratch_make(void **state)
{
	*state = mkdtemp(strdup("/tmp/regionstat-test-XXXXXX"));
	return *state ? 0 : -1;
}

int scratch_remove(void **state)
{
	shell("rm -rf %s", (char *)*state);
	free(*state);
	return 0;
}
