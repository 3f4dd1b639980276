#include "symbols/skeletons.h"

#include "base/cleanup.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>

/* A reference to a string, and its new value. Of a 64-bit one, only the low half changes. */
struct edit {
	uint8_t *at;
	uint32_t offset;
};

struct redirection {
	struct dwarf_part info, strings, line_strings, string_offsets;
	/* The offsets of names in `strings` that are reached through `string_offsets`. */
	struct lookup indexed;
	ARRAY(struct edit) edits;
};

/* The new name goes in the slack of a table of strings, after the zero that ends any last one. */
static uint64_t new_name_offset(const struct dwarf_part *strings)
{
	return strings->size - DWARF_COPY_SLACK + 1;
}

static bool contains(const struct dwarf_part *part, const void *at, size_t size)
{
	uint64_t offset = (uintptr_t)at - (uintptr_t)part->bytes;

	return offset < part->size && size <= part->size - offset;
}

/* Plans the edit for one name. Gives 1 if that cannot be redirected. */
static int plan_edit(struct redirection *redirection, Dwarf_Attribute *attribute, const char *name)
{
	unsigned form = dwarf_whatform(attribute);
	const struct dwarf_part *strings =
		form == DW_FORM_line_strp ? &redirection->line_strings : &redirection->strings;
	uint32_t offset = (uintptr_t)name - (uintptr_t)strings->bytes;

	if (!name || !name[0] || !contains(strings, name, 1))
		return 1;
	if (form != DW_FORM_strp && form != DW_FORM_line_strp)
		return lookup_set(&redirection->indexed, &offset, sizeof(offset), 0);
	if (!contains(&redirection->info, attribute->valp, sizeof(offset)))
		return 1;
	return ARRAY_ADD(&redirection->edits, {attribute->valp, new_name_offset(strings)});
}

static Dwarf_Attribute *name_attribute(Dwarf_Die *root, Dwarf_Attribute *room)
{
	return dwarf_attr(root, DW_AT_dwo_name, room) ?: dwarf_attr(root, DW_AT_GNU_dwo_name, room);
}

/* To read such a name, libdw would open the file that .gnu_debugaltlink names, on the host. */
static bool is_in_other_file(Dwarf_Attribute *attribute)
{
	unsigned form = dwarf_whatform(attribute);

	return form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup;
}

static int add_skeleton(struct skeletons *skeletons, struct redirection *redirection,
			Dwarf_Die *root)
{
	Dwarf_Attribute room, *attribute = name_attribute(root, &room);
	const char *name = is_in_other_file(attribute) ? nullptr : dwarf_formstring(attribute);
	Dwarf_Off offset = dwarf_dieoffset(root);
	int status = plan_edit(redirection, attribute, name);

	if (status)
		return status < 0 ? status : 0;
	return lookup_set(&skeletons->by_offset, &offset, sizeof(offset), skeletons->names.count)
		       ?: ARRAY_ADD(&skeletons->names, name);
}

static void apply_edits(const struct redirection *redirection, const char *path)
{
	const struct dwarf_part *tables[] = {&redirection->strings, &redirection->line_strings};
	const struct dwarf_part *offsets = &redirection->string_offsets;
	uint32_t old, new = new_name_offset(&redirection->strings);
	size_t found;

	for (size_t i = 0; i < LENGTH(tables); i++)
		if (tables[i]->bytes)
			memcpy(tables[i]->bytes + new_name_offset(tables[i]), path, strlen(path));
	ARRAY_EACH(edit, &redirection->edits)
		memcpy(edit->at, &edit->offset, sizeof(edit->offset));
	for (uint64_t at = 0; at + sizeof(old) <= offsets->size; at += sizeof(old)) {
		memcpy(&old, offsets->bytes + at, sizeof(old));
		if (lookup_find(&redirection->indexed, &old, sizeof(old), &found))
			memcpy(offsets->bytes + at, &new, sizeof(new));
	}
}

int skeletons_redirect(struct skeletons *skeletons, struct dwarf_copy *copy, const char *path,
		       struct error *error)
{
	struct redirection redirection = {
		.info = dwarf_copy_part(copy, ".debug_info"),
		.strings = dwarf_copy_part(copy, ".debug_str"),
		.line_strings = dwarf_copy_part(copy, ".debug_line_str"),
		.string_offsets = dwarf_copy_part(copy, ".debug_str_offsets"),
	};
	Dwarf_CU *unit = nullptr;
	Dwarf_Die root;
	uint8_t type;
	int status = 0;

	while (!status &&
	       !dwarf_get_units(copy->handle, unit, &unit, nullptr, &type, &root, nullptr))
		if (type == DW_UT_skeleton)
			status = add_skeleton(skeletons, &redirection, &root);
	if (!status && skeletons->names.count) {
		skeletons->fd = open("/", O_PATH | O_CLOEXEC); /* only to reserve a number */
		status =
			skeletons->fd < 0 ? error_system(error, -errno, "cannot read %s", path) : 0;
	}
	if (!status && skeletons->names.count) {
		snprintf(skeletons->path, sizeof(skeletons->path), "/proc/self/fd/%d",
			 skeletons->fd);
		dwarf_copy_end(copy);
		apply_edits(&redirection, skeletons->path);
		status = dwarf_copy_begin(copy, path, error);
	}
	lookup_free(&redirection.indexed);
	ARRAY_FREE(&redirection.edits);
	return status;
}

const char *skeletons_name(const struct skeletons *skeletons, Dwarf_Die *root)
{
	Dwarf_Off offset = dwarf_dieoffset(root);
	Dwarf_Attribute room;
	const char *seen = dwarf_formstring(name_attribute(root, &room));
	size_t index;

	/* Crafted DWARF can evade the edits, so this checks the name that libdw would open. */
	return seen && strcmp(seen, skeletons->path) == 0 &&
			       lookup_find(&skeletons->by_offset, &offset, sizeof(offset), &index)
		       ? skeletons->names.items[index]
		       : nullptr;
}

int skeletons_join(const struct skeletons *skeletons, Dwarf_CU *unit, int dwo_fd, Dwarf_Die *root)
{
	if (dup3(dwo_fd, skeletons->fd, O_CLOEXEC) < 0)
		return -errno;
	return dwarf_cu_info(unit, nullptr, nullptr, nullptr, root, nullptr, nullptr, nullptr) ||
			       !root->addr
		       ? -ESTALE
		       : 0;
}

void skeletons_free(struct skeletons *skeletons)
{
	cleanup_fd(&skeletons->fd);
	ARRAY_FREE(&skeletons->names);
	lookup_free(&skeletons->by_offset);
}
