/* A service for the agent's benchmarks. It answers each line of "fork N" or "keys N". */
#include "truth.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	PAGES = 2
};

REGION void brief(char *p)
{
	touch_pages(p, PAGES);
}

REGION void keyed(long key)
{
	__asm__ volatile("" : : "r"(key));
}

/* Each child, named "hatchling", makes one call. Returns the minor faults of them all. */
static long fork_children(long count)
{
	long faults = 0;

	for (long i = 0; i < count; i++) {
		struct rusage usage;
		pid_t child = fork();
		int status;

		if (child == 0) {
			prctl(PR_SET_NAME, "hatchling");
			brief(fresh_pages(PAGES));
			_exit(0);
		}
		CHECK(wait4(child, &status, 0, &usage) == child && status == 0);
		faults += usage.ru_minflt;
	}
	return faults;
}

static long call_with_keys(long count)
{
	for (long key = 0; key < count; key++)
		keyed(key);
	return count;
}

int main(void)
{
	char line[64];

	begin();
	printf("%d\n", getpid());
	while (fgets(line, sizeof line, stdin)) {
		long count = strtol(line + strcspn(line, " "), NULL, 10);

		printf("%ld\n", line[0] == 'f' ? fork_children(count) : call_with_keys(count));
	}
	return 0;
}
