/* The other end of a tail call through the PLT. */
int library_function(int value);

int library_function(int value)
{
	return value + 1;
}

/* IFUNCs, whose resolvers choose among `first`, `second` and `falls_back`. */
typedef int chosen(void);

static volatile int sink;
static chosen *volatile variable;

static __attribute__((noipa)) int first(void)
{
	return sink;
}

static __attribute__((noipa)) int second(void)
{
	return sink + 1;
}

static __attribute__((noipa)) int general(void)
{
	return sink + 2;
}

static __attribute__((noipa)) int falls_back(void)
{
	return sink ? general() : 0;
}

static chosen *choose_either(void)
{
	return sink ? first : second;
}

static chosen *choose_second(void)
{
	return second;
}

static chosen *choose_nested(void)
{
	return sink ? general : falls_back;
}

static chosen *choose_any(void)
{
	return sink ? falls_back : variable;
}

chosen either __attribute__((ifunc("choose_either"))),
	rival __attribute__((ifunc("choose_second")));
chosen nested __attribute__((ifunc("choose_nested"))), any __attribute__((ifunc("choose_any")));
