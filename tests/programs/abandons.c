/* A call is abandoned between a parent and a child that both return: by longjmp, or as C++ by
 * throw. */
#include "truth.h"

#include <setjmp.h>

enum {
	CALLS = 30,
	KEEPER = 1,
	QUITTER = 3,
	CHILD = 2,
	ALL = KEEPER + QUITTER + CHILD
};

#ifdef __cplusplus
#define ESCAPE() throw 1
#define CATCHING(call)                                                                             \
	try                                                                                        \
	{                                                                                          \
		call;                                                                              \
	}                                                                                          \
	catch(int)                                                                                 \
	{                                                                                          \
	}
#else
static jmp_buf landing;
#define ESCAPE() longjmp(landing, 1)
#define CATCHING(call)                                                                             \
	if (setjmp(landing) == 0)                                                                  \
	call
#endif

REGION void child(char *p)
{
	touch_pages(p, CHILD);
}

REGION void escape(void)
{
	ESCAPE();
}

REGION void quitter(char *p)
{
	touch_pages(p, QUITTER);
	child(p + QUITTER * PAGE);
	escape();
	NO_TAIL_CALL();
}

REGION void keeper(char *p)
{
	CATCHING(quitter(p + KEEPER * PAGE));
	touch_pages(p, KEEPER);
}

int main(void)
{
	begin();
	CATCHING(escape()); /* warms the unwinder */
	for (int i = 0; i < CALLS; i++) {
		keeper(fresh_pages(ALL));
		fault_outside();
	}
	fact_returned("keeper", CALLS, CALLS * ALL);
	fact("keeper", "self.minor-faults", CALLS * (KEEPER + QUITTER));
	fact("quitter", "calls", CALLS);
	fact("quitter", "abandoned", CALLS);
	fact("quitter", "completed", 0);
	fact("quitter", "self.minor-faults", 0);
	fact_returned("child", CALLS, CALLS * CHILD);
	return 0;
}
