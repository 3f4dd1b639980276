/* Symbol versions, IFUNCs, and a function that only debug information names. */
int both_old(void), both_new(void), wrapped_old(void), wrapped_new(void), calls_chosen(void);

static volatile int sink;

static __attribute__((noipa)) int internal(void)
{
	return sink;
}

__attribute__((symver("both@V1"))) int both_old(void)
{
	return internal() + 1;
}

__attribute__((symver("both@@V2"))) int both_new(void)
{
	return internal() + 2;
}

__attribute__((noipa, symver("wrapped@@V2"))) int wrapped_new(void)
{
	return internal() + 3;
}

__attribute__((symver("wrapped@V1"))) int wrapped_old(void)
{
	return wrapped_new() + 1;
}

static int slow(void)
{
	return 10;
}

static int fast(void)
{
	return 20;
}

static int (*choose(void))(void)
{
	return sink ? slow : fast;
}

static int (*choose_again(void))(void)
{
	return sink == 5 ? slow : fast;
}

int chosen(void) __attribute__((ifunc("choose")));
int chosen_too(void) __attribute__((ifunc("choose_again")));
int never_bound(void) __attribute__((ifunc("choose_later")));

static int (*choose_later(void))(void)
{
	return slow;
}

int calls_chosen(void)
{
	return chosen() + chosen_too();
}
