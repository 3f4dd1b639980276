#include "symbols/region_spec.h"

#include "base/cleanup.h"
#include "symbols/name_pattern.h"
#include "symbols/region_syntax.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
	LONGEST_REGION = 16384
};

/* The text after the kind's prefix; NULL if it has none. `usdt::open` is a C++ name. */
static const char *after_kind_prefix(const char *text, const struct region_kind_info *kind)
{
	const char *rest = kind->prefix ? syntax_after_prefix(text, kind->prefix) : nullptr;

	return rest && rest - 1 == syntax_find_colon(text) ? rest : nullptr;
}

static enum region_kind kind_of(const char *text)
{
	for (enum region_kind kind = REGION_KIND_COUNT - 1; kind != REGION_FUNCTION; kind--) {
		const struct region_kind_info *info = &REGION_KINDS[kind];

		if (info->is_spelt ? info->is_spelt(text)
				   : after_kind_prefix(text, info) != nullptr)
			return kind;
	}
	return REGION_FUNCTION;
}

/* The colon that ends FILE; NULL if the first colon is part of the region itself. */
static const char *end_of_file(const char *text)
{
	/* Go has symbols such as type:.eq.main.T. */
	if (REGION_KINDS[kind_of(text)].prefix || syntax_is_lines(text) ||
	    syntax_after_prefix(text, "type:."))
		return nullptr;
	return syntax_find_colon(text);
}

static int parse(const char *text, struct region_spec *spec, struct error *error)
{
	const char *colon = end_of_file(text), *what = colon ? colon + 1 : text;
	const struct region_kind_info *kind;

	if (strlen(text) > LONGEST_REGION)
		return error_set(error, -EINVAL, "it is longer than %d bytes", LONGEST_REGION);
	if (colon == text)
		return error_set(error, -EINVAL, "the file before ':' is empty");
	spec->text = strdup(text);
	spec->what = strdup(what);
	spec->file = colon ? strndup(text, colon - text) : nullptr;
	if (!spec->text || !spec->what || (colon && !spec->file))
		return -ENOMEM;
	spec->kind = kind_of(what);
	kind = &REGION_KINDS[spec->kind];
	return kind->parse(after_kind_prefix(what, kind) ?: what, spec, error);
}

int region_spec_parse(const char *text, struct region_spec *spec, struct error *error)
{
	/* A line from a file with CRLF endings brings its CR along. */
	AUTO_FREE char *line = strndup(text, strlen(text) - (*text && strchr(text, 0)[-1] == '\r'));
	int status;

	*spec = (struct region_spec){};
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

bool region_spec_is_symbol_glob(const struct region_spec *spec)
{
	CLEANUP(name_pattern_free) struct name_pattern pattern = {};

	return spec->kind == REGION_FUNCTION &&
	       (name_pattern_compile(spec->begin, &pattern) || pattern.glob);
}

/* libz is libz.so.1, and libc is libc-2.31.so; but libz is not libzstd, nor libc libc-client. */
static bool is_name_of(const char *wanted, const char *name)
{
	const char *rest = name ? syntax_after_prefix(name, wanted) : nullptr;

	if (!rest)
		return false;
	if (!rest[0] || syntax_after_prefix(rest, ".so"))
		return true;
	return strchr(".-", rest[0]) && isdigit((unsigned char)rest[1]) && strstr(name, ".so");
}

bool region_spec_names_file(const struct region_spec *spec, const char *path, const char *soname)
{
	return !spec->file || is_name_of(spec->file, basename(path)) ||
	       is_name_of(spec->file, soname);
}
