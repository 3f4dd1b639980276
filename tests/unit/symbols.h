/* Looks for regions in the files that symbols.mk builds. */
#pragma once

#include "symbols/region_match.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The path of a built file, until the next call. Skips the test if it was not built. */
const char *built_path(const char *name);
struct elf_file *built_open(const char *name);

/* Opens a file as if it were at `path` inside the directory `root`. */
struct elf_file *open_as(const char *real_path, const char *path, const char *root);

struct region_matches matches_of(struct elf_file *file, const char *text);

/*
 * Asserts what a region matches. `expected` has a line for each row: its name, " =", the symbols
 * that its begins are in, sorted, then " + PLACE" for each instance, sorted, and " ! " or " ? "
 * before a refusal or a note. It is a pattern for fnmatch, in which only * is special.
 */
void assert_matches(struct elf_file *file, const char *text, const char *expected);

/* Asserts the rows' names alone, each followed by a newline. */
void assert_rows(struct elf_file *file, const char *text, const char *expected);

/* Runs a shell command that must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fixtures: *state is the path of an empty directory. */
int scratch_make(void **state);
int scratch_remove(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_make, scratch_remove)
