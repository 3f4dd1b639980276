#include "choice/chains.h"

#include "base/cleanup.h"
#include "base/optional.h"
#include "model/roles.h"

/* Waits with this share of the survey for each begin and end have lasted throughout. */
static constexpr double ENDLESS = 0.7;

/* What is known of a location, wherever it is on a stack. */
struct place {
	const struct profile_location *location;
	size_t function;
	enum role role;
	bool is_in_elf, is_nameless, starts_threads, is_idle;
};

struct stack {
	ARRAY(struct place) places; /* from the innermost */
};

static int describe(const struct profile *profile, struct chains *chains, struct place *places)
{
	CLEANUP(lookup_free) struct lookup index = {};

	ARRAY_EACH(location, &profile->locations) {
		const char *key[] = {location->function, location->file};
		size_t function = chains->functions.count;

		if (lookup_intern(&index, "", 1, key, LENGTH(key), &function) ||
		    (function == chains->functions.count &&
		     ARRAY_ADD(&chains->functions,
			       (struct chain_function){location,
						       .is_own = role_of(location) == ROLE_OWN})))
			return -ENOMEM;
		*places++ = (struct place){location,
					   function,
					   role_of(location),
					   .is_in_elf = !role_prefix(location),
					   .is_nameless = role_is_nameless(location),
					   .starts_threads = role_starts_threads(location),
					   .is_idle = role_is_idle(location)};
	}
	return 0;
}

/* An inlined function is a part of the one around it, and so is a static one without a name. */
static bool is_part_of(const struct place *place, const struct place *outer)
{
	return outer->role >= place->role &&
	       (place->location->inlined ||
		(place->is_nameless && !outer->is_nameless &&
		 !optional_compare(place->location->file, outer->location->file)));
}

/* Takes the role from each frame that is not to stand for itself. */
static void settle_roles(struct stack *stack)
{
	const struct place *outer = nullptr;
	bool is_first = false, has_script = false;

	for (size_t i = stack->places.count; i--;) {
		struct place *place = &stack->places.items[i];

		if (place->role == ROLE_RUNTIME) {
			is_first = place->starts_threads;
			continue;
		}
		if (TAKE_OR(is_first, false))
			place->role = ROLE_ENTRY;
		/* Native code under Python or Java is what a line of those has asked for. */
		if (place->is_in_elf && (has_script || (outer && is_part_of(place, outer))))
			place->role = ROLE_RUNTIME;
		else
			outer = place;
		if (!place->is_in_elf && !TAKE_OR(has_script, true))
			for (size_t further = i + 1; further < stack->places.count; further++)
				stack->places.items[further].role = ROLE_RUNTIME;
	}
}

static int add_chain(struct chains *chains, const struct stack *stack,
		     const struct profile_sample *sample, bool is_wait)
{
	enum role best = ROLE_RUNTIME;
	bool is_idle = false;
	struct chain *chain;

	ARRAY_EACH(place, &stack->places) {
		best = place->role > best ? place->role : best;
		is_idle |= place->is_idle;
	}
	/* A thread that is in none of the program's own functions has nothing to do. */
	if (is_idle || (is_wait && best != ROLE_OWN))
		return 0;
	chain = ARRAY_PUSH(&chains->all);
	if (!chain)
		return -ENOMEM;
	chain->value = (double)sample->value;
	chain->observed = (double)sample->observed;
	ARRAY_EACH(place, &stack->places) {
		struct chain_function *function = &chains->functions.items[place->function];

		if (place->role == ROLE_RUNTIME ||
		    TAKE_OR(function->last_chain, chains->all.count) == chains->all.count)
			continue;
		function->total += chain->value;
		if (place->role == best && ARRAY_ADD(&chain->functions, place->function))
			return -ENOMEM;
	}
	return 0;
}

int chains_find(const struct profile *profile, bool are_waits, uint64_t elapsed_ns,
		struct chains *chains)
{
	AUTO_FREE struct place *places = calloc(profile->locations.count + 1, sizeof(*places));
	int status = places ? describe(profile, chains, places) : -ENOMEM;
	struct stack stack = {};

	ARRAY_EACH(sample, &profile->samples) {
		if (are_waits &&
		    (double)sample->value > ENDLESS * (double)elapsed_ns * (double)sample->observed)
			continue;
		stack.places.count = 0;
		for (uint32_t frame = sample->frame; !status && frame;
		     frame = profile->frames.items[frame].caller)
			status = ARRAY_ADD(&stack.places,
					   places[profile->frames.items[frame].location]);
		settle_roles(&stack);
		status = status ?: add_chain(chains, &stack, sample, are_waits);
	}
	ARRAY_FREE(&stack.places);
	return status;
}

void chains_free(struct chains *chains)
{
	ARRAY_EACH(chain, &chains->all)
		ARRAY_FREE(&chain->functions);
	ARRAY_FREE(&chains->all);
	ARRAY_FREE(&chains->functions);
}
