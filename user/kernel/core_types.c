/*
 * libbpf searches all of the kernel's types once for each type that a program reads. One search
 * here leaves it a hundredth of them. A relocation never follows a pointer, so neither does this.
 */
#include "kernel/core_types.h"

#include "base/array.h"
#include "base/cleanup.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct subset {
	const struct btf *kernel;
	struct btf *copy;
	int *new_ids;	/* by the kernel's ID; 0 for a type that is not taken */
	__u32 *old_ids; /* by the copy's ID */
	int last_id;
};

struct name {
	const char *text;
	size_t length;
};

/* Without its ___suffix. Empty for a type at which no relocation can start. */
static struct name root_name(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *text, *suffix;

	if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
		return (struct name){};
	text = btf__name_by_offset(btf, type->name_off);
	suffix = strstr(text, "___");
	return (struct name){text, suffix ? (size_t)(suffix - text) : strlen(text)};
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return COMPARE(a->length, b->length) ?: memcmp(a->text, b->text, a->length);
}

/* The ID that a kernel type will have in the copy. Qualifiers are left out. */
static int take(struct subset *subset, __u32 id)
{
	while (btf_is_mod(btf__type_by_id(subset->kernel, id)))
		id = btf__type_by_id(subset->kernel, id)->type;
	if (id && !subset->new_ids[id]) {
		subset->new_ids[id] = ++subset->last_id;
		subset->old_ids[subset->last_id] = id;
	}
	return subset->new_ids[id];
}

static int take_namesakes(struct subset *subset, const struct btf *object)
{
	AUTO_FREE struct name *names = calloc(btf__type_cnt(object), sizeof(*names));
	size_t count = 0;

	if (!names)
		return -ENOMEM;
	for (__u32 id = 1; id < btf__type_cnt(object); id++) {
		names[count] = root_name(object, id);
		count += names[count].length > 0;
	}
	qsort(names, count, sizeof(*names), compare_names);
	for (__u32 id = 1, end = btf__type_cnt(subset->kernel); id < end; id++) {
		struct name name = root_name(subset->kernel, id);

		if (name.length && bsearch(&name, names, count, sizeof(*names), compare_names))
			take(subset, id);
	}
	return 0;
}

static int copy_members(struct subset *subset, const struct btf_type *type)
{
	const struct btf_member *members = btf_members(type);
	int status = 0;

	for (__u32 i = 0; !status && i < btf_vlen(type); i++)
		status = btf__add_field(
			subset->copy, btf__name_by_offset(subset->kernel, members[i].name_off),
			take(subset, members[i].type), btf_member_bit_offset(type, i),
			btf_member_bitfield_size(type, i));
	return status;
}

/* Negative if it fails. */
static int copy_type(struct subset *subset, const struct btf_type *type)
{
	const char *name = btf__name_by_offset(subset->kernel, type->name_off);
	int id;

	switch (btf_kind(type)) {
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		id = (btf_is_union(type) ? btf__add_union : btf__add_struct)(subset->copy, name,
									     type->size);
		return id < 0 ? id : copy_members(subset, type);
	case BTF_KIND_ARRAY:
		id = take(subset, btf_array(type)->index_type);
		return btf__add_array(subset->copy, id, take(subset, btf_array(type)->type),
				      btf_array(type)->nelems);
	case BTF_KIND_TYPEDEF:
		return btf__add_typedef(subset->copy, name, take(subset, type->type));
	case BTF_KIND_PTR:
		return btf__add_ptr(subset->copy, 0);
	case BTF_KIND_FUNC_PROTO:
		return btf__add_func_proto(subset->copy, 0);
	default: /* refers to no other type */
		return btf__add_type(subset->copy, subset->kernel, type);
	}
}

static int write_btf(const struct btf *btf, int fd)
{
	__u32 size;
	const char *bytes = btf__raw_data(btf, &size);

	if (!bytes)
		return -ENOMEM;
	for (ssize_t written; size; bytes += written, size -= written)
		if ((written = write(fd, bytes, size)) < 0)
			return -errno;
	return 0;
}

int core_types_write(const struct btf *kernel, const struct btf *object, int fd)
{
	AUTO_FREE int *new_ids = calloc(btf__type_cnt(kernel), sizeof(*new_ids));
	AUTO_FREE __u32 *old_ids = calloc(btf__type_cnt(kernel), sizeof(*old_ids));
	struct subset subset = {kernel, btf__new_empty(), new_ids, old_ids, 0};
	int status = subset.copy && new_ids && old_ids ? take_namesakes(&subset, object) : -ENOMEM;

	for (int id = 1; status >= 0 && id <= subset.last_id; id++)
		status = copy_type(&subset, btf__type_by_id(kernel, old_ids[id]));
	if (status >= 0)
		status = write_btf(subset.copy, fd);
	btf__free(subset.copy);
	return status;
}

int core_types_open(struct core_types *types)
{
	*types = (struct core_types){
		.fd = memfd_create("kernel-types", MFD_CLOEXEC),
		.options = {.sz = sizeof(types->options), .btf_custom_path = types->path}};
	if (types->fd < 0)
		return -errno;
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	return 0;
}

int core_types_fill(const struct core_types *types, const struct bpf_object *object)
{
	struct btf *all = btf__load_vmlinux_btf();
	int status = all ? core_types_write(all, bpf_object__btf(object), types->fd) : -errno;

	btf__free(all);
	return status;
}

void core_types_close(struct core_types *types)
{
	cleanup_fd(&types->fd);
}
