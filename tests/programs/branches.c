/* Control flow that hides an exit, or that runs the first instruction more than once. */
#include "truth.h"

enum {
	CALLS = 48,
	CASES = 8,
	LAPS = 5
};
static volatile int sink;

REGION int by_table(char *p, int choice)
{
	touch_pages(p, 1);
	switch (choice) {
	case 0:
		return sink + 3;
	case 1:
		return sink * 5;
	case 2:
		sink = 7;
		return 1;
	case 3:
		return sink ^ 11;
	case 4:
		sink += 13;
		return 2;
	case 5:
		return sink / 17;
	case 6:
		sink <<= 2;
		return 3;
	case 7:
		return -sink;
	default:
		return 0;
	}
}

REGION int by_label(char *p, int choice)
{
	static void *const labels[] = {&&even, &&odd};
	touch_pages(p, 1);
	goto *labels[choice % 2];
even:
	return sink + 1;
odd:
	return sink * 3;
}

REGION __attribute__((cold)) void rarely(char *p)
{
	touch_pages(p, 1);
}

/* gcc moves both calls to a .cold part. It does the same with by_table's last return. */
REGION int with_cold_part(char *p, int choice)
{
	if (choice % 3 == 0) {
		rarely(p);
		return sink;
	}
	if (choice % 3 == 1)
		rarely(p);
	touch_pages(p, 1);
	return choice;
}

REGION void loops_to_entry(volatile char *p, const char *end)
{
	do {
		*p = 1;
		p += PAGE;
	} while (p != end);
}

/* The stack pointer at its exit can't be known from the code alone. */
REGION int variable_frame(char *p, int choice)
{
	volatile char *buffer = __builtin_alloca(100 * choice + 1);
	*buffer = 1;
	touch_pages(p, 1);
	return *buffer;
}

static void repeat(const char *name, int (*function)(char *, int))
{
	for (int i = 0; i < CALLS; i++) {
		function(fresh_pages(1), i % (CASES + 1));
		fault_outside();
	}
	fact_returned(name, CALLS, CALLS);
}

static void table(void)
{
	repeat("by_table", by_table);
}

static void label(void)
{
	repeat("by_label", by_label);
}

static void cold(void)
{
	repeat("with_cold_part", with_cold_part);
}

static void frame(void)
{
	repeat("variable_frame", variable_frame);
}

static void loop(void)
{
	for (int i = 0; i < CALLS; i++) {
		char *p = fresh_pages(LAPS);
		loops_to_entry(p, p + LAPS * PAGE);
		fault_outside();
	}
	fact_returned("loops_to_entry", CALLS, CALLS * LAPS);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(table), SCENARIO(label), SCENARIO(cold), SCENARIO(frame),
			    SCENARIO(loop));
}
