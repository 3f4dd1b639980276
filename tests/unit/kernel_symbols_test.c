#include "symbols/kernel_symbols.h"

#include "base/cleanup.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct kernel_symbols symbols_of(const char *text)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)text, strlen(text), "r");
	struct kernel_symbols symbols;

	assert_int_equal(kernel_symbols_read(&symbols, stream), 0);
	return symbols;
}

static void names_only_what_lies_in_a_function(void **)
{
	CLEANUP(kernel_symbols_free)
	struct kernel_symbols symbols = symbols_of("ffffffffc0001000 t ext4_map\t[ext4]\n"
						   "ffffffff81000100 T memcpy\n"
						   "ffffffff81000100 T __memcpy\n"
						   "ffffffff810001f0 T __pfx_vfs_read\n"
						   "ffffffff81000200 T vfs_read\n"
						   "ffffffff81000300 T _etext\n"
						   "ffffffff81000400 D jiffies\n"
						   "\n");

	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffff81000100), "memcpy");
	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffff810002ff), "vfs_read");
	assert_string_equal(kernel_symbols_find(&symbols, 0xffffffffc0001010), "ext4_map");
	assert_null(kernel_symbols_find(&symbols, 0xffffffff810000ff));
	assert_null(kernel_symbols_find(&symbols, 0xffffffff81000300));
	assert_null(kernel_symbols_find(&symbols, 0xffffffff81000400));
	assert_null(kernel_symbols_find(&symbols, 0xffffffffc0101000));
}

static void hidden_addresses_name_nothing(void **)
{
	CLEANUP(kernel_symbols_free)
	struct kernel_symbols symbols =
		symbols_of("0000000000000000 T vfs_read\n0000000000000000 T vfs_write\n");

	assert_int_equal(symbols.all.count, 0);
	assert_null(kernel_symbols_find(&symbols, 16));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_only_what_lies_in_a_function),
		cmocka_unit_test(hidden_addresses_name_nothing),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
