#include "simulate/context.h"

#include <string.h>

struct context context_begin(const char *text)
{
	return (struct context){text, strcspn(text, "'")};
}

bool context_is_recursive(struct context context)
{
	const char *rest = context.symbol + context.length;

	return strncmp(rest, "'2", 2) == 0 && (!rest[2] || rest[2] == '\'');
}

struct context context_caller(struct context context)
{
	const char *rest =
		context.symbol + context.length + (context_is_recursive(context) ? 2 : 0);

	return *rest ? context_begin(rest + 1) : (struct context){};
}

size_t context_depth(struct context context)
{
	size_t depth = 0;

	while ((context = context_caller(context)).symbol)
		depth++;
	return depth;
}
