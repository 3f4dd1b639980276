/* marker_costs WAY COUNT: prints the CPU time of one begin and end, less that of the loop. */
#include "lib/regionstat.h"
#include "tests/programs/truth.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/sdt.h>
#include <sys/syscall.h>

#define LOOP(name, body)                                                                           \
	__attribute__((noinline)) static void name(long count)                                     \
	{                                                                                          \
		for (long i = 0; i < count; i++) {                                                 \
			body;                                                                      \
			NO_TAIL_CALL();                                                            \
		}                                                                                  \
	}

static int faults_fd;

/* The usual way to count a piece of code with perf_event_open. */
static void count_by_hand(void)
{
	long faults;

	ioctl(faults_fd, PERF_EVENT_IOC_RESET, 0);
	ioctl(faults_fd, PERF_EVENT_IOC_ENABLE, 0);
	ioctl(faults_fd, PERF_EVENT_IOC_DISABLE, 0);
	CHECK(read(faults_fd, &faults, sizeof(faults)) == sizeof(faults));
}

LOOP(nothing, )
LOOP(marker, REGIONSTAT_BEGIN("empty"); REGIONSTAT_END("empty"))
LOOP(nested, REGIONSTAT_SCOPE("outer"); REGIONSTAT_SCOPE("inner"))
LOOP(sdt, STAP_PROBE(plain, begin); STAP_PROBE(plain, end))
LOOP(clocks, now_ns(CLOCK_MONOTONIC_RAW); now_ns(CLOCK_MONOTONIC_RAW))
LOOP(by_hand, count_by_hand())

static long time_of(void (*loop)(long), long count)
{
	long start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);

	loop(count);
	return now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*loop)(long);
	} WAYS[] = {{"marker", marker},
		    {"nested", nested},
		    {"sdt", sdt},
		    {"clocks", clocks},
		    {"by_hand", by_hand}};
	struct perf_event_attr faults = {.type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(faults),
					 .config = PERF_COUNT_SW_PAGE_FAULTS,
					 .disabled = 1,
					 .exclude_kernel = 1};
	size_t way = 0;
	long count;

	CHECK(argc == 3 && (count = strtol(argv[2], NULL, 10)) > 0);
	while (strcmp(WAYS[way].name, argv[1]) != 0)
		CHECK(++way < sizeof(WAYS) / sizeof(*WAYS));
	if (WAYS[way].loop == by_hand)
		CHECK((faults_fd = (int)syscall(SYS_perf_event_open, &faults, 0, -1, -1, 0)) >= 0);
	begin();
	WAYS[way].loop(count / 10);
	printf("(each)\tns\t%.2f\n",
	       (double)(time_of(WAYS[way].loop, count) - time_of(nothing, count)) / (double)count);
	return 0;
}
