#include "symbols/name_pattern.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

/* Words that demanglers print, and that a mangled symbol does not spell. */
static const char DEMANGLER_WORDS[] =
	"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits "
	"operator new delete co_await sizeof alignof decltype nullptr noexcept throw auto "
	"anonymous namespace lambda unnamed type default arg abi clone const volatile restrict "
	"void bool wchar_t unsigned short long double __int __float _Float _Complex __vector "
	"true false non virtual covariant return thunk transaction TLS init wrapper function for "
	"closure shim vtable dyn mut str usize isize unsafe extern";

static bool is_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

/* Keeps only the spaces between two words, so that `f(char *,int)` is `f(char*, int)`. */
static void squeeze(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++)
		if (*from != ' ' || (to > text && is_word(to[-1]) && is_word(from[1])))
			*to++ = *from;
	*to = '\0';
}

static bool follows(const char *start, const char *at, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(at - start) >= length && memcmp(at - length, word, length) == 0;
}

/* Whether a `*` or `[` is part of a name in C++, Rust or Go, and so no wildcard. */
static bool is_literal(const char *start, const char *at, size_t depth)
{
	if (*at == '[')
		return depth || at[1] == ']' || strncmp(at, "[abi:", 5) == 0 ||
		       strncmp(at, "[...]", 5) == 0 || !strchr(at, ']');
	if (follows(start, at, "operator") || follows(start, at, "operator->"))
		return true;
	/* A pointer type, unless it stands for whole arguments: f(*), f<*>, f(int,*). */
	return depth && (!strchr("(<,", at[-1]) || is_word(at[1]));
}

/* Writes the text for fnmatch, and returns whether it has a wildcard. */
static bool write_glob(const char *text, char *glob)
{
	bool is_glob = false;
	size_t depth = 0;

	for (const char *at = text; *at; at++) {
		if (*at == '(' || (*at == '<' && !follows(text, at, "operator") &&
				   !follows(text, at, "operator<")))
			depth++;
		else if (strchr(")>", *at) && depth)
			depth--;
		if (*at == '\\' && at[1]) {
			is_glob = true;
			*glob++ = *at++;
		} else if (strchr("*[", *at) && is_literal(text, at, depth)) {
			*glob++ = '\\';
		} else if (strchr("*[?", *at)) {
			is_glob = true;
		}
		*glob++ = *at;
	}
	*glob = '\0';
	return is_glob;
}

/* The longest word that a mangled symbol must spell; looking for it spares the demangling. */
static char *find_needle(const char *text)
{
	const char *best = text, *end = text + strcspn(text, "[");
	size_t best_length = 0;

	for (const char *at = text; at < end; at++) {
		size_t length = strspn(at, LETTERS);

		/* A literal such as 5ull is not spelt either. */
		if (length > best_length && !(at > text && isdigit((unsigned char)at[-1])) &&
		    !memmem(DEMANGLER_WORDS, sizeof(DEMANGLER_WORDS), at, length)) {
			best = at;
			best_length = length;
		}
		at += length;
	}
	return strndup(best, best_length);
}

int name_pattern_compile(const char *text, struct name_pattern *pattern)
{
	size_t length = strcspn(text, "@");

	*pattern = (struct name_pattern){
		.text = strndup(text, length),
		.glob = malloc(2 * length + 1),
		.version = text[length] ? text + length + strspn(text + length, "@") : nullptr,
		.scratch = malloc(sizeof(struct name)),
	};
	if (!pattern->text || !pattern->glob || !pattern->scratch)
		return -ENOMEM;
	squeeze(pattern->text);
	if (!write_glob(pattern->text, pattern->glob)) {
		free(pattern->glob);
		pattern->glob = nullptr;
	}
	pattern->needle = find_needle(pattern->text);
	return pattern->needle ? 0 : -ENOMEM;
}

void name_pattern_free(struct name_pattern *pattern)
{
	free(pattern->text);
	free(pattern->glob);
	free(pattern->needle);
	free(pattern->scratch);
}

static bool is_match(const struct name_pattern *pattern, const char *text)
{
	return strcmp(pattern->text, text) == 0 ||
	       (pattern->glob && fnmatch(pattern->glob, text, 0) == 0);
}

/* Tries the name in the scratch buffer, then without ABI tags, then without a final const. */
static bool form_matches(const struct name_pattern *pattern)
{
	char *text = pattern->scratch->text, *parenthesis;

	squeeze(text);
	if (is_match(pattern, text))
		return true;
	if (!strpbrk(text, "(["))
		return false;
	name_drop_implied(text);
	if (is_match(pattern, text))
		return true;
	parenthesis = strrchr(text, ')');
	if (!parenthesis || strcmp(parenthesis, ")const") != 0)
		return false;
	parenthesis[1] = '\0';
	return is_match(pattern, text);
}

bool name_pattern_matches_text(const struct name_pattern *pattern, const char *text)
{
	snprintf(pattern->scratch->text, sizeof(pattern->scratch->text), "%s", text);
	if (form_matches(pattern))
		return true;
	snprintf(pattern->scratch->text, sizeof(pattern->scratch->text), "%s", text);
	name_drop_arguments(pattern->scratch->text);
	return form_matches(pattern);
}

static bool has_matching_form(const struct name_pattern *pattern, const char *symbol, bool is_go,
			      enum name_form form)
{
	symbol_name(symbol, is_go, form, pattern->scratch);
	return form_matches(pattern);
}

static bool stem_matches(const struct name_pattern *pattern, const char *symbol)
{
	size_t length;

	symbol_clone_kind(symbol, &length);
	snprintf(pattern->scratch->text, sizeof(pattern->scratch->text), "%.*s", (int)length,
		 symbol);
	return is_match(pattern, pattern->scratch->text);
}

bool name_pattern_matches(const struct name_pattern *pattern, const char *symbol, bool is_go)
{
	if (strcmp(pattern->text, "*") == 0)
		return true;
	if (!strstr(symbol, pattern->needle))
		return false;
	if (is_go)
		return has_matching_form(pattern, symbol, true, FORM_FULL) ||
		       has_matching_form(pattern, symbol, true, FORM_PLAIN);
	/* A clone's own symbol selects that clone alone. */
	if (strcmp(pattern->text, symbol) == 0)
		return true;
	if (!symbol_is_mangled(symbol) || symbol_is_mangled(pattern->text))
		return stem_matches(pattern, symbol);
	/* A glob with no parameter list of its own is not matched against parameter types. */
	if (strchr(pattern->text, '(') &&
	    (has_matching_form(pattern, symbol, false, FORM_FULL) ||
	     has_matching_form(pattern, symbol, false, FORM_NO_RETURN)))
		return true;
	return has_matching_form(pattern, symbol, false, FORM_INSTANCE) ||
	       has_matching_form(pattern, symbol, false, FORM_PLAIN);
}
