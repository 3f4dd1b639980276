// One C++ function for each way of naming one.
#define KEPT __attribute__((noipa, used))

volatile int sink;

namespace db
{
template <typename T> struct Table {
	KEPT void put(char *)
	{
		sink = 1;
	}
	KEPT void put(char **)
	{
		sink = 2;
	}
	KEPT void put(int, ...) // NOLINT(cert-dcl50-cpp)
	{
		sink = 3;
	}
	template <typename U> KEPT U *get(U) const
	{
		return sink = 4, nullptr;
	}
};
template struct Table<int>;
template long *Table<int>::get(long) const;
template char *Table<int>::get(char) const;

struct Row {
	KEPT int operator[](int)
	{
		return sink + 5;
	}
	KEPT int operator*()
	{
		return sink + 6;
	}
	KEPT int operator*=(int)
	{
		return sink + 7;
	}
	KEPT int operator<<(int)
	{
		return sink + 8;
	}
	KEPT int operator()(int) const
	{
		return sink + 9;
	}
	template <typename U> KEPT bool operator<(U)
	{
		return sink + 10;
	}
};
template bool Row::operator<(int);

__attribute__((abi_tag("v2"))) KEPT void tagged()
{
	sink = 11;
}

struct Base {
	KEPT virtual ~Base();
};
Base::~Base()
{
	sink = 12;
}

struct Shared : virtual Row {
	KEPT Shared();
};
Shared::Shared()
{
	sink = 13;
}

static inline __attribute__((always_inline)) void melted()
{
	sink = 14;
}
} // namespace db

namespace
{
KEPT void hidden(int)
{
	sink = 15;
	db::melted();
}
} // namespace

// Its variants for whole objects and for bases have separate bodies.
struct Twofold : virtual db::Row {
	Twofold();
};
Twofold::Twofold()
{
	sink = 16;
}
