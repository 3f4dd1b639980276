/* 1,000 functions fn_000..fn_999; fn_K is called K % 97 + 1 times. */
#include "truth.h"

/* clang-format off */
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X, n) TEN(X, n##0) TEN(X, n##1) TEN(X, n##2) TEN(X, n##3) TEN(X, n##4) \
	TEN(X, n##5) TEN(X, n##6) TEN(X, n##7) TEN(X, n##8) TEN(X, n##9)
#define THOUSAND(X) HUNDRED(X, 0) HUNDRED(X, 1) HUNDRED(X, 2) HUNDRED(X, 3) HUNDRED(X, 4) \
	HUNDRED(X, 5) HUNDRED(X, 6) HUNDRED(X, 7) HUNDRED(X, 8) HUNDRED(X, 9)
/* clang-format on */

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
