#include "placement.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

struct sample sample_open(const char *name)
{
	AUTO_FREE char *test = realpath("/proc/self/exe", nullptr);
	struct sample sample = {};
	struct error error = {};
	char path[4096];
	int fd, root;

	snprintf(path, sizeof(path), "%s/placement/%s", dirname(test), name);
	free(TAKE(test));
	fd = open(path, O_RDONLY);
	if (fd < 0) {
		print_message("# %s was not built: its compiler is not installed\n", name);
		skip();
	}
	root = open("/", O_PATH);
	if (elf_file_open(fd, path, root, &sample.elf, &error))
		fail_msg("%s", error.text);
	close(root);
	assert_int_equal(code_file_open(sample.elf, &sample.code), 0);
	return sample;
}

void sample_close(struct sample *sample)
{
	code_file_close(sample->code);
	if (sample->elf)
		elf_file_close(sample->elf);
}

uint64_t sample_address(const struct sample *sample, const char *symbol)
{
	struct function_bounds bounds = {};

	if (!elf_file_function_named(sample->elf, symbol, &bounds))
		fail_msg("no function %s", symbol);
	return bounds.range.address;
}

struct plan sample_plan_match(const struct sample *sample, const struct region_match *match,
			      const struct plan_options *options)
{
	static const struct plan_options defaults = {.caller_limit = CALLER_LIMIT,
						     .split_argument = -1};
	struct plan plan;

	assert_int_equal(plan_region(sample->code, match, options ?: &defaults, &plan), 0);
	return plan;
}

struct plan sample_plan(const struct sample *sample, const char *symbol,
			const struct plan_options *options)
{
	struct code_point body = {.address = sample_address(sample, symbol)};
	struct region_match match = {.is_go = elf_file_facts(sample->elf)->is_go,
				     .begins = {&body, 1, 1}};

	return sample_plan_match(sample, &match, options);
}

static void describe(FILE *text, const struct site *site, bool is_elsewhere)
{
	static const char *const roles[] = {
		[SITE_END] = "end",
		[SITE_ENTRY] = "entry",
		[SITE_BEGIN] = "begin",
		[SITE_TAIL] = "tail",
		[SITE_CALL] = "caller",
		[SITE_EXIT] = "exit",
		[SITE_RETURNED] = "back",
		[SITE_URETPROBE] = "uretprobe",
		[SITE_CALIBRATION] = "calibration",
	};

	fprintf(text, "%s%s%s%s%s %s", ftell(text) ? ", " : "", is_elsewhere ? "far " : "",
		site->action.flags & SITE_NO_EXITS ? "last " : "",
		site->action.flags & SITE_HOOKED ? "hooked " : "", roles[site->action.role],
		site->instruction);
	if (site->action.condition != CONDITION_ALWAYS)
		fprintf(text, " if %d", site->action.condition);
	if (site->action.stack_moved)
		fprintf(text, " under %d", site->action.stack_moved);
	if (site->action.flags & SITE_STEPPED)
		fputs(" (stepped)", text);
}

static bool plan_is(const struct sample *sample, struct plan plan, const char *expected)
{
	static const char refused[] = "refused: ";
	AUTO_FREE char *actual = nullptr;
	size_t size;
	FILE *text = open_memstream(&actual, &size);
	bool is_equal;

	assert_non_null(text);
	for (int is_elsewhere = 0; is_elsewhere < 2; is_elsewhere++)
		ARRAY_EACH(site, &plan.sites)
			if ((site->file != sample->code) == is_elsewhere)
				describe(text, site, is_elsewhere);
	fclose(text);
	if (!strncmp(expected, refused, strlen(refused)))
		is_equal =
			!size && plan.refusal && strstr(plan.refusal, expected + strlen(refused));
	else
		is_equal = !plan.refusal && !strcmp(actual, expected);
	if (!is_equal)
		print_error("expected: %s\n     got: %s\n", expected, plan.refusal ?: actual);
	plan_free(&plan);
	return is_equal;
}

void assert_plan(const struct sample *sample, struct plan plan, const char *expected)
{
	assert_true(plan_is(sample, plan, expected));
}

void assert_cases(const char *name, const char *library, const struct placement_case *cases,
		  size_t count)
{
	struct sample sample = sample_open(name),
		      other = library ? sample_open(library) : (struct sample){};
	struct code_file *files[] = {sample.code, other.code};
	int wrong = 0;

	for (size_t i = 0; i < count; i++) {
		struct plan_options options = {.uretprobes = cases[i].uretprobes,
					       .caller_limit = CALLER_LIMIT,
					       .cheap_caller_limit = CALLER_LIMIT,
					       .split_argument = -1,
					       .files = files,
					       .file_count = library ? 2 : 1};

		if (!plan_is(&sample, sample_plan(&sample, cases[i].symbol, &options),
			     cases[i].expected)) {
			print_error("     for: %s\n", cases[i].symbol);
			wrong++;
		}
	}
	sample_close(&sample);
	sample_close(&other);
	assert_int_equal(wrong, 0);
}
