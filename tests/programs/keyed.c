/* Calls that differ by their arguments. */
#include "truth.h"

enum {
	FLOOD = 200000,
	STATEMENTS = 12000,
	REQUESTS = 300
};

REGION void lookup(long pages, const char *, char *p)
{
	touch_pages(p, pages);
}

static void call(int calls, long pages, const char *text)
{
	for (int i = 0; i < calls; i++)
		lookup(pages, text, fresh_pages(pages));
}

static void few(void)
{
	call(5, 1, "apple");
	call(7, 2, "pear");
	call(3, 2, "apple");
	fact_returned("lookup", 15, 25);
}

static void odd_strings(void)
{
	static char long_text[20000];
	memset(long_text, 'x', sizeof long_text - 1);
	call(2, 1, "");
	call(3, 1, (const char *)8);
	call(4, 1, long_text);
	call(5, 1, "\033[2J\"a,b\"\n\xff");
	fact_returned("lookup", 14, 14);
}

static void flood(void)
{
	for (long i = 0; i < FLOOD; i++)
		lookup(0, (const char *)i, NULL);
	fact("lookup", "calls", FLOOD);
}

/* Every statement differs, and the slowest comes when there is no room for more keys. */
REGION void execute(const char *statement, unsigned sleep_us)
{
	if (sleep_us && *statement)
		usleep(sleep_us);
}

static void statements(void)
{
	char text[100];
	for (int i = 0; i < STATEMENTS; i++) {
		sprintf(text, "select * from t%d where a = %d and b in ('x', '%d')", i % 2, i, i);
		execute(text, 0);
	}
	execute("select sleep(0.2)", 200000);
	fact("execute", "calls", STATEMENTS + 1);
}

/* The text is on a page that only the call brings in. */
static void cold(void)
{
	int file = memfd_create("text", 0);
	CHECK(write(file, "select 1", 8) == 8);
	execute(mmap(NULL, 8, PROT_READ, MAP_PRIVATE, file, 0), 1);
	fact("execute", "calls", 1);
}

REGION long narrow(double, int descriptor, unsigned char small, unsigned long large)
{
	return descriptor + small + (long)large;
}

/* The compiler leaves the upper half of `wide` in the register of an int. */
REGION void passes_on(long wide)
{
	narrow(0.5, (int)wide, (unsigned char)wide, -1UL);
	NO_TAIL_CALL();
}

struct triple {
	long parts[3];
};

REGION struct triple in_memory(int value)
{
	return (struct triple){{value}};
}

static void typed(void)
{
	CHECK(in_memory(42).parts[0] == 42);
	for (long upper = 0; upper < 3; upper++)
		passes_on(upper << 32 | (unsigned)-100);
	fact("narrow", "calls", 3);
}

/* Takes a tenth of a second for every ten pages. */
REGION void request(long pages, char *p)
{
	touch_pages(p, pages);
	if (pages > 1)
		usleep(pages * 10000);
}

static void slow(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		long pages = i == 50 ? 30 : i == 150 ? 50 : i == 250 ? 10 : 1;
		request(pages, fresh_pages(pages));
	}
	fact("request", "calls", REQUESTS);
}

int main(int, char **argv)
{
	return RUN_SCENARIO(argv, SCENARIO(few), SCENARIO(odd_strings), SCENARIO(flood),
			    SCENARIO(typed), SCENARIO(slow), SCENARIO(statements), SCENARIO(cold));
}
