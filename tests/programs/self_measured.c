/* Uses libregionstat's functions, and checks their answers itself. */
#include "../../user/lib/regionstat.h"
#include "truth.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static struct regionstat_figures figures_of(const char *region, const char *event)
{
	struct regionstat_figures figures;

	CHECK(regionstat_read(region, event, &figures) == 0);
	return figures;
}

static void touch_in(const char *name, long pages)
{
	char *memory = fresh_pages(pages);

	CHECK(regionstat_begin(name) == 0);
	touch_pages(memory, pages);
	CHECK(regionstat_end(name) == 0);
}

/* Neither new regions nor readings cost the enclosing region a fault. */
static void named(void)
{
	char name[32] = "";

	snprintf(name, sizeof(name), "table %d", 0);
	munmap(fresh_pages(1), PAGE);
	CHECK(regionstat_start("minor-faults") == 0);
	touch_in("first", 1);
	CHECK(figures_of("first", "minor-faults").total == 1);
	CHECK(regionstat_begin("all") == 0);
	for (int i = 0; i < 600; i++) {
		snprintf(name, sizeof(name), "table %d", i % 300);
		touch_in(name, 2);
	}
	CHECK(figures_of("table 7", "minor-faults").total == 4);
	CHECK(figures_of("table 7", "wall-time").calls == 2);
	CHECK(regionstat_end("all") == 0);
	CHECK(figures_of("all", "minor-faults").self == 0);
	CHECK(regionstat_report("result.json", NULL) == 0);
	fact_returned("all", 1, 1200);
	fact_returned("table 299", 2, 4);
}

#define FAILS(call, code, words) CHECK((call) == -(code) && strstr(regionstat_error(), words))

static void mistakes(void)
{
	struct regionstat_figures figures;
	char name[2000] = "";

	CHECK(regionstat_begin("early") == 0);
	FAILS(regionstat_report("-", NULL), ENOTCONN, "regionstat_start");
	FAILS(regionstat_start("minor-fault"), ENOENT, "did you mean: minor-faults");
	CHECK(regionstat_start("fault-time") == 0);
	FAILS(regionstat_start(NULL), EALREADY, "already");
	FAILS(regionstat_end("early"), ENOENT, "not open");
	FAILS(regionstat_begin(NULL), EINVAL, "empty");
	FAILS(regionstat_begin(memset(name, 'x', sizeof(name) - 1)), ENAMETOOLONG, "at most");
	touch_in("region", 1);
	FAILS(regionstat_read("other", "wall-time", &figures), ENOENT, "other");
	FAILS(regionstat_read("region", "cycles", &figures), ENOENT, "cycles");
	FAILS(regionstat_read("region", "fault-time", &figures), ENODATA, "only the regionstat");
	FAILS(regionstat_report("missing/result.json", NULL), ENOENT, "cannot write");
	FAILS(regionstat_report("-", "yaml"), EINVAL, "unknown format");
}

static void forbid_perf(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void without_perf(void)
{
	forbid_perf();
	CHECK(regionstat_start(NULL) == 0);
	touch_in("warm-up", 1);
	touch_in("region", 9);
	CHECK(regionstat_begin("nap") == 0);
	usleep(2000);
	CHECK(regionstat_end("nap") == 0);
	CHECK(regionstat_report("result.json", NULL) == 0);
	fact_returned("region", 1, 9);
	fact("nap", "total.voluntary-switches", 1);
	fact("nap", "total.read-bytes", 0);
	fact_between("nap", "total.off-cpu-time", 1000000, 60000000000);
}

/* As a daemon does. The library must not read from the pipe that comes next. */
static void closes_all(void)
{
	struct regionstat_figures figures;
	int ends[2];
	char byte;

	CHECK(regionstat_start("page-faults:u,minor-faults") == 0);
	touch_in("region", 1);
	closefrom(STDERR_FILENO + 1);
	CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "x", 1) == 1);
	touch_in("region", 1);
	CHECK(read(ends[0], &byte, 1) == 1);
	CHECK(regionstat_read("region", "page-faults:u", &figures) == -ENODATA);
	CHECK(figures_of("region", "minor-faults").calls == 2);
}

static void *churn(void *unused)
{
	for (int i = 0; i < 200; i++) {
		REGIONSTAT_SCOPE("churn");
	}
	return unused;
}

static void *start_threads(void *unused)
{
	for (int i = 0; i < 50; i++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, churn, NULL) == 0);
		pthread_join(thread, NULL);
	}
	return unused;
}

/* Reads and forks while threads come and go. */
static void concurrent(void)
{
	struct regionstat_figures figures;
	pthread_t starters[2];

	CHECK(regionstat_start(NULL) == 0);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&starters[i], NULL, start_threads, NULL) == 0);
	for (int i = 0; i < 10; i++) {
		pid_t child = fork();

		if (!child) {
			churn(NULL);
			_exit(figures_of("churn", "wall-time").calls != 200);
		}
		reap(child);
		regionstat_read("churn", "wall-time", &figures);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(starters[i], NULL);
	CHECK(figures_of("churn", "wall-time").calls == 2 * 50 * 200);
}

int main(int argc, char **argv)
{
	(void)argc;
	return RUN_SCENARIO(argv, SCENARIO(named), SCENARIO(mistakes), SCENARIO(without_perf),
			    SCENARIO(closes_all), SCENARIO(concurrent));
}
