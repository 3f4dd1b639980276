// As costs.c, for C++: a function that can throw and never does, and one of libstdc++ that can too.
#include "truth.h"

#include <stdexcept>
#include <string>

REGION void validate(long value)
{
	if (value < 0)
		throw std::range_error("negative");
}

REGION long can_throw(long value)
{
	validate(value);
	return value + 1;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	long calls = strtol(argv[2], nullptr, 10);
	bool own = strcmp(argv[1], "can_throw") == 0;
	std::string text(100, 'x');

	begin();
	long start = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (long i = 0; i < calls; i++)
		if (own)
			can_throw(i);
		else
			CHECK(text.compare(0, 2, argv[1]) != 0);
	fact("(each)", "ns", (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / calls);
	return 0;
}
