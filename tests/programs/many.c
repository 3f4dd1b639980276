/* 1,000 functions fn_000..fn_999; fn_K is called K % 97 + 1 times. */
#include "thousand.h"
#include "truth.h"

static long calls[1000];

/* The leading 1 keeps 008 from being read as octal. */
#define DEFINE(n)                                                                                  \
	REGION void fn_##n(void)                                                                   \
	{                                                                                          \
		calls[1##n - 1000]++;                                                              \
	}
THOUSAND(DEFINE)

#define ENTRY(n) {"fn_" #n, fn_##n},
static const struct {
	const char *name;
	void (*call)(void);
} functions[] = {THOUSAND(ENTRY)};

int main(void)
{
	begin();
	for (int k = 0; k < 1000; k++)
		for (int i = 0; i <= k % 97; i++)
			functions[k].call();
	for (int k = 0; k < 1000; k++)
		fact(functions[k].name, "calls", calls[k]);
	return 0;
}
