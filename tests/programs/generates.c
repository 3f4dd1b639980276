/*
 * generates: a JIT as PID 1 of its own namespace, with its own /tmp. For each line "NAME PAGES" it
 * gives that name to its one piece of code, says so, waits for a line, and faults under that code.
 */
#include "truth.h"

#include <sched.h>
#include <sys/mount.h>

/* Makes a frame, and calls its argument. */
#if defined(__x86_64__)
static const unsigned char CODE[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const unsigned CODE[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static char *pages;
static int page_count;

REGION void touch(void)
{
	touch_pages(pages, page_count);
}

REGION void enter(void (*generated)(void (*)(void)))
{
	generated(touch);
	NO_TAIL_CALL();
}

static void serve(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): as a JIT does */
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = fopen("/tmp/perf-1.map", "w");
	char name[64], count[16];

	CHECK(code != MAP_FAILED && map && getpid() == 1);
	memcpy(code, CODE, sizeof(CODE));
	__builtin___clear_cache(code, code + sizeof(CODE));
	enter((void *)code);
	dprintf(1, "waiting\n");
	while (scanf("%63s %15[0-9]%*c", name, count) == 2) {
		page_count = (int)strtol(count, NULL, 10);
		fprintf(map, "%lx %zx %s\n", (long)code, sizeof(CODE), name);
		fflush(map);
		dprintf(1, "named %s\n", name);
		getchar();
		pages = fresh_pages(page_count);
		enter((void *)code);
	}
}

int main(void)
{
	CHECK(unshare(CLONE_NEWNS | CLONE_NEWPID) == 0);
	CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	CHECK(mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0);
	if (fork())
		wait(NULL);
	else
		serve();
}
