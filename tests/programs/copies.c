/* Copies a function's code in one of the ways that programs do, and then calls the copy. */
#include "truth.h"

#include <signal.h>

enum {
	CALLS = 40,
	PAGES = 10,
	RW = PROT_READ | PROT_WRITE,
	RX = PROT_READ | PROT_EXEC,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS
};

typedef long work_function(char *pages, long count);
extern char __start_movable[], __stop_movable[];

REGION __attribute__((section("movable"), aligned(PAGE))) long work(char *pages, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += ++pages[i * PAGE] * (i + 1);
	return sum;
}

/* The rest of the page, so that nothing else is moved with it. */
__asm__(".pushsection movable, \"ax\", %progbits\n.subsection 1\n.balign 4096\n.popsection");

REGION void stays(char *pages)
{
	touch_pages(pages, PAGES);
}

static char *map(void *address, int protection, int flags, int fd)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): as a JIT does. */
	char *mapped = mmap(address, PAGE, protection, flags | (address ? MAP_FIXED : 0), fd, 0);

	CHECK(mapped != MAP_FAILED);
	return mapped;
}

static char *fill(char *to, const char *from, size_t size)
{
	memcpy(to, from, size);
	__builtin___clear_cache(to, to + size);
	return to;
}

static char *seal(char *code)
{
	CHECK(mprotect(code, PAGE, RX) == 0);
	return code;
}

static work_function *target = work;

static void elsewhere(void)
{
	target = (work_function *)seal(fill(map(NULL, RW, ANONYMOUS, -1), __start_movable, PAGE));
}

/* As huge-page loaders do. */
static void remapped(void)
{
	elsewhere();
	CHECK(mremap(target, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, __start_movable) !=
	      MAP_FAILED);
	target = work;
}

/* As BOLT's -hugify does. */
static void copied_back(void)
{
	char *saved = fill(map(NULL, RW, ANONYMOUS, -1), __start_movable, PAGE);

	seal(fill(map(__start_movable, RW, ANONYMOUS, -1), saved, PAGE));
}

/* No system call comes between the copy and its first call, and it is not aligned. */
static void writable(void)
{
	char *buffer = map(NULL, RW | PROT_EXEC, ANONYMOUS, -1);

	target = (work_function *)fill(buffer + 100, __start_movable, 256);
}

/* As libhugetlbfs does. */
static void through_file(void)
{
	int fd = memfd_create("text", 0);

	CHECK(write(fd, __start_movable, PAGE) == PAGE);
	map(__start_movable, RX, MAP_PRIVATE, fd);
}

/* As a JIT does that never has a page both writable and executable. */
static void two_views(void)
{
	int fd = memfd_create("code", 0);

	CHECK(ftruncate(fd, PAGE) == 0);
	fill(map(NULL, RW, MAP_SHARED, fd), __start_movable, PAGE);
	target = (work_function *)map(NULL, RX, MAP_SHARED, fd);
}

static volatile sig_atomic_t traps;

static void count_trap(int)
{
	traps = traps + 1;
}

/* No copy: its breakpoints only stand among instructions that many functions have. */
static void own_breakpoints(void)
{
	signal(SIGTRAP, count_trap);
#ifdef __x86_64__
	__asm__ volatile(
		"int3; push %%r14; push %%r13; push %%r12; pop %%r12; pop %%r13; pop %%r14\n"
		"push %%rbp; int3; mov %%rsp, %%rbp; pop %%rbp\n"
		"mov %%rbx, %%rdi; int3; nop; nop; nop; nop" ::
			: "rdi", "memory");
#endif
	CHECK(traps == 3);
}

static void call(void)
{
	CHECK(target(fresh_pages(PAGES), PAGES) == PAGES * (PAGES + 1) / 2);
}

int main(int, char **argv)
{
	FIND_SCENARIO(argv, SCENARIO(elsewhere), SCENARIO(remapped), SCENARIO(copied_back),
		      SCENARIO(writable), SCENARIO(through_file), SCENARIO(two_views),
		      SCENARIO(own_breakpoints))();
	call();
	begin();
	for (int i = 0; i < CALLS; i++) {
		call();
		stays(fresh_pages(PAGES));
	}
	fact_returned("stays", CALLS, CALLS * PAGES);
	return 0;
}
