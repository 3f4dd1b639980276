/* How the kinds of region are spelt: `is_spelt` and `parse` of region_kinds.h. */
#pragma once

#include "symbols/region_spec.h"

/* The rest of `text`, or NULL if it does not start with `prefix`. */
const char *syntax_after_prefix(const char *text, const char *prefix);

/* The first colon that is no part of a name, as those in `a::b` and `f[abi:x]` are; or NULL. */
const char *syntax_find_colon(const char *text);

bool syntax_is_pair(const char *text);
bool syntax_is_address(const char *text);
bool syntax_is_lines(const char *text);

int syntax_parse_name(const char *text, struct region_spec *spec, struct error *error);
int syntax_parse_pair(const char *text, struct region_spec *spec, struct error *error);
int syntax_parse_address(const char *text, struct region_spec *spec, struct error *error);
int syntax_parse_lines(const char *text, struct region_spec *spec, struct error *error);
int syntax_parse_usdt(const char *text, struct region_spec *spec, struct error *error);

bool syntax_is_auto(const char *text);
int syntax_parse_auto(const char *text, struct region_spec *spec, struct error *error);
