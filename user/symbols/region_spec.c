#include "symbols/region_spec.h"

#include "base/cleanup.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
	LONGEST_REGION = 16384
};

static const char DIGITS[] = "0123456789";

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

/* The first run of exactly `length` times `mark` outside brackets: not `a::b`, `f[abi:x]`, `...`.
 */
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

static const char *find_colon(const char *text)
{
	return find_separator(text, ':', 1);
}

/* Digits and dots, which is no function's name. */
static bool looks_like_lines(const char *text)
{
	return isdigit((unsigned char)text[0]) && !text[strspn(text, "0123456789.-")];
}

/* The colon that ends FILE, if there is one. */
static const char *end_of_file(const char *text)
{
	const char *colon = find_colon(text);

	if (!colon || after_prefix(text, "usdt:") == colon + 1 ||
	    after_prefix(text, "marker:") == colon + 1 || looks_like_lines(colon + 1))
		return nullptr;
	/* Go's own symbols: go:buildid, type:.eq.main.T. */
	return after_prefix(text, "type:.") ? nullptr : colon;
}

static int copy(char **field, const char *start, const char *end)
{
	*field = end ? strndup(start, end - start) : strdup(start);
	return *field ? 0 : -ENOMEM;
}

/* END may repeat the provider, as it does when both are copied from a listing. */
static const char *after_provider(const char *end, const struct region_spec *spec)
{
	const char *rest = spec->scope ? after_prefix(end, spec->scope) : nullptr;

	return rest && rest[0] == ':' && rest[1] ? rest + 1 : end;
}

static int parse_ends(const char *text, struct region_spec *spec, struct error *error)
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
	if (find_colon(spec->begin) || find_colon(spec->end))
		return error_set(error, -EINVAL, "%s goes once, before BEGIN..END",
				 spec->kind == REGION_USDT ? "PROVIDER:" : "FILE:");
	return 0;
}

static int parse_usdt(const char *text, struct region_spec *spec, struct error *error)
{
	const char *colon = find_colon(text), *dots = strstr(text, "..");

	spec->kind = REGION_USDT;
	if (!colon || (dots && dots < colon))
		return parse_ends(text, spec, error);
	if (colon == text)
		return error_set(error, -EINVAL, "the provider is empty");
	return copy(&spec->scope, text, colon) ?: parse_ends(colon + 1, spec, error);
}

/* Returns the text after a line number, or NULL. */
static const char *parse_line(const char *text, uint32_t *line)
{
	size_t length = strspn(text, DIGITS);

	*line = length && length <= 9 ? strtoul(text, nullptr, 10) : 0;
	return *line ? text + length : nullptr;
}

static int parse_lines(const char *text, const char *colon, struct region_spec *spec,
		       struct error *error)
{
	const char *rest = parse_line(colon + 1, &spec->first_line);

	spec->kind = REGION_LINES;
	rest = rest ? after_prefix(rest, "..") : nullptr;
	rest = rest ? parse_line(rest, &spec->last_line) : nullptr;
	if (!rest || *rest || colon == text)
		return error_set(error, -EINVAL, "expected SOURCE:FIRST..LAST, with lines from 1");
	if (spec->first_line > spec->last_line)
		return error_set(error, -EINVAL, "its first line comes after its last");
	return copy(&spec->scope, text, colon);
}

static int parse_address(const char *digits, struct region_spec *spec, struct error *error)
{
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	spec->kind = REGION_ADDRESS;
	if (!length || length > 16 || digits[length])
		return error_set(error, -EINVAL, "an address is 0x and 1 to 16 hexadecimal digits");
	spec->address = strtoull(digits, nullptr, 16);
	return 0;
}

static bool is_pair(const char *what)
{
	const char *dots = find_separator(what, '.', 2);

	/* Go calls a closure outside any function main.glob..func1. */
	if (dots && dots - what >= 5 && after_prefix(dots - 5, ".glob..func"))
		return false;
	/* Rust's older mangling writes :: as two dots. */
	return dots && !(after_prefix(what, "_Z") && strchr(what, '$'));
}

static int parse_what(const char *what, struct region_spec *spec, struct error *error)
{
	const char *colon = find_colon(what), *rest;

	if (colon && (rest = after_prefix(what, "usdt:")) == colon + 1)
		return parse_usdt(rest, spec, error);
	if (colon && (rest = after_prefix(what, "marker:")) == colon + 1) {
		spec->kind = REGION_MARKER;
		what = rest;
	} else if (colon && looks_like_lines(colon + 1)) {
		return parse_lines(what, colon, spec, error);
	} else if ((rest = after_prefix(what, "0x"))) {
		return parse_address(rest, spec, error);
	} else if (is_pair(what)) {
		spec->kind = REGION_PAIR;
		return parse_ends(what, spec, error);
	}
	if (!what[0])
		return error_set(error, -EINVAL, "the name is empty");
	return copy(&spec->begin, what, nullptr);
}

static int parse(const char *text, struct region_spec *spec, struct error *error)
{
	const char *colon = end_of_file(text), *what = colon ? colon + 1 : text;

	if (strlen(text) > LONGEST_REGION)
		return error_set(error, -EINVAL, "it is longer than %d bytes", LONGEST_REGION);
	if (colon == text)
		return error_set(error, -EINVAL, "the file before ':' is empty");
	if (copy(&spec->text, text, nullptr) || copy(&spec->what, what, nullptr) ||
	    (colon && copy(&spec->file, text, colon)))
		return -ENOMEM;
	return parse_what(what, spec, error);
}

int region_spec_parse(const char *text, struct region_spec *spec, struct error *error)
{
	/* A line from a file with CRLF endings brings its CR along. */
	AUTO_FREE char *line = strndup(text, strlen(text) - (*text && strchr(text, 0)[-1] == '\r'));
	int status;

	*spec = (struct region_spec){.kind = REGION_FUNCTION};
	status = line ? parse(line, spec, error) : -ENOMEM;
	if (status == -EINVAL)
		error_set(error, status, "bad region '%.200s': %s", text, error->text);
	if (status)
		region_spec_free(spec);
	return status;
}

void region_spec_free(struct region_spec *spec)
{
	free(spec->text);
	free(spec->what);
	free(spec->file);
	free(spec->scope);
	free(spec->begin);
	free(spec->end);
	*spec = (struct region_spec){};
}

/* libz is libz.so.1, and libc is libc-2.31.so; but libz is not libzstd, nor libc libc-client. */
static bool is_name_of(const char *wanted, const char *name)
{
	const char *rest = name ? after_prefix(name, wanted) : nullptr;

	if (!rest)
		return false;
	if (!rest[0] || after_prefix(rest, ".so"))
		return true;
	return strchr(".-", rest[0]) && isdigit((unsigned char)rest[1]) && strstr(name, ".so");
}

bool region_spec_names_file(const struct region_spec *spec, const char *path, const char *soname)
{
	return !spec->file || is_name_of(spec->file, basename(path)) ||
	       is_name_of(spec->file, soname);
}
