#include "symbols/parameters.h"

#include "symbols/inline_index.h"

#include <dwarf.h>
#include <string.h>

enum {
	WORD = 8,
	CHILDREN_LIMIT = 256,
};

enum passing {
	CLASS_INTEGER,
	CLASS_OTHER_REGISTER, /* or none at all */
	CLASS_UNKNOWN,
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

/* How the value of a parameter, or a function's result, is passed. */
static enum passing classify(Dwarf_Die *die, signed char *size)
{
	uint64_t bytes, encoding;
	Dwarf_Die type, underlying;

	if (!type_of(die, &type))
		return dwarf_hasattr_integrate(die, DW_AT_type) ? CLASS_UNKNOWN
								: CLASS_OTHER_REGISTER;
	if (dwarf_tag(&type) == DW_TAG_enumeration_type && type_of(&type, &underlying))
		type = underlying;
	bytes = dwarf_code_number(&type, DW_AT_byte_size);
	encoding = dwarf_code_number(&type, DW_AT_encoding);
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		*size = WORD;
		return CLASS_INTEGER;
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		if (bytes > WORD || __builtin_popcountll(bytes) != 1)
			return CLASS_UNKNOWN;
		if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
			return CLASS_OTHER_REGISTER;
		*size = (signed char)(encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
					      ? -bytes
					      : bytes);
		return CLASS_INTEGER;
	default:
		return CLASS_UNKNOWN;
	}
}

static bool has_destructor(Dwarf_Die *type)
{
	Dwarf_Die member;

	for (int i = 0; i < CHILDREN_LIMIT &&
			!(i ? dwarf_siblingof(&member, &member) : dwarf_child(type, &member));
	     i++)
		if (dwarf_tag(&member) == DW_TAG_subprogram &&
		    (dwarf_code_string(&member, DW_AT_name) ?: "")[0] == '~' &&
		    !dwarf_hasattr(&member, DW_AT_defaulted))
			return true;
	return false;
}

/* Whether x86-64 returns its result through a pointer that comes before the arguments. */
static bool hides_pointer(Dwarf_Die *function)
{
	uint64_t bytes;
	Dwarf_Die type;

	if (!type_of(function, &type) ||
	    (dwarf_tag(&type) != DW_TAG_structure_type && dwarf_tag(&type) != DW_TAG_class_type &&
	     dwarf_tag(&type) != DW_TAG_union_type))
		return false;
	bytes = dwarf_code_number(&type, DW_AT_byte_size);
	return bytes > 2 * WORD || dwarf_hasattr(&type, DW_AT_declaration) ||
	       dwarf_code_number(&type, DW_AT_calling_convention) == DW_CC_pass_by_reference ||
	       has_destructor(&type);
}

static void describe(Dwarf_Die *function, int index, struct parameter *parameter)
{
	/* Line tables alone list no parameters, and no prototype. */
	bool is_listed = dwarf_hasattr_integrate(function, DW_AT_prototyped);
	Dwarf_Attribute attribute;
	Dwarf_Die child, abstract, type;
	signed char size = 0;

	/* Where a function was also inlined, only its abstract entry has them all, in order. */
	if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &abstract))
		function = &abstract;
	for (int i = 0; !(i ? dwarf_siblingof(&child, &child) : dwarf_child(function, &child));
	     i++) {
		bool is_parameter = dwarf_tag(&child) == DW_TAG_formal_parameter;
		enum passing passing =
			is_parameter ? classify(&child, &size) : CLASS_OTHER_REGISTER;

		if (passing == CLASS_UNKNOWN && index == 0 && type_of(&child, &type))
			parameter->is_slice =
				!strcmp(dwarf_code_string(&type, DW_AT_name) ?: "", "&str");
		if (passing == CLASS_INTEGER && index-- == 0) {
			parameter->size = size;
			return;
		}
		if (passing == CLASS_UNKNOWN || i == CHILDREN_LIMIT ||
		    dwarf_tag(&child) == DW_TAG_unspecified_parameters ||
		    dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			return;
		is_listed |= is_parameter;
	}
	parameter->is_absent = is_listed;
}

int parameter_find(struct elf_file *file, uint64_t function, int index, struct parameter *parameter)
{
	struct inline_index *known;
	int status = inline_index_get(file, &known);
	Dwarf_Die die;
	size_t body;

	*parameter = (struct parameter){};
	if (status || !known ||
	    !lookup_find(&known->by_function, &function, sizeof(function), &body))
		return status;
	die = known->bodies.items[body].die;
	parameter->is_moved = dwarf_code_number(&die, DW_AT_calling_convention) == DW_CC_nocall;
	parameter->follows_result =
		elf_file_facts(file)->machine == MACHINE_X86_64 && hides_pointer(&die);
	describe(&die, index, parameter);
	return 0;
}
