// C++ names: overloads, two template instances, an operator, an anonymous namespace. Keys are as
// c++filt prints.
#include "truth.h"

#define CXX_REGION __attribute__((noipa))

namespace shapes
{
CXX_REGION void scale(char *p, int)
{
	touch_pages(p, 1);
}
CXX_REGION void scale(char *p, double)
{
	touch_pages(p, 1);
}
template <typename T> CXX_REGION void fill(char *p)
{
	touch_pages(p, 1);
}
struct Grid {
	CXX_REGION void operator()(char *p) const
	{
		touch_pages(p, 1);
	}
};
} // namespace shapes

namespace
{
CXX_REGION void hidden(char *p)
{
	touch_pages(p, 1);
}
} // namespace

template <typename Call> static void run(const char *name, int calls, Call call)
{
	long faults = 0;
	for (int i = 0; i < calls; i++) {
		char *p = fresh_pages(1);
		COUNT_FAULTS(faults, call(p));
	}
	fact(name, "calls", calls);
	checked_fact(name, "total.minor-faults", calls, faults);
}

int main()
{
	begin();
	run("shapes::scale(char*, int)", 11, [](char *p) { shapes::scale(p, 1); });
	run("shapes::scale(char*, double)", 13, [](char *p) { shapes::scale(p, 1.0); });
	run("void shapes::fill<int>(char*)", 17, shapes::fill<int>);
	run("void shapes::fill<double>(char*)", 19, shapes::fill<double>);
	run("shapes::Grid::operator()(char*) const", 23, shapes::Grid());
	run("(anonymous namespace)::hidden(char*)", 29, hidden);
	return 0;
}
