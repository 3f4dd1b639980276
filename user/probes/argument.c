#include "probes/argument.h"

#include "symbols/parameters.h"

#include <string.h>

enum {
	WORD = 8,
	LONGEST_OPERAND = 64
};

static const struct register_list *convention_of(const struct planner *planner)
{
	const struct architecture *architecture = planner->file->architecture;

	return planner->match->is_go ? &architecture->go_arguments : &architecture->arguments;
}

uint32_t argument_registers(const struct planner *planner)
{
	const struct register_list *convention = convention_of(planner);
	int first = planner->options->split_argument;
	uint32_t registers = 0;

	/* The next two may be a string's length, or the argument after a hidden result pointer. */
	for (int i = first; i >= 0 && i < convention->count && i <= first + 2; i++)
		registers |= register_bit(convention->numbers[i]);
	return registers;
}

void argument_of_function(struct planner *planner, uint64_t function, struct site_action *action)
{
	const struct architecture *architecture = planner->file->architecture;
	const struct register_list *convention = convention_of(planner);
	struct site_argument *argument = &action->argument;
	int index = planner->options->split_argument;
	struct parameter parameter;
	int words;

	if (index < 0 ||
	    !planner_check(planner,
			   parameter_find(planner->file->elf, function, index, &parameter)) ||
	    parameter.is_moved || (parameter.is_absent && !planner->match->is_go))
		return;
	index += parameter.follows_result && !planner->match->is_go;
	words = planner->options->split_string && (planner->match->is_go || parameter.is_slice) ? 2
												: 1;
	/* The rest of a narrow argument's register may hold anything. */
	argument->size = parameter.size && !planner->options->split_string ? parameter.size : -WORD;
	if (index <= convention->count - words) {
		argument->place = ARGUMENT_REGISTER;
		argument->register_at = architecture->saved_at(convention->numbers[index]);
		if (words == 2)
			argument->length_at =
				(short)architecture->saved_at(convention->numbers[index + 1]);
	} else if (!planner->match->is_go && words == 1) {
		argument->place = ARGUMENT_MEMORY;
		argument->register_at = architecture->saved_at(architecture->stack_pointer);
		argument->offset = action->stack_moved +
				   (long long)(index - convention->count) * WORD +
				   (architecture->link == NO_REGISTER ? WORD : 0);
	}
}

/* Copies one operand without spaces. Spaces separate operands, except in arm64's brackets. */
static bool copy_operand(const char *text, int index, char operand[LONGEST_OPERAND])
{
	bool is_bracketed = false;
	size_t length = 0;

	for (text += strspn(text, " "); *text && index >= 0; text++) {
		if (*text == '[' || *text == ']')
			is_bracketed = *text == '[';
		if (*text == ' ')
			index -= !is_bracketed && text[1] != ' ';
		else if (!index && length == LONGEST_OPERAND - 1)
			return false;
		else if (!index)
			operand[length++] = *text;
	}
	operand[length] = '\0';
	return length;
}

static bool parse_number(const char *text, long long *number)
{
	char *end;

	*number = (long long)strtoull(text, &end, 0);
	return end != text && !*end;
}

static bool parse_register(const struct architecture *architecture, const char *name,
			   struct site_argument *argument)
{
	uint8_t number, byte;

	/* The BPF side reads whole words, so %ah and its like are out of reach. */
	if (!architecture->parse_register(name + (*name == '%'), &number, &byte) || byte)
		return false;
	argument->register_at = architecture->saved_at(number);
	return true;
}

static enum argument_place parse_location(const struct architecture *architecture, char *text,
					  struct site_argument *argument)
{
	char *last = text + strlen(text) - 1, *base = strchr(text, '('), *offset = text;

	if (!*text)
		return ARGUMENT_NONE;
	if (*text == '[' && *last == ']') {
		*last = '\0';
		offset = text + 1;
		base = strsep(&offset, ",");
	} else if (base && *last == ')') {
		*last = *base++ = '\0';
	} else if (parse_number(text + (*text == '$' || *text == '#'), &argument->offset)) {
		return ARGUMENT_CONSTANT;
	} else {
		argument->offset = 0;
		return parse_register(architecture, text, argument) ? ARGUMENT_REGISTER
								    : ARGUMENT_NONE;
	}
	if (offset && *offset && !parse_number(offset + (*offset == '#'), &argument->offset))
		return ARGUMENT_NONE;
	return parse_register(architecture, base, argument) ? ARGUMENT_MEMORY : ARGUMENT_NONE;
}

void argument_of_note(const struct planner *planner, const char *text, struct site_action *action)
{
	char operand[LONGEST_OPERAND], *location = operand;
	long size = WORD;

	if (!text || !copy_operand(text, planner->options->split_argument, operand))
		return;
	if (strchr(operand, '@')) {
		size = strtol(operand, &location, 10);
		if (*location++ != '@' || size < -WORD || size > WORD ||
		    __builtin_popcountl(labs(size)) != 1)
			return;
	}
	action->argument.size = (signed char)size;
	action->argument.place =
		parse_location(planner->file->architecture, location, &action->argument);
}
