#include "stacks/jit_label.h"

#include "base/array.h"

#include <string.h>

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : nullptr;
}

/* Cuts a final ":NUMBER" off. */
static bool cut_number(char *text, uint32_t *number)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return false;
	*number = strtoul(colon + 1, nullptr, 10);
	*colon = '\0';
	return true;
}

/* Both a name and a path may have spaces. */
static char *find_script(char *text)
{
	return strstr(text, " file://") ?: strstr(text, " /") ?: strrchr(text, ' ');
}

/* The marks are the tier's, and `o` is for a loop's own copy. */
const char *jit_label_v8_function(const char *label)
{
	static const char *const TAGS[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
	const char *name = nullptr;

	for (size_t i = 0; !name && i < LENGTH(TAGS); i++)
		name = after(label, TAGS[i]);
	if (!name || *name == ':')
		return nullptr;
	name += after(name, "o+") || after(name, "o*");
	return name + strspn(name, "~^+*'");
}

bool jit_label_is_bytecode(const char *label)
{
	return after(label, "JS:~");
}

static void find_copy_size(void *size, const struct perf_symbol *symbol)
{
	if (strcmp(symbol->label, "Builtin:InterpreterEntryTrampolineForProfiling") == 0)
		*(uint64_t *)size = symbol->size;
}

uint64_t jit_label_interpreter_copy_size(const struct perf_map *map)
{
	uint64_t size = 0;

	perf_map_visit(map, find_copy_size, &size);
	return size;
}

/* "JS:*'total /srv/cart.js:12:7" */
static bool parse_v8(struct jit_names *names, struct runtime_frame *frame)
{
	char *name = (char *)jit_label_v8_function(names->label), *script;

	if (!name)
		return false;
	frame->may_have_inlined_code = !strchr("~^", name[-1]);
	if (cut_number(name, &frame->line))
		cut_number(name, &frame->line);
	script = find_script(name);
	if (script) {
		*script++ = '\0';
		script += after(script, "file://") ? strlen("file://") : 0;
		frame->source = *script ? script : nullptr;
	}
	frame->name = name;
	if (!*name) {
		snprintf(names->name, sizeof(names->name), "(anonymous %s:%u)",
			 basename(frame->source ?: ""), frame->line);
		frame->name = names->name;
	}
	return true;
}

/* A lambda's class ends in its address, as in "Cart$$Lambda$14/0x0000000800c03000.run". */
static void drop_class_address(char *name)
{
	char *address = strstr(name, "/0x") ?: strstr(name, ".0x");
	char *rest = address ? strchr(address + 1, '.') : nullptr;

	if (rest)
		memmove(address, rest, strlen(rest) + 1);
}

/* "long com.shop.Cart.total(int, java.lang.String)". Overloads are one function. */
static bool parse_hotspot(struct jit_names *names, struct runtime_frame *frame)
{
	char *name = strchr(names->label, ' '), *arguments = strchr(names->label, '('), *dot;

	if (!name || !arguments || arguments < name || strchr(arguments, '\0')[-1] != ')' ||
	    memchr(name + 1, ' ', arguments - name - 1) || !memchr(name, '.', arguments - name))
		return false;
	frame->may_have_inlined_code = true;
	*arguments = '\0';
	drop_class_address(++name);
	dot = strrchr(name, '.');
	dot = dot ? memrchr(name, '.', dot - name) : nullptr;
	frame->name = dot ? dot + 1 : name;
	if (dot) {
		*dot = '\0';
		frame->module = name;
	}
	return true;
}

struct runtime_frame jit_label_parse(const char *label, struct jit_names *names)
{
	struct runtime_frame frame = {.name = names->label};

	snprintf(names->label, sizeof(names->label), "%s", label);
	if (parse_v8(names, &frame) || parse_hotspot(names, &frame))
		return frame;
	frame.is_interpreter = strcmp(label, "Interpreter") == 0 ||
			       after(label, "Builtin:InterpreterEntryTrampoline");
	/* HotSpot's stubs between a call and its method make no frame. */
	frame.may_skip_callers = strstr(label, "table chunks") || strstr(label, "I2C/C2I");
	return frame;
}
