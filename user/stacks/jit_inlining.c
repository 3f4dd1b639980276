#include "stacks/jit_inlining.h"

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

/* Adds the function, or with `*found` at SIZE_MAX only looks it up. */
static void intern(struct size_index *sizes, const char *name, const char *module, size_t *found)
{
	sizes->is_partial |= lookup_intern(&sizes->functions, "", 1, (const char *[]){name, module},
					   2, found) != 0;
}

/* In any tier or overload. */
static void index_small_code(void *sizes, const struct perf_symbol *symbol)
{
	struct runtime_frame method;
	struct jit_names names;

	if (symbol->size > HOTSPOT_INLINED_CODE_MOST)
		return;
	method = jit_label_parse(symbol->label, &names);
	intern(sizes, method.name, method.module, &(size_t){});
}

/* The map lists a function's bytecode, and under the same label its copy of the interpreter. */
static void index_large_bytecode(void *context, const struct perf_symbol *symbol)
{
	struct size_index *sizes = context;

	if (symbol->size > V8_INLINED_BYTECODE_MOST && symbol->size != sizes->copy_size &&
	    jit_label_is_bytecode(symbol->label))
		intern(sizes, jit_label_v8_function(symbol->label), nullptr, &(size_t){});
}

/* Walks the map only if it has grown since the last question. */
static bool is_indexed(struct jit_process *process, const char *name, const char *module)
{
	struct size_index *sizes = &process->sizes;
	bool is_v8 = process->engine == ENGINE_NODE;
	size_t found = SIZE_MAX;

	if (sizes->symbols_added != process->map.symbols_added) {
		lookup_free(&sizes->functions);
		*sizes = (struct size_index){
			.copy_size = is_v8 ? jit_label_interpreter_copy_size(&process->map) : 0,
			.symbols_added = process->map.symbols_added};
		perf_map_visit(&process->map, is_v8 ? index_large_bytecode : index_small_code,
			       sizes);
	}
	intern(sizes, name, module, &found);
	return found != SIZE_MAX;
}

static bool hotspot_may_inline(struct jit_process *process, const struct perf_symbol *symbol)
{
	struct jit_names names;
	const struct runtime_frame method = jit_label_parse(symbol->label, &names);

	if (!method.may_have_inlined_code || has_option(process, "-XX:-Inline") ||
	    is_kept_apart(process, &method))
		return false;
	return symbol->size <= HOTSPOT_INLINED_CODE_MOST || has_option(process, "-XX:*Inline*=*") ||
	       is_indexed(process, method.name, method.module) || process->sizes.is_partial;
}

static bool v8_may_inline(struct jit_process *process, const struct perf_symbol *symbol)
{
	const char *function = jit_label_v8_function(symbol->label);

	if (!function || (has_option(process, "--no-turbo[-_]inlining") &&
			  has_option(process, "--no-maglev[-_]inlining")))
		return false;
	return has_option(process, "--max*size*") || !is_indexed(process, function, nullptr) ||
	       !process->sizes.copy_size;
}

bool jit_may_be_inlined(struct jit_process *process, const struct perf_symbol *symbol)
{
	if (process->engine == ENGINE_HOTSPOT)
		return hotspot_may_inline(process, symbol);
	return process->engine != ENGINE_NODE || v8_may_inline(process, symbol);
}
