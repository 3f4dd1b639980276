// For `profile`: a C++ name, and one that would be markup, a separator and a terminal's command.
#include "truth.h"

namespace db
{
template <class T> struct Table {
	__attribute__((noipa)) void put(T pages)
	{
		touch_pages(fresh_pages(pages), pages);
	}
};
} // namespace db

REGION void hostile() __asm__("\"<script>]]>&;\033[2J\377\"");

REGION void hostile()
{
	db::Table<int>().put(4);
	NO_TAIL_CALL();
}

REGION void region()
{
	hostile();
	db::Table<long>().put(12);
	NO_TAIL_CALL();
}

int main()
{
	begin();
	region();
}
