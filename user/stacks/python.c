/* Names CPython's frames. BPF reads them, in bpf/python/. */
#include "base/array.h"
#include "base/cleanup.h"
#include "base/lookup.h"
#include "kernel/stack_sampler.h"
#include "stacks/python_build.h"
#include "stacks/python_names.h"
#include "stacks/runtime.h"

#include <string.h>

enum {
	REFUSALS_MOST = 16,
	MANY_SLOTS = PYTHON_SLOT_LIMIT / 4 * 3,
};

struct python {
	struct stack_sampler *sampler;
	struct lookup interpreters; /* by the numbers of their files */
	ARRAY(char *) refusals;	    /* sentences, each of an interpreter that cannot be read */
	uint32_t first_slot;	    /* of the ring's current generation */
	char name[PYTHON_UTF8_ROOM], source[PYTHON_UTF8_ROOM], module[PYTHON_UTF8_ROOM];
};

static int open_python(struct stack_sampler *sampler, void **state)
{
	struct python *python = *state = calloc(1, sizeof(*python));

	if (!python)
		return -ENOMEM;
	python->sampler = sampler;
	return 0;
}

static void close_python(void *state)
{
	struct python *python = state;

	ARRAY_EACH(refusal, &python->refusals)
		free(*refusal);
	ARRAY_FREE(&python->refusals);
	lookup_free(&python->interpreters);
	free(python);
}

static int refuse(struct python *python, const struct elf_file *file, const char *reason)
{
	AUTO_FREE char *sentence = nullptr;

	if (asprintf(&sentence, "Python functions in %s cannot be seen: %s.",
		     elf_file_facts(file)->path, reason) < 0)
		return -ENOMEM;
	ARRAY_EACH(refusal, &python->refusals)
		if (strcmp(*refusal, sentence) == 0)
			return 0;
	if (python->refusals.count == REFUSALS_MOST)
		return 0;
	if (ARRAY_ADD(&python->refusals, sentence))
		return -ENOMEM;
	sentence = nullptr;
	return 0;
}

static int see_file(void *state, uint32_t id, struct elf_file *file)
{
	struct python *python = state;
	struct python_layout layout;
	struct error error;
	int status;

	if (!file) {
		stack_sampler_set_python(python->sampler, id, nullptr);
		lookup_remove(&python->interpreters, &id, sizeof(id));
		return 0;
	}
	status = python_build_read(file, &layout, &error);
	if (status)
		return status == -ENOENT ? 0 : refuse(python, file, error.text);
	if (stack_sampler_set_python(python->sampler, id, &layout))
		return refuse(python, file, "there are too many interpreters");
	return lookup_set(&python->interpreters, &id, sizeof(id), 0);
}

/* The loop, the C API and nameless code say less than the line of Python that they work for. */
static bool is_machinery(void *state, uint32_t id, const char *symbol)
{
	static const char *const PREFIXES[] = {"Py", "_Py", "_TAIL_CALL_"};
	const struct python *python = state;
	bool is_listed = !symbol;

	for (size_t i = 0; !is_listed && i < LENGTH(PREFIXES); i++)
		is_listed = strncmp(symbol, PREFIXES[i], strlen(PREFIXES[i])) == 0;
	return is_listed && lookup_find(&python->interpreters, &id, sizeof(id), &(size_t){});
}

static volatile struct python_ring *ring_of(const struct python *python)
{
	return &stack_sampler_control(python->sampler)->python;
}

static bool keeps_last_generation(const struct python *python)
{
	return ring_of(python)->oldest != python->first_slot;
}

static bool is_filling(void *state)
{
	return ring_of(state)->next - ring_of(state)->oldest > MANY_SLOTS;
}

static int delete_number(void *, const void *, const void *)
{
	return VISIT_DELETE;
}

/* The stacks that were taken during this batch still need their texts, until the next one. */
static int end_batch(void *state)
{
	struct python *python = state;
	volatile struct python_ring *ring = ring_of(python);

	ring->oldest = python->first_slot;
	if (!is_filling(python))
		return 0;
	python->first_slot = ring->next;
	ring->generation++;
	return stack_sampler_scan(python->sampler, STACK_PYTHON_NUMBERS, delete_number, nullptr);
}

static bool has_texts(const struct python *python, uint32_t unit)
{
	uint32_t age = (ring_of(python)->generation - unit / PYTHON_SLOT_LIMIT) %
		       ((RUNTIME_UNIT_MASK + 1) / PYTHON_SLOT_LIMIT);

	return age <= keeps_last_generation(python);
}

static int describe(void *state, struct code_location location, struct runtime_frame *frame)
{
	struct python *python = state;
	struct python_text function, file;

	if (!has_texts(python, runtime_unit_of(location)) ||
	    !stack_sampler_python_text(python->sampler, runtime_unit_of(location), &function) ||
	    !stack_sampler_python_text(python->sampler, function.file, &file))
		return 0;
	python_text_to_utf8(&function, python->name);
	python_text_to_utf8(&file, python->source);
	python_module_of(python->source, python->module);
	*frame = (struct runtime_frame){
		.name = python->name,
		.module = python->module[0] ? python->module : nullptr,
		.source = python->source[0] ? python->source : nullptr,
		.line = location.offset == PYTHON_NO_LINE ? 0
							  : function.first_line + location.offset,
	};
	return 0;
}

static void advise(void *state, FILE *advice)
{
	const struct python *python = state;

	ARRAY_EACH(refusal, &python->refusals)
		fprintf(advice, "%s\n", *refusal);
}

const struct runtime PYTHON_RUNTIME = {
	.kind = REGION_PYTHON,
	.file = "[python]",
	.unnamed = "[Python function]",
	.matches_module_ends = true,
	.open = open_python,
	.close = close_python,
	.describe = describe,
	.is_urgent = is_filling,
	.see_file = see_file,
	.end_batch = end_batch,
	.is_machinery = is_machinery,
	.advise = advise,
};
