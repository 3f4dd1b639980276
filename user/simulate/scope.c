#include "simulate/scope.h"

static int learn(struct scope *scope, const char *text, const char *object, uint64_t address)
{
	const struct boundary *boundary = simulated_regions_at(scope->regions, object, address);

	return !boundary ? 0
			 : lookup_set(&scope->symbols, text, context_begin(text).length,
				      boundary - scope->regions->boundaries.items);
}

int scope_begin(struct scope *scope, struct simulated_regions *regions, const struct dump *dump)
{
	int status = 0;

	*scope = (struct scope){.regions = regions, .around = NO_REGION};
	if (!regions->request->regions.count)
		return 0;
	ARRAY_EACH(call, &dump->calls)
		status = status
			?: simulated_regions_add_file(regions, call->object)
			?: learn(scope, call->callee, call->object, call->address);
	ARRAY_EACH(line, &dump->lines)
		status = status ?: learn(scope, line->context, line->object, line->address);
	return status;
}

const struct boundary *scope_boundary(const struct scope *scope, struct context context)
{
	size_t index;

	return context.symbol &&
			       lookup_find(&scope->symbols, context.symbol, context.length, &index)
		       ? &scope->regions->boundaries.items[index]
		       : nullptr;
}

bool scope_encloses_pair(const struct scope *scope, size_t region)
{
	if (scope->enclosing)
		ARRAY_EACH(enclosing, scope->enclosing)
			if (*enclosing == region)
				return true;
	return false;
}

bool scope_is_inside(const struct scope *scope, struct context context, size_t region)
{
	for (; context.symbol; context = context_caller(context)) {
		const struct boundary *boundary = scope_boundary(scope, context);

		if (boundary && boundary->region == region)
			return true;
	}
	return false;
}

size_t scope_region(const struct scope *scope, struct context context)
{
	for (; context.symbol; context = context_caller(context)) {
		const struct boundary *boundary = scope_boundary(scope, context);

		if (boundary && boundary->region != NO_REGION &&
		    !scope_encloses_pair(scope, boundary->region))
			return boundary->region;
	}
	return scope->around;
}

void scope_free(struct scope *scope)
{
	lookup_free(&scope->symbols);
}
