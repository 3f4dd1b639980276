/* A function with bytes that are no instruction, which it reads as data, beside a plain one. */
#include "assembly.h"
#include "truth.h"

enum {
	CALLS = 10
};

/* It jumps over a word that looks like a return, to an address that it computes. */
#ifdef __x86_64__
ASSEMBLY(unsigned, case_opaque,
	 "lea 2f(%rip), %rcx; xor %rdi, %rdi; add %rdi, %rcx; mov 1f(%rip), %eax; jmp *%rcx\n"
	 "1: .long 0xc3c306c3\n"
	 "2: ret");
#define WORD 0xc3c306c3
#else
ASSEMBLY(unsigned, case_opaque,
	 "adr x1, 2f; eor x2, x2, x2; add x1, x1, x2; ldr w0, 1f; br x1\n"
	 "1: .long 0xd65f03c0\n"
	 "2: ret");
#define WORD 0xd65f03c0
#endif

REGION void case_plain(char *p)
{
	touch_pages(p, 1);
}

int main(void)
{
	begin();
	for (int i = 0; i < CALLS; i++) {
		CHECK(case_opaque() == WORD);
		case_plain(fresh_pages(1));
	}
	fact_returned("case_opaque", CALLS, 0);
	fact_returned("case_plain", CALLS, CALLS);
	return 0;
}
