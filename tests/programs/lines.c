/* A range of source lines, and a function that is inlined. Tests find the lines by their comments.
 */
#include "truth.h"

enum {
	CALLS = 20
};

REGION void step(char *p, long pages)
{
	touch_pages(p, pages);
}

REGION void stages(char *p)
{
	step(p, 1);
	step(p + PAGE, 2); /* first */
	step(p + 3 * PAGE, 4);
	step(p, 0); /* last */
	step(p + 7 * PAGE, 8);
	NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void sometimes_inlined(char *p)
{
	step(p, 1);
	step(p + PAGE, 1);
	NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void always_inlined(char *p)
{
	step(p, 1);
}

static void (*volatile out_of_line)(char *) = sometimes_inlined;

REGION void inliner(char *p)
{
	sometimes_inlined(p); /* elsewhere */
	always_inlined(p + 2 * PAGE);
	NO_TAIL_CALL();
}

int main(int, char **argv)
{
	begin();
	for (int i = 0; i < CALLS; i++) {
		stages(fresh_pages(15));
		inliner(fresh_pages(3));
		out_of_line(fresh_pages(2));
	}
	if (argv[1])
		fact_returned(argv[1], CALLS, CALLS * 6);
	return 0;
}
