#include "simulate/stacks.h"

#include "base/cleanup.h"
#include "simulate/callgrind.h"
#include "symbols/symbol_name.h"

struct stack_writer {
	struct profile *profile;
	struct lookup symbols; /* to the location of a caller */
	struct name scratch;
};

char *command_comm(const char *command, char comm[COMM_SIZE])
{
	const char *end = command + strcspn(command, " ");
	const char *slash = memrchr(command, '/', end - command);
	const char *name = slash ? slash + 1 : command;

	snprintf(comm, COMM_SIZE, "%.*s", (int)(end - name), name);
	return comm;
}

static char *if_known(const char *name)
{
	return *name && strcmp(name, "???") != 0 ? (char *)name : nullptr;
}

static int add_location(struct stack_writer *writer, struct context context,
			struct profile_location location, uint32_t *index)
{
	AUTO_FREE char *symbol = strndup(context.symbol, strcspn(context.symbol, "@'"));

	if (!symbol)
		return -ENOMEM;
	location.function = (char *)symbol_name(symbol, false, FORM_FULL, &writer->scratch);
	return profile_add_location(writer->profile, &location, index);
}

/* callgrind gives a caller's name, and not its line. */
static int descend_callers(struct stack_writer *writer, struct context context, uint32_t *frame)
{
	struct context callers[CALLER_LIMIT];
	size_t count = 0;
	int status = 0;

	while (count < LENGTH(callers) && (context = context_caller(context)).symbol)
		callers[count++] = context;
	for (*frame = 0; !status && count--;) {
		struct context caller = callers[count];
		uint32_t location = 0;
		size_t known;

		if (lookup_find(&writer->symbols, caller.symbol, caller.length, &known))
			location = known;
		else
			status =
				add_location(writer, caller, (struct profile_location){}, &location)
					?: lookup_set(&writer->symbols, caller.symbol,
						      caller.length, location);
		status = status ?: profile_descend(writer->profile, frame, location);
	}
	return status;
}

int stacks_add(struct profile *profile, unsigned kinds, const struct scope *scope,
	       const struct dump *dump)
{
	struct stack_writer writer = {.profile = profile};
	char comm[COMM_SIZE];
	struct profile_sample sample = {.tags[TAG_COMM] = command_comm(dump->command, comm)};
	const char *latest = nullptr;
	bool is_wanted = false;
	uint32_t callers = 0, location;
	int status = 0;

	ARRAY_EACH(line, &dump->lines) {
		sample.observed = sample.value = cost_sum(&line->cost, kinds);
		if (status || !sample.value)
			continue;

		struct context context = context_begin(line->context);

		if (line->context != TAKE_OR(latest, line->context)) {
			size_t region = scope_region(scope, context);
			bool is_deep = context_depth(context) >= CALLER_LIMIT;

			sample.tags[TAG_REGION] = region == NO_REGION
							  ? nullptr
							  : scope->regions->all.items[region].name;
			sample.tags[TAG_TRUNCATED] = is_deep ? "too deep" : nullptr;
			is_wanted = region != NO_REGION || is_deep ||
				    !scope->regions->request->regions.count;
			status = is_wanted ? descend_callers(&writer, context, &callers) : 0;
		}
		if (!is_wanted)
			continue;
		sample.frame = callers;
		status = status
			?: add_location(&writer, context, (struct profile_location){.file = if_known(line->object), .source = if_known(line->source), .line = line->line}, &location)
			?: profile_descend(profile, &sample.frame, location)
			?: profile_add_sample(profile, &sample);
	}
	lookup_free(&writer.symbols);
	return status;
}
