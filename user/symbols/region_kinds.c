#include "symbols/region_kinds.h"

#include "symbols/markers.h"
#include "symbols/match_functions.h"
#include "symbols/match_usdt.h"
#include "symbols/obstacles.h"
#include "symbols/region_syntax.h"
#include "symbols/source_lines.h"

const struct region_kind_info REGION_KINDS[REGION_KIND_COUNT] = {
	[REGION_FUNCTION] =
		{
			.parse = syntax_parse_name,
			.noun = "function",
			.quotes_name = true,
			.shape = SHAPE_FUNCTION,
			.find = match_functions,
			.list = match_functions_list,
			.suggest = match_functions_suggest,
			.obstacle = obstacle_to_functions,
		},
	[REGION_PAIR] =
		{
			.is_spelt = syntax_is_pair,
			.parse = syntax_parse_pair,
			.noun = "function",
			.quotes_name = true,
			.shape = SHAPE_PAIR,
			.find = match_pair,
			.suggest = match_functions_suggest,
			.obstacle = obstacle_to_functions,
		},
	[REGION_ADDRESS] =
		{
			.is_spelt = syntax_is_address,
			.parse = syntax_parse_address,
			.noun = "function",
			.shape = SHAPE_FUNCTION,
			.find = match_address,
		},
	[REGION_LINES] =
		{
			.is_spelt = syntax_is_lines,
			.parse = syntax_parse_lines,
			.noun = "code",
			.shape = SHAPE_LINES,
			.find = source_lines_find,
			.suggest = source_lines_suggest,
			.obstacle = obstacle_to_lines,
		},
	[REGION_USDT] =
		{
			.prefix = "usdt:",
			.parse = syntax_parse_usdt,
			.noun = "USDT pair",
			.shape = SHAPE_USDT,
			.find = match_usdt,
			.list = match_usdt_list,
			.suggest = match_usdt_suggest,
		},
	[REGION_MARKER] =
		{
			.prefix = "marker:",
			.parse = syntax_parse_name,
			.noun = "marker",
			.shape = SHAPE_MARKER,
			.find = markers_find,
			.list = markers_list,
			.suggest = markers_suggest,
		},
	[REGION_JIT] = {.prefix = "jit:",
			.parse = syntax_parse_name,
			.noun = "JIT function",
			.is_of_runtime = true},
	[REGION_PYTHON] = {.prefix = "py:",
			   .parse = syntax_parse_name,
			   .noun = "Python function",
			   .is_of_runtime = true},
	[REGION_AUTO] = {.is_spelt = syntax_is_auto, .parse = syntax_parse_auto},
};
