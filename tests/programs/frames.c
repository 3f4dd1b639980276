/* Faults below frames of every sort. Each path touches its own number of pages. */
#include "assembly.h"
#include "truth.h"

#include <pthread.h>
#include <signal.h>

char *pages;
static long page_count;

static void prepare(long count)
{
	/* A guard page keeps the kernel from merging them with a new thread's stack. */
	pages = fresh_pages(count + 1) + PAGE;
	CHECK(!mprotect(pages - PAGE, PAGE, PROT_NONE));
	page_count = count;
}

REGION void touch(void)
{
	for (long i = 0; i < page_count; i++)
		((volatile char *)pages)[i * PAGE] = 1;
}

#if defined(__x86_64__)
#define CALL_TOUCH "call touch\n"
ASSEMBLY(void, no_table,
	 "push %rbx\nmov %rsp, %rbx\nand $-64, %rsp\n" CALL_TOUCH "mov %rbx, %rsp\npop %rbx\nret");
ASSEMBLY(void, hides_frame, ".cfi_startproc\npush %rbx\n" CALL_TOUCH "pop %rbx\nret\n.cfi_endproc");
/* The frame's address is 8 more than the word at rsp + 8 + 8 * rbx. */
ASSEMBLY(
	void, stores_frame,
	".cfi_startproc\nmov %rsp, %rax\npush %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\n"
	"mov $2, %ebx\nsub $64, %rsp\nand $-64, %rsp\nmov %rax, 24(%rsp)\n"
	".cfi_escape 0x0f, 10, 0x77, 8, 0x73, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8\n" CALL_TOUCH
	"mov 24(%rsp), %rsp\nmov -8(%rsp), %rbx\nret\n.cfi_endproc");
ASSEMBLY(void, uses_scratch,
	 ".cfi_startproc\nmov %rsp, %r11\n.cfi_def_cfa_register %r11\nand $-64, %rsp\n"
	 "call touch_one\nmov %r11, %rsp\nret\n.cfi_endproc");
ASSEMBLY(void, touch_one, "mov pages(%rip), %rax\nmovb $1, (%rax)\nret");
/* Its table leads to an address of code that follows no call. */
ASSEMBLY(void, lies,
	 ".cfi_startproc\nlea 1f(%rip), %rax\npush %rax\n.cfi_def_cfa_offset 16\n"
	 ".cfi_offset %rip, -16\n" CALL_TOUCH "pop %rax\n.fill 12, 1, 0x90\n1: ret\n.cfi_endproc");
/* push rbp; xor ebp, ebp; call rdi; pop rbp; ret */
static const unsigned char GENERATED[] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};
#else
#define SAVE "stp x19, x30, [sp, -16]!\n"
#define RESTORE "ldp x19, x30, [sp], 16\nret\n"
ASSEMBLY(void, no_table, SAVE "mov x19, sp\nand sp, x19, -64\nbl touch\nmov sp, x19\n" RESTORE);
ASSEMBLY(void, hides_frame, ".cfi_startproc\n" SAVE "bl touch\n" RESTORE ".cfi_endproc");
/* The frame's address is 16 more than the word at sp + 8 + 8 * x19. */
ASSEMBLY(void, stores_frame,
	 ".cfi_startproc\n" SAVE
	 ".cfi_def_cfa_offset 16\n.cfi_offset x19, -16\n.cfi_offset x30, -8\n"
	 "mov x19, 2\nmov x0, sp\nsub sp, sp, 64\nstr x0, [sp, 24]\n"
	 ".cfi_escape 0x0f, 10, 0x8f, 8, 0x83, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 16\n"
	 "bl touch\nadd sp, sp, 64\n" RESTORE ".cfi_endproc");
ASSEMBLY(void, uses_scratch,
	 ".cfi_startproc\n" SAVE "mov x9, sp\n.cfi_def_cfa x9, 16\n.cfi_offset x30, -8\n"
	 "and sp, x9, -64\nbl touch_one\nmov sp, x9\n" RESTORE ".cfi_endproc");
ASSEMBLY(void, touch_one, "adrp x0, pages\nldr x0, [x0, :lo12:pages]\nstrb wzr, [x0]\nret");
ASSEMBLY(void, lies,
	 ".cfi_startproc\nadr x0, 1f\nstp x0, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n"
	 ".cfi_offset x30, -16\nbl touch\nldp x0, x30, [sp], 16\n1: ret\n.cfi_endproc");
/* stp x29, x30, [sp, -16]!; mov x29, 0; blr x0; ldp x29, x30, [sp], 16; ret */
static const unsigned GENERATED[] = {0xa9bf7bfd, 0xd280001d, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

REGION void fill(void)
{
	memset(pages, 1, page_count * PAGE);
	NO_TAIL_CALL();
}

REGION int compare(const void *a, const void *b)
{
	touch();
	return *(const int *)a - *(const int *)b;
}

REGION void sort(void)
{
	qsort((int[]){2, 1, 3}, 3, sizeof(int), compare);
	NO_TAIL_CALL();
}

REGION void *worker(void *unused)
{
	touch();
	return unused;
}

REGION void handler(int number)
{
	(void)number;
	touch();
	NO_TAIL_CALL();
}

static void run_generated(void)
{
	char *code = fresh_pages(1);

	memcpy(code, GENERATED, sizeof(GENERATED));
	CHECK(!mprotect(code, PAGE, PROT_READ | PROT_EXEC));
	__builtin___clear_cache(code, code + sizeof(GENERATED));
	((void (*)(void (*)(void)))code)(touch);
}

int main(void)
{
	static void (*const PATHS[])(void) = {uses_scratch, no_table, hides_frame, stores_frame,
					      fill,	    sort,     lies,	   run_generated};
	pthread_t thread;

	for (unsigned i = 0; i < sizeof(PATHS) / sizeof(*PATHS); i++) {
		prepare(i + 1);
		PATHS[i]();
	}
	prepare(9);
	CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
	prepare(10);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	return 0;
}
