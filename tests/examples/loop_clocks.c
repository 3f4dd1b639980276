/* Three clocks on one loop. Ticks come at a fixed rate; cycles follow the core's frequency. */
#include <regionstat.h>

#include <err.h>
#include <stdio.h>

enum {
	ROUNDS = 10000000
};

int main(void)
{
	const char *const clocks[] = {"wall-time", "tsc", "cycles"};
	struct regionstat_figures loop;

	if (regionstat_start("tsc,cycles"))
		errx(1, "%s", regionstat_error());

	REGIONSTAT_BEGIN("loop");
	for (volatile int round = 0; round < ROUNDS; round++)
		continue;
	REGIONSTAT_END("loop");

	for (int i = 0; i < 3; i++)
		if (regionstat_read("loop", clocks[i], &loop))
			printf("%s\n", regionstat_error());
		else
			printf("%-9s %12llu, %.2f for each round\n", clocks[i], loop.total,
			       (double)loop.total / ROUNDS);
	return 0;
}
