#include "symbols/parameters.h"

#include "symbols/debug_file.h"
#include "symbols/inline_index.h"

#include <dwarf.h>

enum {
	WORD = 8,
	CHILDREN_LIMIT = 256,
};

enum class {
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
static enum class classify(Dwarf_Die *die, signed char *size) {
	uint64_t bytes,
	encoding; Dwarf_Die type,
	underlying;

		if (!type_of(die, &type)) return dwarf_hasattr_integrate(die, DW_AT_type)
			? CLASS_UNKNOWN
			: CLASS_OTHER_REGISTER;
		if (dwarf_tag(&type) == DW_TAG_enumeration_type && type_of(&type, &underlying))
			type = underlying;
		bytes = dwarf_code_number(&type, DW_AT_byte_size);
		encoding = dwarf_code_number(&type, DW_AT_encoding); switch (dwarf_tag(&type)){
			case DW_TAG_pointer_type : case DW_TAG_reference_type : case
			DW_TAG_rvalue_reference_type : *size = WORD;
			return CLASS_INTEGER;
			case DW_TAG_base_type : case DW_TAG_enumeration_type :
				if (bytes > WORD ||
				    __builtin_popcountll(bytes) != 1) return CLASS_UNKNOWN;
			if (encoding == DW_ATE_float ||
			    encoding == DW_ATE_complex_float) return CLASS_OTHER_REGISTER;
			*size = (signed char)(encoding == DW_ATE_signed ||
							      encoding == DW_ATE_signed_char
						      ? -bytes
						      : bytes);
			return CLASS_INTEGER;
			default : return CLASS_UNKNOWN;
}
}

static signed char size_of(Dwarf_Die *function, int index)
{
	Dwarf_Attribute attribute;
	Dwarf_Die child, abstract;
	signed char size = 0;

	/* A structure may be returned through a hidden first argument. */
	if (classify(function, &size) == CLASS_UNKNOWN)
		return 0;
	/* Where a function was also inlined, only its abstract entry has them all, in order. */
	if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &abstract))
		function = &abstract;
	if (dwarf_child(function, &child))
		return 0;
	for (int i = 0; i < CHILDREN_LIMIT; i++) {
		enum class class = dwarf_tag(&child) == DW_TAG_formal_parameter
					   ? classify(&child, &size)
					   : CLASS_OTHER_REGISTER;

		if (class == CLASS_INTEGER && index-- == 0)
			return size;
		if (class == CLASS_UNKNOWN || dwarf_siblingof(&child, &child))
			break;
	}
	return 0;
}

int parameter_find(struct elf_file *file, uint64_t function, int index, struct parameter *parameter)
{
	struct inline_index *known;
	int status = inline_index_get(file, &known);
	Dwarf_Die die;
	size_t body;

	*parameter = (struct parameter){0};
	if (status || !known ||
	    !lookup_find(&known->by_function, &function, sizeof(function), &body) ||
	    !dwarf_offdie(debug_file_dwarf(file), known->bodies.items[body].offset, &die))
		return status;
	parameter->is_moved = dwarf_code_number(&die, DW_AT_calling_convention) == DW_CC_nocall;
	parameter->size = size_of(&die, index);
	return 0;
}
