/* Functions that look at who called them, or that return twice. */
#include "truth.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>

enum {
	CALLS = 10,
	FRAMES = 32
};
extern char __executable_start, etext;

static void check_ours(const void *address)
{
	CHECK((size_t)address > (size_t)&__executable_start && (size_t)address < (size_t)&etext);
}

static void facts(const char *name)
{
	fact(name, "calls", CALLS);
	fact(name, "completed", CALLS);
}

REGION void *own_caller(void)
{
	return __builtin_return_address(0);
}

REGION void *jumps_to_reader(void)
{
	return own_caller();
}

static void return_address(void)
{
	for (int i = 0; i < CALLS; i++)
		check_ours(own_caller());
	facts("own_caller");
}

static void tail_return_address(void)
{
	for (int i = 0; i < CALLS; i++)
		check_ours(jumps_to_reader());
	facts("jumps_to_reader");
}

/* dlsym finds "next" from its return address, which after the tail call is this function's. */
REGION void *next_symbol(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

static void next(void)
{
	for (int i = 0; i < CALLS; i++)
		CHECK(next_symbol("puts"));
	facts("next_symbol");
}

static void libc_dlsym(void)
{
	for (int i = 0; i < CALLS; i++)
		CHECK(dlsym(RTLD_NEXT, "puts"));
	facts("dlsym");
}

REGION int traces_itself(void)
{
	void *frames[FRAMES];
	return backtrace(frames, FRAMES);
}

static void trace(void)
{
	void *frames[FRAMES];
	int depth = backtrace(frames, FRAMES);
	for (int i = 0; i < CALLS; i++)
		CHECK(traces_itself() == depth + 1);
	facts("traces_itself");
}

REGION void jump_to(jmp_buf landing)
{
	longjmp(landing, 1);
}

REGION void sets_jump(char *p)
{
	jmp_buf landing;
	if (setjmp(landing) == 0)
		jump_to(landing);
	touch_pages(p, 1);
}

static void jumps(void)
{
	for (int i = 0; i < CALLS; i++)
		sets_jump(fresh_pages(1));
	fact_returned("sets_jump", CALLS, CALLS);
}

static void libc_setjmp(void)
{
	for (int i = 0; i < CALLS; i++)
		sets_jump(fresh_pages(1));
	fact("_setjmp", "calls", CALLS + 1); /* libc calls it once before main */
}

REGION void vforks(void)
{
	pid_t child = vfork();
	if (child == 0)
		_exit(0);
	reap(child);
}

static void shares_stack(void)
{
	for (int i = 0; i < CALLS; i++)
		vforks();
	facts("vforks");
}

static void libc_vfork(void)
{
	for (int i = 0; i < CALLS; i++)
		vforks();
	fact("vfork", "calls", CALLS);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(return_address), SCENARIO(tail_return_address),
			    SCENARIO(next), SCENARIO(libc_dlsym), SCENARIO(trace), SCENARIO(jumps),
			    SCENARIO(libc_setjmp), SCENARIO(shares_stack), SCENARIO(libc_vfork));
}
