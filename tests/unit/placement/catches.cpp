// A program with exception tables. Its catch block has a return of its own.
#include <cstdio>

extern "C" __attribute__((noinline)) int leaf(const int *value)
{
	return *value * 3;
}

extern "C" __attribute__((noinline)) int thrower(int value)
{
	if (value > 1)
		throw value;
	return std::puts("none") + 1;
}

extern "C" __attribute__((noinline)) int catcher(int value)
{
	try {
		thrower(value);
	} catch (...) {
		return std::puts("caught") + 2;
	}
	__builtin_trap();
}

int main(int count, char **)
{
	try {
		return catcher(count) + leaf(&count);
	} catch (...) {
		return 1;
	}
}
