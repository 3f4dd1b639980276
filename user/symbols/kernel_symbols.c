#include "symbols/kernel_symbols.h"

#include "base/cleanup.h"

#include <string.h>

/* The list has no sizes, and leaves out some code, such as BPF programs that have gone. */
static constexpr uint64_t FUNCTION_SIZE_LIMIT = 64 << 10;

static bool has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Of the names for one address the last is used: the one with the fewest leading underscores. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address || !a->name || !b->name)
		return COMPARE(a->address, b->address) ?: COMPARE(!b->name, !a->name);
	return COMPARE(strspn(b->name, "_"), strspn(a->name, "_")) ?: strcmp(a->name, b->name);
}

/* A line is an address, a letter for the type, a name and perhaps a module. */
static int add_line(struct kernel_symbols *symbols, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	const char *type = strtok_r(rest, " ", &rest), *name = strtok_r(nullptr, " \t\n", &rest);
	struct kernel_symbol *symbol;

	if (!address || !name || has_prefix(name, "__pfx_") || has_prefix(name, "__cfi_"))
		return 0;
	symbol = ARRAY_PUSH(&symbols->all);
	if (!symbol)
		return -ENOMEM;
	symbol->address = address;
	if (!strchr("tTwW", *type) || strcmp(name, "_etext") == 0 ||
	    strcmp(name, "_einittext") == 0)
		return 0;
	symbol->name = strdup(name);
	return symbol->name ? 0 : -ENOMEM;
}

int kernel_symbols_read(struct kernel_symbols *symbols, FILE *text)
{
	AUTO_FREE char *line = nullptr;
	size_t size = 0;
	int status = 0;

	*symbols = (struct kernel_symbols){};
	while (!status && getline(&line, &size, text) > 0)
		status = add_line(symbols, line);
	ARRAY_SORT(&symbols->all, compare_symbols);
	return status;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	ARRAY_EACH(symbol, &symbols->all)
		free(symbol->name);
	ARRAY_FREE(&symbols->all);
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
	size_t after = 0;

	for (size_t end = symbols->all.count; after < end;) {
		size_t middle = after + (end - after) / 2;

		if (symbols->all.items[middle].address <= address)
			after = middle + 1;
		else
			end = middle;
	}
	return after && address - symbols->all.items[after - 1].address < FUNCTION_SIZE_LIMIT
		       ? symbols->all.items[after - 1].name
		       : nullptr;
}

bool kernel_symbol_is_tracing(const char *name)
{
	static const char *const PREFIXES[] = {
		"__traceiter_",	  "__bpf_trace_",	  "bpf_trace_run",
		"trace_call_bpf", "__perf_sw_event",	  "___perf_sw_event",
		"kprobe_",	  "ftrace_trampoline",	  "ftrace_regs_call",
		"perf_swevent_",  "uprobe_notify_resume",
	};

	for (size_t i = 0; i < LENGTH(PREFIXES); i++)
		if (has_prefix(name, PREFIXES[i]))
			return true;
	return false;
}
