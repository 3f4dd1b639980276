/* -r auto's choice, from profiles that are written out here. */
#include "choice/choice.h"
#include "sample.h"

#include "base/clock.h"
#include "output/summary/callers.h"

#include <string.h>

struct stack {
	enum survey_event event;
	double amount; /* ms of a 1 s survey, or faults */
	/* From the outermost, with ';' between: NAME[@FILE[@SOURCE]]. A leading '+' is inlined. */
	const char *frames;
};

static uint32_t add_frames(struct profile *profile, const char *frames)
{
	AUTO_FREE char *copy = strdup(frames);
	uint32_t frame = 0, index;

	if (!profile->event)
		assert_int_equal(profile_begin(profile, "survey", UNIT_COUNT), 0);
	for (char *rest = copy, *text; (text = strsep(&rest, ";"));) {
		struct profile_location location = {.inlined = *text == '+'};

		location.function = strsep(&text, "@") + location.inlined;
		location.file = strsep(&text, "@") ?: "/opt/app";
		location.source = text;
		assert_int_equal(profile_add_location(profile, &location, &index), 0);
		assert_int_equal(profile_descend(profile, &frame, index), 0);
	}
	return frame;
}

static void add_stack(struct survey *survey, struct stack stack)
{
	struct profile *profile = &survey->of[stack.event];
	struct profile_sample sample = {
		.frame = add_frames(profile, stack.frames),
		.observed = (uint64_t)stack.amount,
		.value = (uint64_t)(stack.amount * (stack.event == SURVEY_FAULTS ? 1 : NS_PER_MS))};

	assert_int_equal(profile_add_sample(profile, &sample), 0);
}

/* Frees the survey. */
static void assert_choice(struct survey *survey, bool names_programs, const char *expected)
{
	CLEANUP(choice_free) struct choice choice = {};
	char words[1024] = "";

	survey->elapsed_ns = NS_PER_S;
	assert_int_equal(choice_make(survey, names_programs, &choice), 0);
	ARRAY_EACH(text, &choice.regions)
		snprintf(strchr(words, 0), sizeof(words) - strlen(words), "%s%s", *words ? " " : "",
			 *text);
	assert_string_equal(words, expected);
	for (enum survey_event event = 0; event < SURVEY_EVENT_COUNT; event++)
		profile_free(&survey->of[event]);
}

static void check(const char *expected, const struct stack *stacks)
{
	struct survey survey = {};

	for (; stacks->frames; stacks++)
		add_stack(&survey, *stacks);
	assert_choice(&survey, false, expected);
}

#define CHOOSES(expected, ...) check(expected, (struct stack[]){__VA_ARGS__, {}})
#define LIBC "@/lib/libc.so.6"
#define PYTHON "@/usr/bin/python3.13"

static void one_function_for_each_event_and_no_wrapper(void **)
{
	CHOOSES("compute stall grow", {SURVEY_CPU, 600, "main;handle;compute"},
		{SURVEY_CPU, 40, "main;handle"},
		{SURVEY_WAITS, 300, "main;handle;stall;nanosleep" LIBC},
		{SURVEY_FAULTS, 5000, "main;handle;grow;memset" LIBC});
}

static void small_helpers_add_up_in_their_caller(void **)
{
	CHOOSES("render parse token", {SURVEY_CPU, 900, "main;run;render"},
		{SURVEY_CPU, 20, "main;run;parse;token;next"},
		{SURVEY_CPU, 20, "main;run;parse;token"}, {SURVEY_CPU, 25, "main;run;parse;number"},
		{SURVEY_CPU, 25, "main;run;parse;word"}, {SURVEY_CPU, 10, "main;run;log"});
}

static void a_wrapper_gains_nothing_from_functions_that_other_events_chose(void **)
{
	CHOOSES("compute stall grow", {SURVEY_CPU, 24, "main;handle;compute"},
		{SURVEY_CPU, 2, "main;handle;stall"}, {SURVEY_CPU, 2, "main;handle;grow"},
		{SURVEY_WAITS, 300, "main;handle;stall"},
		{SURVEY_FAULTS, 5000, "main;handle;grow"});
}

static void recursion_counts_once(void **)
{
	CHOOSES("odd even", {SURVEY_CPU, 400, "main;even;odd;even"},
		{SURVEY_CPU, 600, "main;odd;even;odd"});
}

static void too_little_of_an_event_chooses_nothing(void **)
{
	CHOOSES("", {SURVEY_CPU, 2, "main;tick"}, {SURVEY_WAITS, 5, "main;flush;fsync" LIBC},
		{SURVEY_FAULTS, 30, "main;grow"});
}

static void threads_that_wait_for_work_are_left_out(void **)
{
	CHOOSES("commit", {SURVEY_WAITS, 990, "main;loop;poll_events;epoll_wait" LIBC},
		{SURVEY_WAITS, 990, "main;listen_loop;__libc_accept" LIBC},
		{SURVEY_WAITS, 8000, "start_thread" LIBC ";worker;pthread_cond_wait" LIBC},
		{SURVEY_WAITS, 50, "start_thread" LIBC ";worker;commit;fsync" LIBC});
}

static void an_event_loop_is_chosen_only_for_much_work_of_its_own(void **)
{
	CHOOSES("reply", {SURVEY_WAITS, 800, "main;loop;epoll_wait" LIBC},
		{SURVEY_CPU, 40, "main;loop"}, {SURVEY_CPU, 160, "main;loop;reply"});
	CHOOSES("loop reply", {SURVEY_WAITS, 800, "main;loop;epoll_wait" LIBC},
		{SURVEY_CPU, 160, "main;loop"}, {SURVEY_CPU, 40, "main;loop;reply"});
}

static void a_wait_that_outlasts_the_survey_is_idle(void **)
{
	struct survey survey = {};

	add_stack(&survey, (struct stack){SURVEY_WAITS, 3000, "main.hangs;runtime.gopark"});
	survey.of[SURVEY_WAITS].samples.items->observed = 3;
	add_stack(&survey, (struct stack){SURVEY_WAITS, 100, "main.sleeps;runtime.gopark"});
	assert_choice(&survey, false, "main.sleeps");
}

static void each_event_has_a_limit_of_its_own(void **)
{
	struct survey survey = {};
	char frames[32];

	for (int i = 0; i < 20; i++) {
		snprintf(frames, sizeof(frames), "main;%c", 'a' + i);
		add_stack(&survey, (struct stack){SURVEY_CPU, 60 - i, frames});
		snprintf(frames, sizeof(frames), "main;%c", 'A' + i);
		add_stack(&survey, (struct stack){SURVEY_WAITS, 900 - i, frames});
	}
	assert_choice(&survey, false, "a b c d e f g h A B C D");
}

static void inlined_and_nameless_code_is_part_of_a_named_function(void **)
{
	CHOOSES("sum libz.so.1:deflate solve /opt/tool:0x2000", {SURVEY_CPU, 400, "main;sum;+add"},
		{SURVEY_CPU, 300, "main;pack;deflate@/lib/libz.so.1;libz.so.1+0x40@/lib/libz.so.1"},
		{SURVEY_CPU, 200, "main;+solve;+step"},
		{SURVEY_CPU, 100, "tool+0x1000@/opt/tool;tool+0x2000@/opt/tool"});
}

static void a_standard_library_is_chosen_only_for_lack_of_own_code(void **)
{
	CHOOSES("db::load() void std::sort<int*>(int*, int*)",
		{SURVEY_CPU, 600, "main;db::load();std::vector<int>::push_back(int)"},
		{SURVEY_CPU, 400, "main;void std::sort<int*>(int*, int*)"});
}

static void a_framework_is_a_wrapper(void **)
{
	CHOOSES("py:view", {SURVEY_CPU, 150, "serve@[python]@/x/site-packages/web.py"},
		{SURVEY_CPU, 850,
		 "serve@[python]@/x/site-packages/web.py;view@[python]@/srv/a.py;view.<locals>.<listcomp>@[python]@/srv/a.py"});
}

static void go(void **)
{
	CHOOSES("main.render shop/db.(*Pool).Get",
		{SURVEY_CPU, 500,
		 "net/http.(*conn).serve@/opt/app@/go/server.go;main.render;fmt.Sprintf@/opt/app@/go/print.go;runtime.mallocgc"},
		{SURVEY_CPU, 500, "runtime.gcBgMarkWorker;runtime.gcDrain"},
		{SURVEY_WAITS, 900,
		 "main.serve;net.(*TCPListener).Accept@/opt/app@/go/tcp.go;runtime.gopark"},
		{SURVEY_WAITS, 200,
		 "main.handle;shop/db.(*Pool).Get@/opt/app@/shop/db/pool.go;runtime.gopark"});
}

static void stripped_go_has_a_standard_library_too(void **)
{
	CHOOSES("main.find sort.part.0 main.nap", {SURVEY_WAITS, 500, "main.nap;time.Sleep"},
		{SURVEY_CPU, 600, "main.find;net/url.parse;indexbytebody"},
		{SURVEY_CPU, 400, "main.find;sort.part.0"});
}

static void python(void **)
{
	CHOOSES("py:Cart.total py:save",
		{SURVEY_CPU, 500,
		 "main" PYTHON
		 ";<module>@[python]@/srv/a.py;Cart.total@[python]@/srv/a.py;dumps@[python]@/usr/lib/python3.13/json/__init__.py;_PyEval_EvalFrameDefault" PYTHON},
		{SURVEY_CPU, 400,
		 "view@[python]@/srv/a.py;Cart.total@[python]@/srv/a.py;sqlite3_step@/lib/libsqlite3.so.0"},
		{SURVEY_CPU, 100, "main" PYTHON ";gc_collect_main" PYTHON},
		{SURVEY_WAITS, 900,
		 "<module>@[python]@/srv/a.py;Event.wait@[python]@/usr/lib/python3.13/threading.py"},
		{SURVEY_WAITS, 90,
		 "view@[python]@/srv/a.py;save@[python]@/srv/a.py;time_sleep" PYTHON});
}

static void java_and_node(void **)
{
	CHOOSES("jit:shop.Cart.total jit:render",
		{SURVEY_CPU, 500,
		 "java.lang.Thread.run@[jit];shop.Cart.total@[jit];java.util.HashMap.get@[jit]"},
		{SURVEY_CPU, 300,
		 "emit@[jit]@node:events;render@[jit]@/srv/a.js;escape@[jit]@/srv/node_modules/e/i.js"},
		{SURVEY_CPU, 100, "Interpreter@[jit];[generated code]@[jit]"},
		{SURVEY_CPU, 100, "G1ParTask::work()@/jdk/libjvm.so"});
}

static void among_programs_each_function_has_its_file(void **)
{
	struct survey survey = {};

	add_stack(&survey, (struct stack){SURVEY_CPU, 500, "main;compute"});
	assert_choice(&survey, true, "app:compute");
}

static void a_list_of_callers_reaches_the_programs_own_code(void **)
{
	static const char *const CASES[][2] = {
		{"main;load;parse;malloc" LIBC ";grow" LIBC, "grow < malloc < parse < load"},
		{"main;load;SSL_read@/lib/libssl.so.3;decrypt@/lib/libssl.so.3;malloc" LIBC
		 ";grow" LIBC ";brk" LIBC,
		 "brk < ... < SSL_read < load"},
		{"view@[python]@/srv/a.py;dumps@[python]@/usr/lib/python3.13/json.py;a" PYTHON
		 ";b" PYTHON ";c" PYTHON,
		 "c < ... < dumps < view"},
	};
	CLEANUP(profile_free) struct profile profile = {};

	for (size_t i = 0; i < LENGTH(CASES); i++) {
		AUTO_FREE char *line = callers_line(&profile, add_frames(&profile, CASES[i][0]));

		assert_string_equal(line, CASES[i][1]);
	}
}

static void a_lock_is_found_in_a_method_that_was_inlined(void **)
{
#define WORKER "Interpreter@[jit];Filter$Chain.doFilter@[jit]@com.sun.net.httpserver;"
#define PARK "Unsafe.park@[jit]@jdk.internal.misc"
	const struct stack idle = {SURVEY_WAITS, 6000, "Interpreter@[jit];" PARK};

	check("jit:Filter$Chain.doFilter",
	      (struct stack[]){idle,
			       {SURVEY_WAITS, 900, WORKER "_complete_monitor_locking_Java@[jit]"},
			       {}});
	check("jit:Filter$Chain.doFilter",
	      (struct stack[]){idle,
			       {SURVEY_WAITS, 900,
				WORKER "ReentrantLock.lock@[jit]@java.util.concurrent.locks;" PARK},
			       {}});
	check("", (struct stack[]){idle, {SURVEY_WAITS, 900, WORKER PARK}, {}});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lock_is_found_in_a_method_that_was_inlined),
		cmocka_unit_test(one_function_for_each_event_and_no_wrapper),
		cmocka_unit_test(small_helpers_add_up_in_their_caller),
		cmocka_unit_test(a_wrapper_gains_nothing_from_functions_that_other_events_chose),
		cmocka_unit_test(recursion_counts_once),
		cmocka_unit_test(too_little_of_an_event_chooses_nothing),
		cmocka_unit_test(threads_that_wait_for_work_are_left_out),
		cmocka_unit_test(an_event_loop_is_chosen_only_for_much_work_of_its_own),
		cmocka_unit_test(a_wait_that_outlasts_the_survey_is_idle),
		cmocka_unit_test(each_event_has_a_limit_of_its_own),
		cmocka_unit_test(inlined_and_nameless_code_is_part_of_a_named_function),
		cmocka_unit_test(a_standard_library_is_chosen_only_for_lack_of_own_code),
		cmocka_unit_test(a_framework_is_a_wrapper),
		cmocka_unit_test(go),
		cmocka_unit_test(stripped_go_has_a_standard_library_too),
		cmocka_unit_test(python),
		cmocka_unit_test(java_and_node),
		cmocka_unit_test(among_programs_each_function_has_its_file),
		cmocka_unit_test(a_list_of_callers_reaches_the_programs_own_code),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
