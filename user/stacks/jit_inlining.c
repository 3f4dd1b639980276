#include "stacks/jit_inlining.h"

#include "base/optional.h"
#include "stacks/jit_label.h"

#include <fnmatch.h>
#include <string.h>

enum {
	/* V8's --max-inlined-bytecode-size. */
	V8_INLINED_BYTECODE_MOST = 460,
	/*
	 * HotSpot goes by bytecode, which its map does not give, and by -XX:InlineSmallCode, which
	 * is 2,500. Code that counts its own branches is up to three times as large.
	 */
	HOTSPOT_INLINED_CODE_MOST = 8192,
};

static bool has_option(const struct jit_process *process, const char *glob)
{
	ARRAY_EACH(option, &process->options)
		if (fnmatch(glob, *option, 0) == 0)
			return true;
	return false;
}

/* HotSpot takes "com.shop.Cart::total" and "com/shop/Cart.total". */
static bool is_kept_apart(const struct jit_process *process, const struct runtime_frame *method)
{
	static const char COMMAND[] = "-XX:CompileCommand=dontinline,";
	char name[2 * PERF_MAP_LINE_ROOM], pattern[PERF_MAP_LINE_ROOM];

	snprintf(name, sizeof(name), "%s%s%s", method->module ?: "", method->module ? "." : "",
		 method->name);
	ARRAY_EACH(option, &process->options) {
		char *end = pattern;

		if (strncmp(*option, COMMAND, strlen(COMMAND)) != 0)
			continue;
		for (const char *at = *option + strlen(COMMAND); *at; at++)
			if (*at != ':' || at[1] != ':')
				*end++ = (char)(strchr(":/", *at) ? '.' : *at);
		*end = '\0';
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

struct method_search {
	const struct runtime_frame *method;
	bool has_small_code;
};

/* In any tier or overload. */
static void find_small_code(void *context, const struct perf_symbol *symbol)
{
	struct method_search *search = context;
	struct runtime_frame other;
	struct jit_names names;

	if (symbol->size > HOTSPOT_INLINED_CODE_MOST ||
	    !strstr(symbol->label, search->method->name))
		return;
	other = jit_label_parse(symbol->label, &names);
	search->has_small_code |= strcmp(other.name, search->method->name) == 0 &&
				  !optional_compare(other.module, search->method->module);
}

static bool hotspot_may_inline(const struct jit_process *process, const struct perf_symbol *symbol)
{
	struct jit_names names;
	const struct runtime_frame method = jit_label_parse(symbol->label, &names);
	struct method_search search = {&method, symbol->size <= HOTSPOT_INLINED_CODE_MOST};

	if (!method.may_have_inlined_code || has_option(process, "-XX:-Inline") ||
	    is_kept_apart(process, &method))
		return false;
	if (!search.has_small_code)
		perf_map_visit(&process->map, find_small_code, &search);
	return search.has_small_code || has_option(process, "-XX:*Inline*=*");
}

struct bytecode_search {
	const char *function; /* its label, past the tier's marks */
	uint64_t copy_size;
	bool is_large;
};

/* The map lists a function's bytecode, and under the same label its copy of the interpreter. */
static void find_large_bytecode(void *context, const struct perf_symbol *symbol)
{
	struct bytecode_search *search = context;

	search->is_large |= symbol->size > V8_INLINED_BYTECODE_MOST &&
			    symbol->size != search->copy_size &&
			    jit_label_is_bytecode(symbol->label) &&
			    strcmp(jit_label_v8_function(symbol->label), search->function) == 0;
}

static bool v8_may_inline(const struct jit_process *process, const struct perf_symbol *symbol)
{
	struct bytecode_search search = {.function = jit_label_v8_function(symbol->label)};

	if (!search.function || (has_option(process, "--no-turbo[-_]inlining") &&
				 has_option(process, "--no-maglev[-_]inlining")))
		return false;
	search.copy_size = jit_label_interpreter_copy_size(&process->map);
	perf_map_visit(&process->map, find_large_bytecode, &search);
	return !search.is_large || !search.copy_size || has_option(process, "--max*size*");
}

bool jit_may_be_inlined(const struct jit_process *process, const struct perf_symbol *symbol)
{
	if (process->engine == ENGINE_HOTSPOT)
		return hotspot_may_inline(process, symbol);
	return process->engine != ENGINE_NODE || v8_may_inline(process, symbol);
}
