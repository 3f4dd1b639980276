/* Runs markers before and after it has given up the right to read the time-stamp counter. */
#include "../../user/lib/regionstat.h"
#include "truth.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
	CALLS = 20,
	PAGES = 10
};

static void by_prctl(void)
{
	CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0 || errno == EINVAL); /* it is x86's alone */
}

static void by_seccomp(void)
{
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL) == 0);
}

static void work(char *pages)
{
	for (int i = 0; i < CALLS; i++) {
		REGIONSTAT_SCOPE("work");
		touch_pages(pages + i * PAGES * PAGE, PAGES);
	}
}

/* With a second argument, it gives the right up before its gate. */
int main(int argc, char **argv)
{
	void (*forbid)(void) = FIND_SCENARIO(argv, SCENARIO(by_prctl), SCENARIO(by_seccomp));
	char *before = fresh_pages(CALLS * PAGES), *after = fresh_pages(CALLS * PAGES);

	setvbuf(stdout, NULL, _IOLBF, 0);
	warm();
	fact_returned("work", 2 * CALLS, 2 * CALLS * PAGES);
	if (argc > 2)
		forbid();
	gate();
	work(before);
	if (argc <= 2) {
		REGIONSTAT_BEGIN("across");
		forbid();
		REGIONSTAT_END("across");
		fact("across", "completed", 1);
	}
	work(after);
	syscall(SYS_exit, 0);
}
