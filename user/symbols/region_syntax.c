#include "symbols/region_syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *syntax_after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

/* The first run of exactly `length` marks that is outside all brackets. */
static const char *find_separator(const char *text, char mark, size_t length)
{
	size_t depth = 0;

	for (const char *at = text; *at; at++) {
		size_t run = strspn(at, (char[]){mark, '\0'});

		if (run == length && !depth)
			return at;
		if (run)
			at += run - 1;
		else if (strchr("([{", *at))
			depth++;
		else if (strchr(")]}", *at) && depth)
			depth--;
	}
	return nullptr;
}

const char *syntax_find_colon(const char *text)
{
	return find_separator(text, ':', 1);
}

static int copy(char **field, const char *start, const char *end)
{
	*field = end ? strndup(start, end - start) : strdup(start);
	return *field ? 0 : -ENOMEM;
}

/* END may repeat the provider, as it does when both are copied from a listing. */
static const char *after_provider(const char *end, const struct region_spec *spec)
{
	const char *rest = spec->scope ? syntax_after_prefix(end, spec->scope) : nullptr;

	return rest && rest[0] == ':' && rest[1] ? rest + 1 : end;
}

int syntax_parse_pair(const char *text, struct region_spec *spec, struct error *error)
{
	const char *dots = find_separator(text, '.', 2);

	if (!dots || dots == text || !dots[2] || find_separator(dots + 2, '.', 2))
		return error_set(error, -EINVAL, "expected %sBEGIN..END",
				 spec->kind == REGION_USDT ? "usdt:[PROVIDER:]" : "");
	if (copy(&spec->begin, text, dots) ||
	    copy(&spec->end, after_provider(dots + 2, spec), nullptr))
		return -ENOMEM;
	if (strcmp(spec->begin, spec->end) == 0)
		return error_set(error, -EINVAL, "its begin and end must differ");
	if (syntax_find_colon(spec->begin) || syntax_find_colon(spec->end))
		return error_set(error, -EINVAL, "%s goes once, before BEGIN..END",
				 spec->kind == REGION_USDT ? "PROVIDER:" : "FILE:");
	return 0;
}

int syntax_parse_usdt(const char *text, struct region_spec *spec, struct error *error)
{
	const char *colon = syntax_find_colon(text), *dots = strstr(text, "..");

	if (!colon || (dots && dots < colon))
		return syntax_parse_pair(text, spec, error);
	if (colon == text)
		return error_set(error, -EINVAL, "the provider is empty");
	return copy(&spec->scope, text, colon) ?: syntax_parse_pair(colon + 1, spec, error);
}

/* Returns the text after a line number, or NULL. */
static const char *parse_line(const char *text, uint32_t *line)
{
	size_t length = strspn(text, "0123456789");

	*line = length && length <= 9 ? strtoul(text, nullptr, 10) : 0;
	return *line ? text + length : nullptr;
}

/* After the colon come only digits and dots, which is no function's name. */
bool syntax_is_lines(const char *text)
{
	const char *colon = syntax_find_colon(text);

	return colon && isdigit((unsigned char)colon[1]) &&
	       !colon[1 + strspn(colon + 1, "0123456789.-")];
}

int syntax_parse_lines(const char *text, struct region_spec *spec, struct error *error)
{
	const char *colon = syntax_find_colon(text);
	const char *rest = parse_line(colon + 1, &spec->first_line);

	rest = rest ? syntax_after_prefix(rest, "..") : nullptr;
	rest = rest ? parse_line(rest, &spec->last_line) : nullptr;
	if (!rest || *rest || colon == text)
		return error_set(error, -EINVAL, "expected SOURCE:FIRST..LAST, with lines from 1");
	if (spec->first_line > spec->last_line)
		return error_set(error, -EINVAL, "its first line comes after its last");
	return copy(&spec->scope, text, colon);
}

bool syntax_is_address(const char *text)
{
	return syntax_after_prefix(text, "0x");
}

int syntax_parse_address(const char *text, struct region_spec *spec, struct error *error)
{
	const char *digits = syntax_after_prefix(text, "0x");
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	if (!length || length > 16 || digits[length])
		return error_set(error, -EINVAL, "an address is 0x and 1 to 16 hexadecimal digits");
	spec->address = strtoull(digits, nullptr, 16);
	return 0;
}

bool syntax_is_pair(const char *text)
{
	const char *dots = find_separator(text, '.', 2);

	/* Go calls a closure outside any function main.glob..func1. */
	if (dots && dots - text >= 5 && syntax_after_prefix(dots - 5, ".glob..func"))
		return false;
	/* Rust's older mangling writes :: as two dots. */
	return dots && !(syntax_after_prefix(text, "_Z") && strchr(text, '$'));
}

int syntax_parse_name(const char *text, struct region_spec *spec, struct error *error)
{
	if (!text[0])
		return error_set(error, -EINVAL, "the name is empty");
	return copy(&spec->begin, text, nullptr);
}

bool syntax_is_auto(const char *text)
{
	return strcmp(text, "auto") == 0;
}

int syntax_parse_auto(const char *, struct region_spec *spec, struct error *error)
{
	return spec->file
		       ? error_set(error, -EINVAL,
				   "auto takes no FILE; for a function of that name, write [a]uto")
		       : 0;
}
