/* Usage: can_count EVENT. Succeeds if the kernel counts that hardware event for this thread. */
#include "truth.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

static const struct {
	const char *name;
	unsigned type, config;
} EVENTS[] = {
	{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
	{"L1-dcache-load-misses", PERF_TYPE_HW_CACHE,
	 PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_READ << 8 |
		 PERF_COUNT_HW_CACHE_RESULT_MISS << 16},
};

int main(int argc, char **argv)
{
	struct perf_event_attr event = {.size = sizeof(event)};
	size_t i = 0;

	CHECK(argc == 2);
	while (strcmp(EVENTS[i].name, argv[1]) != 0)
		CHECK(++i < sizeof(EVENTS) / sizeof(*EVENTS));
	event.type = EVENTS[i].type;
	event.config = EVENTS[i].config;
	return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
