/* A symbol's name in the forms that people write: C, C++, Rust and Go. */
#pragma once

#include <stddef.h>

enum {
	LONGEST_NAME = 32768 /* a symbol that demangles to more stays mangled */
};

/* What the suffixes that a compiler appended say. A later kind outranks an earlier one. */
enum clone_kind {
	CLONE_NONE,
	CLONE_RENAMED,	   /* .lto_priv, .llvm: the function itself */
	CLONE_SPECIALISED, /* .isra, .constprop: a copy with other arguments */
	CLONE_PART,	   /* .part: all but the function's head */
	CLONE_COLD,	   /* .cold: jumped to, never called */
};

/* `stem_length` gets the length of the symbol without those suffixes. */
enum clone_kind symbol_clone_kind(const char *symbol, size_t *stem_length);

enum name_form {
	FORM_FULL,	/* void db::Table<int>::put<char>(char) const: the row's name */
	FORM_NO_RETURN, /* db::Table<int>::put<char>(char) const */
	FORM_INSTANCE,	/* db::Table<int>::put<char> */
	FORM_PLAIN,	/* db::Table::put */
};

struct name {
	size_t length;
	char text[LONGEST_NAME];
};

bool symbol_is_mangled(const char *symbol);

/*
 * 0 unless it is a C++ constructor or destructor. Their variants print alike, and one may call
 * another with a higher number: deleting (D0), then whole objects (C1, D1), then bases (C2, D2).
 */
int symbol_variant(const char *symbol);

/* Writes one form of a symbol, without its clone suffixes, and returns name->text. */
const char *symbol_name(const char *symbol, bool is_go, enum name_form form, struct name *name);

/* Removes template and generic arguments, in place. */
void name_drop_arguments(char *text);

/* Removes what the source does not spell out: ABI tags and anonymous namespaces. */
void name_drop_implied(char *text);
