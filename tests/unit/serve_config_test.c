#include "cli/serve_settings.h"
#include "sample.h"

#include <string.h>

/* The plan as lines of text, or the error. */
static char *read_text(const char *text)
{
	AUTO_FCLOSE FILE *stream = fmemopen((char *)text, strlen(text), "r");
	CLEANUP(config_free) struct config config = {};
	CLEANUP(server_plan_free) struct server_plan plan = {};
	struct error error = {};
	char *result;
	size_t size;
	FILE *to;

	if (config_read(stream, "f", &config, &error) || settings_make_plan(&config, &plan, &error))
		return strdup(error.text);
	to = open_memstream(&result, &size);
	fprintf(to, "%s %s\n", plan.address.host, plan.address.port);
	ARRAY_EACH(job, &plan.jobs) {
		fprintf(to, "%s %zu", job->name, job->limits.most);
		for (size_t i = 3; job->arguments.items[i]; i++)
			fprintf(to, " %s", job->arguments.items[i]);
		fputc('\n', to);
	}
	fclose(to);
	return result;
}

static void assert_reads(const char *text, const char *part)
{
	AUTO_FREE char *result = read_text(text);

	assert_has(result, part);
}

static void a_section_replaces_the_defaults_that_it_names(void **state)
{
	(void)state;
	assert_reads("listen = [::1]:80\noverhead = 3%\nmax-series = 70\n"
		     "[a]\nunit = a\nregion = f\nregion = g\n"
		     "[b]\nall = true\noverhead = off\nmax-series = 9\n",
		     "::1 80\na 70 --overhead=3% --unit=a --region=f --region=g\n"
		     "b 9 --all --overhead=off\n");
	assert_reads("comm = nginx", "127.0.0.1 9780\nnginx 20000 --comm=nginx\n");
}

static void reads_files_as_people_save_them(void **state)
{
	static const char *const TEXTS[] = {
		"\xef\xbb\xbf[a]\r\nunit = x\r\nregion = *C\r\nmax-series = 5",
		"[a]\runit=x\rregion=*C\rmax-series=5\r",
		"# one\n\n [ a ] ; two\n\tUnit: x # three\n    REGION = '*C'\n  Max_Series = \"5\"\n",
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(TEXTS); i++)
		assert_reads(TEXTS[i], "\na 5 --unit=x --region=*C\n");
}

static void an_error_gives_the_line_and_the_cause(void **state)
{
	static const char *const CASES[][2] = {
		{"\n", "f:1: nothing to measure"},
		{"[a]\nunit=a\n[b]\n", "f:3: nothing to measure"},
		{"[a]\nunit=a\n[a]\n", "f:3: [a] is on line 1 already"},
		{"[a\nunit=a\n", "f:1: a heading is [NAME]"},
		{"[a]\nunit\n", "f:2: this is neither"},
		{"[a]\nunit=\n", "f:2: unit has no value"},
		{"[a]\nregions=f\n", "f:2: there is no setting 'regions'\n did you mean: region"},
		{"[a]\nexpire=1h\nexpire=2h\n", "f:3: expire is on line 2 already"},
		{"[a]\nlisten=80\n", "f:2: listen belongs at the top"},
		{"unit=a\n[b]\nunit=b\n", "f:1: unit belongs under"},
		{"unit=a\nlisten=::1:80\n", "f:2: --listen takes"},
		{"unit=a\nlisten=65536\n", "f:2: --listen takes"},
		{"overhead=2x\n[a]\nunit=a\noverhead=2%\n", "f:1: --overhead takes"},
		{"[a]\nunit=a\nevent=cyclez\nevent=sched\n", "f:3: "},
		{"[a]\nunit=a\nsplit=arg0\n", "f:3: --split needs a region"},
		{"[a]\nunit=a\nlabels=com\n", "f:3: --labels takes"},
		{"[a]\nunit=a\nmarkers=light\nregion=f\n", "f:3: --markers light measures only"},
		{"[a]\nall=no\n", "f:2: all takes only yes"},
	};

	(void)state;
	for (size_t i = 0; i < LENGTH(CASES); i++)
		assert_reads(CASES[i][0], CASES[i][1]);
}

static void a_long_line_is_whole_or_refused(void **state)
{
	AUTO_FREE char *fits = nullptr, *past = nullptr;

	(void)state;
	assert_true(asprintf(&fits, "[a]\nunit=a\nregion=f%0*dz\n", 8000, 0) > 0);
	assert_true(asprintf(&past, "[a]\nunit=a\nregion=f%0*dz\n", CONFIG_LINE_LIMIT, 0) > 0);
	assert_reads(fits, "00z\n");
	assert_reads(past, "f:3: the line is longer than 8192 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_section_replaces_the_defaults_that_it_names),
		cmocka_unit_test(reads_files_as_people_save_them),
		cmocka_unit_test(an_error_gives_the_line_and_the_cause),
		cmocka_unit_test(a_long_line_is_whole_or_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
