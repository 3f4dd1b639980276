#include "symbols/symbol_name.h"

#include "base/array.h"

#include <ctype.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat */
#endif
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static const struct {
	const char *word;
	enum clone_kind kind;
} SUFFIXES[] = {
	{"lto_priv", CLONE_RENAMED},	{"llvm", CLONE_RENAMED},
	{"__uniq", CLONE_RENAMED},	{"localalias", CLONE_RENAMED},
	{"isra", CLONE_SPECIALISED},	{"constprop", CLONE_SPECIALISED},
	{"clone", CLONE_SPECIALISED},	{"specialized", CLONE_SPECIALISED},
	{"argelim", CLONE_SPECIALISED}, {"argprom", CLONE_SPECIALISED},
	{"part", CLONE_PART},		{"cold", CLONE_COLD},
};

static enum clone_kind kind_of_word(const char *word, size_t length)
{
	for (size_t i = 0; i < LENGTH(SUFFIXES); i++)
		if (strlen(SUFFIXES[i].word) == length &&
		    memcmp(SUFFIXES[i].word, word, length) == 0)
			return SUFFIXES[i].kind;
	return CLONE_NONE;
}

enum clone_kind symbol_clone_kind(const char *symbol, size_t *stem_length)
{
	enum clone_kind kind = CLONE_NONE;
	const char *end = symbol + strlen(symbol), *dot;

	*stem_length = end - symbol;
	for (; (dot = memrchr(symbol, '.', end - symbol)) && dot > symbol; end = dot) {
		enum clone_kind found = kind_of_word(dot + 1, end - dot - 1);

		/* A number alone renames a nested function, or a static one under LTO. */
		if (!found && dot + 1 < end && dot + 1 + strspn(dot + 1, "0123456789") == end)
			found = CLONE_RENAMED;
		if (!found)
			break;
		kind = MAX(kind, found);
		*stem_length = dot - symbol;
	}
	return kind;
}

bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

int symbol_variant(const char *symbol)
{
	/*
	 * These libiberty functions use stack in proportion to the symbol's length, with no limit.
	 */
	if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > DEMANGLE_RECURSION_LIMIT / 2)
		return 0;
	return (int)is_gnu_v3_mangled_dtor(symbol) ?: (int)is_gnu_v3_mangled_ctor(symbol);
}

struct printer {
	struct name *name;
	jmp_buf too_long;
};

/*
 * A short symbol can demangle to an exponentially long name. The demangler has no way to be
 * stopped, so this leaves it by longjmp.
 */
static void print(const char *text, size_t length, void *context)
{
	struct printer *printer = context;
	struct name *name = printer->name;

	if (length >= sizeof(name->text) - name->length)
		longjmp(printer->too_long, 1);
	memcpy(name->text + name->length, text, length);
	name->length += length;
	name->text[name->length] = '\0';
}

static bool demangle(const char *symbol, enum name_form form, struct name *name)
{
	static const int OPTIONS[] = {
		[FORM_FULL] = DMGL_PARAMS,
		[FORM_NO_RETURN] = DMGL_PARAMS | DMGL_RET_DROP,
		[FORM_INSTANCE] = 0,
		[FORM_PLAIN] = 0,
	};
	struct printer printer = {.name = name};

	if (setjmp(printer.too_long))
		return false;
	/* Rust's older mangling is also valid C++, with the hash as a last component. */
	name->length = 0;
	if ((symbol[1] == 'R' || strstr(symbol, "17h")) &&
	    rust_demangle_callback(symbol, 0, print, &printer))
		return name->length;
	name->length = 0;
	return cplus_demangle_v3_callback(symbol, OPTIONS[form] | DMGL_ANSI | DMGL_VERBOSE, print,
					  &printer) &&
	       name->length;
}

static void copy(struct name *name, const char *text, size_t length)
{
	name->length = MIN(length, sizeof(name->text) - 1);
	memcpy(name->text, text, name->length);
	name->text[name->length] = '\0';
}

/* Go's tables spell type arguments in several ways; its tracebacks write [...]. */
static void write_go_name(const char *symbol, enum name_form form, struct name *name)
{
	const char *open = strchr(symbol, '['), *close = open ? strrchr(open, ']') : nullptr;

	if (close && strncmp(symbol, "type", 4) != 0)
		snprintf(name->text, sizeof(name->text), "%.*s%s%s", (int)(open - symbol), symbol,
			 form == FORM_PLAIN ? "" : "[...]", close + 1);
	else
		copy(name, symbol, strlen(symbol));
}

const char *symbol_name(const char *symbol, bool is_go, enum name_form form, struct name *name)
{
	char stem[LONGEST_NAME];
	size_t length;

	if (is_go) {
		write_go_name(symbol, form, name);
		return name->text;
	}
	symbol_clone_kind(symbol, &length);
	copy(name, symbol, length);
	if (!symbol_is_mangled(symbol))
		return name->text;
	memcpy(stem, name->text, name->length + 1);
	if (!demangle(stem, form, name))
		copy(name, symbol, length);
	else if (form == FORM_PLAIN)
		name_drop_arguments(name->text);
	return name->text;
}

/* The length of an operator's name at `at` whose angle brackets are not brackets, or 0. */
static size_t angled_operator(const char *start, const char *at)
{
	static const char *const SIGNS[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
					    "<=",  ">=",  "->",	 "<",	">"};
	const size_t word = strlen("operator");

	if (strncmp(at, "operator", word) != 0 ||
	    (at > start && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
		return 0;
	for (size_t i = 0; i < LENGTH(SIGNS); i++)
		if (strncmp(at + word, SIGNS[i], strlen(SIGNS[i])) == 0)
			return word + strlen(SIGNS[i]);
	return 0;
}

void name_drop_arguments(char *text)
{
	/* Rust puts a method's type in brackets: <Type>::method, <Type as Trait>::method. */
	bool in_type = text[0] == '<';
	const char *from = text + in_type;
	size_t depth = 0;
	char *to = text;

	while (*from) {
		size_t length = angled_operator(text, from) ?: strncmp(from, "->", 2) == 0 ? 2 : 1;

		if (in_type && !depth && strncmp(from, " as ", 4) == 0) {
			in_type = false;
			depth++;
		} else if (*from == '<') {
			/* Rust's f::<T>, and the space in `operator< <T>`. */
			while (!depth && to > text && strchr(": ", to[-1]))
				to--;
			depth++;
		} else if (*from == '>' && depth) {
			depth--;
		} else if (*from == '>' && in_type) {
			in_type = false;
		} else if (!depth) {
			memmove(to, from, length);
			to += length;
		}
		from += length;
	}
	*to = '\0';
}

void name_drop_implied(char *text)
{
	static const char ANONYMOUS[] = "(anonymous namespace)::";
	char *to = text;

	for (const char *from = text; *from;) {
		if (*from == '(' && strncmp(from, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
			from += strlen(ANONYMOUS);
		} else if (*from == '[' && strncmp(from, "[abi:", 5) == 0) {
			from += strcspn(from, "]");
			from += *from == ']';
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}
