#include "kernel/core_types.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

/* The subset of `kernel` for an object that has one struct. Frees `kernel`. */
static struct btf *subset_for(struct btf *kernel, const char *name)
{
	struct btf *object = btf__new_empty(), *subset;
	int fd = memfd_create("types", 0);
	char path[32];

	btf__add_struct(object, name, 0);
	assert_int_equal(core_types_write(kernel, object, fd), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	subset = btf__parse(path, nullptr);
	assert_non_null(subset);
	close(fd);
	btf__free(object);
	btf__free(kernel);
	return subset;
}

static struct btf *small_kernel(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int far = btf__add_struct(btf, "far", 0), pointer = btf__add_ptr(btf, far);
	int array = btf__add_array(btf, number, btf__add_volatile(btf, number), 3);
	int inner = btf__add_union(btf, nullptr, 12);

	btf__add_field(btf, "words", array, 0, 0);
	inner = btf__add_typedef(btf, "inner_t", inner);
	btf__add_struct(btf, "task", 32);
	btf__add_field(btf, "link", pointer, 0, 0);
	btf__add_field(btf, "flag", number, 67, 2);
	btf__add_field(btf, "inner", inner, 128, 0);
	btf__add_struct(btf, "tasks", 0);
	return btf;
}

static void a_namesake_keeps_its_layout(void **)
{
	struct btf *subset = subset_for(small_kernel(), "task___flavor");
	const struct btf_type *task = btf__type_by_id(subset, btf__find_by_name(subset, "task"));
	const struct btf_type *inner;

	assert_non_null(task);
	assert_int_equal(task->size, 32);
	assert_int_equal(btf_vlen(task), 3);
	assert_true(btf_is_ptr(btf__type_by_id(subset, btf_members(task)[0].type)));
	assert_int_equal(btf_member_bit_offset(task, 1), 67);
	assert_int_equal(btf_member_bitfield_size(task, 1), 2);
	assert_int_equal(btf_member_bit_offset(task, 2), 128);
	inner = btf__type_by_id(subset, btf__resolve_type(subset, btf_members(task)[2].type));
	assert_true(btf_is_union(inner));
	assert_string_equal(btf__name_by_offset(subset, btf_members(inner)->name_off), "words");
	assert_int_equal(btf__resolve_size(subset, btf_members(inner)->type), 12);
	btf__free(subset);
}

static void other_types_are_left_out(void **)
{
	struct btf *subset = subset_for(small_kernel(), "task");

	assert_true(btf__find_by_name(subset, "far") < 0);
	assert_true(btf__find_by_name(subset, "tasks") < 0);
	btf__free(subset);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_namesake_keeps_its_layout),
		cmocka_unit_test(other_types_are_left_out),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
