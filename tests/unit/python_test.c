#include "base/cleanup.h"
#include "stacks/python_build.h"
#include "stacks/python_names.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <cmocka.h>

static const char *module_of(const char *path)
{
	static char module[PYTHON_UTF8_ROOM];

	python_module_of(path, module);
	return module;
}

static void a_module_is_named_by_its_path(void **)
{
	assert_string_equal(module_of("/srv/shop/cart.py"), "srv.shop.cart");
	assert_string_equal(module_of("./shop/__init__.py"), "shop");
	assert_string_equal(module_of("/usr/lib/python3.11/json/decoder.py"), "json.decoder");
	assert_string_equal(module_of("/v/lib/site-packages/flask/app.py"), "flask.app");
	assert_string_equal(module_of("/usr/bin/my-tool"), "usr.bin.my-tool");
	assert_string_equal(module_of("<frozen importlib._bootstrap>"), "importlib._bootstrap");
	assert_string_equal(module_of("<string>"), "");
	assert_string_equal(module_of(""), "");
}

static const char *utf8_of(const void *characters, uint32_t size, uint32_t width)
{
	static char utf8[PYTHON_UTF8_ROOM];
	struct python_text text = {.size = size, .width = width};

	memcpy(text.words, characters, size);
	python_text_to_utf8(&text, utf8);
	return utf8;
}

static void any_text_becomes_utf8(void **)
{
	char longest[PYTHON_TEXT_ROOM];

	assert_string_equal(utf8_of("gr\xf6\xdf", 4, 1), "größ");
	assert_string_equal(utf8_of(u"a合", 4, 2), "a合");
	assert_string_equal(utf8_of(U"𠮷", 4, 4), "𠮷");
	assert_string_equal(utf8_of((uint32_t[]){0, 0xdc80, 0x110000}, 12, 4),
			    "\ufffd\ufffd\ufffd");
	assert_string_equal(utf8_of("abc", 3, 0), "");
	memset(longest, 0xff, sizeof(longest));
	assert_in_range(strlen(utf8_of(longest, sizeof(longest), 1)), PYTHON_TEXT_ROOM,
			PYTHON_UTF8_ROOM - 1);
}

static struct elf_file *open_copy(int copy)
{
	struct elf_file *file;

	assert_int_equal(elf_file_open(dup(copy), "python3", -1, &file, &(struct error){}), 0);
	return file;
}

/* Reads a copy of a program, with one byte of a variable changed unless `symbol` is NULL. */
static int read_changed(const char *path, const char *symbol, uint64_t at, uint8_t byte,
			struct error *error)
{
	AUTO_CLOSE int original = open(path, O_RDONLY), copy = memfd_create("python3", 0);
	struct elf_file *file;
	uint64_t address, offset;
	int status;

	if (original < 0)
		skip();
	while (sendfile(copy, original, nullptr, 1 << 30) > 0)
		;
	if (symbol) {
		file = open_copy(copy);
		assert_true(elf_file_symbol_address(file, symbol, &address));
		assert_true(elf_file_offset(file, address + at, &offset));
		assert_int_equal(pwrite(copy, &byte, 1, (off_t)offset), 1);
		elf_file_close(file);
	}
	file = open_copy(copy);
	status = python_build_read(file, &(struct python_layout){}, error);
	elf_file_close(file);
	return status;
}

static void refuses(const char *symbol, uint64_t at, uint8_t byte, const char *reason)
{
	struct error error;

	assert_int_equal(read_changed("/usr/bin/python3", symbol, at, byte, &error), -ENOTSUP);
	assert_non_null(strstr(error.text, reason));
}

static void an_unknown_build_is_said(void **)
{
	struct error error;

	assert_int_equal(read_changed("/proc/self/exe", nullptr, 0, 0, &error), -ENOENT);
	assert_int_equal(read_changed("/usr/bin/python3", nullptr, 0, 0, &error), 0);
	refuses("Py_Version", 2, 99, "it is Python 3.99, and regionstat knows 3.11 to 3.");
	refuses("Py_Version", 0, 0xa1, "an alpha or beta");
	refuses("Py_Version", 2, 15, "a layout that regionstat does not know");
	refuses("PyCode_Type", 32, 1, "a layout that regionstat does not know");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_is_named_by_its_path),
		cmocka_unit_test(any_text_becomes_utf8),
		cmocka_unit_test(an_unknown_build_is_said),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
