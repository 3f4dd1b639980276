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
	bool is_in_elf, is_nameless, starts_threads, is_idle, takes_lock;
};

struct stack {
	ARRAY(struct place) places; /* from the innermost */
};

/* As lookup_intern. */
static int find_function(struct lookup *index, const struct profile_location *location,
			 size_t *function)
{
	const char *key[] = {location->function, location->file};

	return lookup_intern(index, "", 1, key, LENGTH(key), function);
}

static int describe(const struct profile *profile, struct chains *chains, struct place *places)
{
	ARRAY_EACH(location, &profile->locations) {
		size_t function = chains->functions.count;

		if (find_function(&chains->index, location, &function) ||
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
					   .is_idle = role_is_idle(location),
					   .takes_lock = role_takes_lock(location)};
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

/* A lock's own frames are also those of idle threads, so its caller stands for the wait. */
static bool skip_lock(struct stack *stack)
{
	bool is_in_lock = false;

	for (size_t i = stack->places.count; i--;) {
		is_in_lock |= stack->places.items[i].takes_lock;
		if (is_in_lock)
			stack->places.items[i].role = ROLE_RUNTIME;
	}
	return is_in_lock;
}

static enum role best_role(const struct stack *stack)
{
	enum role best = ROLE_RUNTIME;

	ARRAY_EACH(place, &stack->places)
		best = place->role > best ? place->role : best;
	return best;
}

/* A server's loop also calls the program's handlers, and those are not idle. */
static bool has_idle_frame(const struct stack *stack)
{
	ARRAY_EACH(place, &stack->places)
		if (place->is_idle || place->role == ROLE_OWN)
			return place->is_idle;
	return false;
}

/*
 * A thread that waits in none of the program's own functions has nothing to do. But one that waits
 * for a lock has, and a JIT may have inlined those functions into a library's.
 */
static bool is_idle_wait(const struct stack *stack, const struct profile_sample *sample,
			 bool is_for_lock, uint64_t elapsed_ns)
{
	return (best_role(stack) != ROLE_OWN && !is_for_lock) ||
	       (double)sample->value >
		       ENDLESS * (double)elapsed_ns * (double)(sample->observed ?: 1);
}

/* Adds the stack to each of its functions once. An idle one gets no chain. */
static int add_stack(struct chains *chains, const struct stack *stack,
		     const struct profile_sample *sample, bool is_idle)
{
	struct chain *chain = is_idle ? nullptr : ARRAY_PUSH(&chains->all);
	enum role best = best_role(stack);

	if (!chain && !is_idle)
		return -ENOMEM;
	if (chain)
		*chain = (struct chain){.value = (double)sample->value,
					.observed = (double)sample->observed};
	ARRAY_EACH(place, &stack->places) {
		struct chain_function *function = &chains->functions.items[place->function];

		if (place->role == ROLE_RUNTIME || TAKE_OR(function->last_sample, sample) == sample)
			continue;
		*(is_idle ? &function->idle : &function->total) += (double)sample->value;
		if (chain && place->role == best && ARRAY_ADD(&chain->functions, place->function))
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
		bool is_for_lock;

		stack.places.count = 0;
		for (uint32_t frame = sample->frame; !status && frame;
		     frame = profile->frames.items[frame].caller)
			status = ARRAY_ADD(&stack.places,
					   places[profile->frames.items[frame].location]);
		settle_roles(&stack);
		is_for_lock = are_waits && skip_lock(&stack);
		status = status
				 ?: add_stack(chains, &stack, sample,
					      has_idle_frame(&stack) ||
						      (are_waits &&
						       is_idle_wait(&stack, sample, is_for_lock,
								    elapsed_ns)));
	}
	ARRAY_FREE(&stack.places);
	return status;
}

struct chain_function *chains_function(struct chains *chains,
				       const struct profile_location *location)
{
	size_t index = SIZE_MAX;

	find_function(&chains->index, location, &index);
	return index == SIZE_MAX ? nullptr : &chains->functions.items[index];
}

void chains_free(struct chains *chains)
{
	ARRAY_EACH(chain, &chains->all)
		ARRAY_FREE(&chain->functions);
	ARRAY_FREE(&chains->all);
	ARRAY_FREE(&chains->functions);
	lookup_free(&chains->index);
}
