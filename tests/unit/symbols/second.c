#include <stdio.h>

#define SHOW(n) printf("%d %d\n", (n), (n) + 1), printf("%d %d\n", (n) + 2, (n) + 3)

int second(int value);
int split(int value);
int split_alias(int value);

static __attribute__((noipa)) int twin(int value)
{
	return value * 3;
}

/* gcc moves all but the test into split.part.0, and inlines the test in its callers. */
int split(int value)
{
	if (value != 77) /* head line */
		return 0;
	SHOW(value), SHOW(value * 2), SHOW(value * 3), SHOW(value * 4); /* part line */
	return SHOW(value * 5), SHOW(value * 6), SHOW(value * 7), SHOW(value * 8);
}

int split_alias(int value) __attribute__((alias("split")));

int second(int value)
{
	return twin(value) + split(value) + split(value + 9);
}
