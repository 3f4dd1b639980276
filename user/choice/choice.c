/*
 * Each stack is charged to its innermost candidate. A function that is charged too little stops
 * being one, and its stacks go to its callers. So small helpers add up in the function that uses
 * them, and a wrapper, which is charged nothing, drops out.
 */
#include "choice/choice.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "choice/chains.h"
#include "model/roles.h"

#include <math.h>
#include <string.h>

/* Each event has places of its own, so that many waiting threads push out no busy function. */
static const struct rule {
	size_t most;
	double least_share, least_per_second, least_stacks;
} RULES[SURVEY_EVENT_COUNT] = {
	[SURVEY_CPU] = {8, 0.03, 0.001 * NS_PER_S, 3},
	[SURVEY_WAITS] = {4, 0, 0.01 * NS_PER_S, 0},
	[SURVEY_FAULTS] = {4, 0.05, 200, 3},
};

/* A function that passes on all but this much of its total is a wrapper. */
static constexpr double LEAST_KEPT = 0.1;
/* The same for a framework, whose total would mostly repeat those of the program's functions. */
static constexpr double LEAST_KEPT_BY_OTHERS = 0.5;
/* A function that is idle for the first share of the time needs the second of an event. */
static constexpr double LOOP_IDLE_SHARE = 0.25;
static constexpr double LOOP_LEAST_SHARE = 0.25;
/* The bar rises by this factor, while too many functions clear it. */
static constexpr double RAISE = 1.25;

struct account {
	double total, least_kept, charged, stacks;
	bool is_candidate, is_blocked;
	bool is_taken; /* for another event, so it keeps its stacks however few they are */
};

static void charge(const struct chains *chains, struct account *accounts)
{
	for (size_t i = 0; i < chains->functions.count; i++)
		accounts[i].charged = accounts[i].stacks = 0;
	ARRAY_EACH(chain, &chains->all)
		ARRAY_EACH(function, &chain->functions)
			if (accounts[*function].is_candidate || accounts[*function].is_taken) {
				accounts[*function].charged += chain->value;
				accounts[*function].stacks += chain->observed;
				break;
			}
}

static bool is_weak(const struct account *account, const struct rule *rule, double least)
{
	return account->is_candidate && (account->charged < fmax(least, account->least_kept) ||
					 account->stacks < rule->least_stacks);
}

/* A weak function may yet gain what its weak callees give up, so those go first. */
static bool drop_weak(const struct chains *chains, struct account *accounts,
		      const struct rule *rule, double least)
{
	struct account *smallest = nullptr;
	bool has_dropped = false;

	ARRAY_EACH(chain, &chains->all) {
		bool has_weak_callee = false;

		ARRAY_EACH(function, &chain->functions) {
			accounts[*function].is_blocked |= has_weak_callee;
			has_weak_callee |= is_weak(&accounts[*function], rule, least);
		}
	}
	for (struct account *account = accounts; account < accounts + chains->functions.count;
	     account++) {
		bool is_blocked = TAKE_OR(account->is_blocked, false);

		if (!is_weak(account, rule, least))
			continue;
		if (!smallest || account->total < smallest->total)
			smallest = account;
		account->is_candidate = is_blocked;
		has_dropped |= !is_blocked;
	}
	/* Functions that call each other all wait for another. */
	if (smallest && !has_dropped)
		smallest->is_candidate = false;
	return smallest;
}

/* Returns how many candidates are left. */
static size_t settle(const struct chains *chains, struct account *accounts, const struct rule *rule,
		     double least)
{
	size_t count = 0;

	for (size_t i = 0; i < chains->functions.count; i++)
		accounts[i].is_candidate = accounts[i].total >= least;
	do
		charge(chains, accounts);
	while (drop_weak(chains, accounts, rule, least));
	for (size_t i = 0; i < chains->functions.count; i++)
		count += accounts[i].is_candidate;
	return count;
}

/* NULL if none is left. */
static const struct profile_location *take_largest(const struct chains *chains,
						   struct account *accounts)
{
	size_t best = SIZE_MAX;

	for (size_t i = 0; i < chains->functions.count; i++)
		if (accounts[i].is_candidate &&
		    (best == SIZE_MAX || accounts[i].charged > accounts[best].charged))
			best = i;
	if (best == SIZE_MAX)
		return nullptr;
	accounts[best].is_candidate = false;
	return chains->functions.items[best].location;
}

static bool has_region(const struct choice *choice, const char *text)
{
	ARRAY_EACH(known, &choice->regions)
		if (text && strcmp(*known, text) == 0)
			return true;
	return false;
}

static int add_region(struct choice *choice, const struct profile_location *function,
		      bool names_programs)
{
	AUTO_FREE char *text = role_region(function, names_programs);

	if (has_region(choice, text))
		return 0;
	if (!text || ARRAY_ADD(&choice->regions, text))
		return -ENOMEM;
	text = nullptr;
	return 0;
}

struct chooser {
	uint64_t elapsed_ns;
	bool names_programs;
	struct chains of[SURVEY_EVENT_COUNT];
	struct choice drafts[SURVEY_EVENT_COUNT]; /* what each event would choose by itself */
};

/* An event loop's row would lead the table with its idle time, so it must earn its place. */
static bool is_event_loop(struct chooser *chooser, const struct profile_location *function)
{
	const struct chain_function *waiting =
		chains_function(&chooser->of[SURVEY_WAITS], function);

	return waiting && waiting->idle > LOOP_IDLE_SHARE * (double)chooser->elapsed_ns;
}

/* `all` is the event's sum. NULL without memory. */
static struct account *open_accounts(struct chooser *chooser, enum survey_event event, double all,
				     bool heeds_drafts)
{
	const struct chains *chains = &chooser->of[event];
	struct account *accounts = calloc(chains->functions.count + 1, sizeof(*accounts));

	for (size_t i = 0; accounts && i < chains->functions.count; i++) {
		const struct chain_function *each = &chains->functions.items[i];
		AUTO_FREE char *text = role_region(each->location, chooser->names_programs);

		accounts[i].total = each->total;
		accounts[i].least_kept =
			fmax(each->total * (each->is_own ? LEAST_KEPT : LEAST_KEPT_BY_OTHERS),
			     event != SURVEY_WAITS && is_event_loop(chooser, each->location)
				     ? LOOP_LEAST_SHARE * all
				     : 0);
		for (enum survey_event other = 0; heeds_drafts && other < SURVEY_EVENT_COUNT;
		     other++)
			accounts[i].is_taken |=
				other != event && has_region(&chooser->drafts[other], text);
	}
	return accounts;
}

static int choose_for(struct chooser *chooser, enum survey_event event, struct choice *choice)
{
	const struct chains *chains = &chooser->of[event];
	AUTO_FREE struct account *accounts = nullptr;
	const struct rule *rule = &RULES[event];
	const struct profile_location *function;
	double all = 0, least;
	int status = 0;

	ARRAY_EACH(chain, &chains->all)
		all += chain->value;
	accounts = open_accounts(chooser, event, all, choice != &chooser->drafts[event]);
	if (!accounts)
		return -ENOMEM;
	least = 1 + fmax(rule->least_share * all,
			 rule->least_per_second * (double)chooser->elapsed_ns / NS_PER_S);
	/* Equal functions would all fall at once. Then the largest of the last round stay. */
	while (settle(chains, accounts, rule, least) > rule->most &&
	       settle(chains, accounts, rule, least * RAISE) >= rule->most)
		least *= RAISE;
	settle(chains, accounts, rule, least);
	for (size_t i = 0; !status && i < rule->most && (function = take_largest(chains, accounts));
	     i++)
		status = add_region(choice, function, chooser->names_programs);
	return status;
}

int choice_make(const struct survey *survey, bool names_programs, struct choice *choice)
{
	struct chooser chooser = {survey->elapsed_ns, .names_programs = names_programs};
	int status = 0;

	for (enum survey_event event = 0; !status && event < SURVEY_EVENT_COUNT; event++)
		status = chains_find(&survey->of[event], event == SURVEY_WAITS, survey->elapsed_ns,
				     &chooser.of[event]);
	for (enum survey_event event = 0; !status && event < SURVEY_EVENT_COUNT; event++)
		status = choose_for(&chooser, event, &chooser.drafts[event]);
	for (enum survey_event event = 0; !status && event < SURVEY_EVENT_COUNT; event++)
		status = choose_for(&chooser, event, choice);
	for (enum survey_event event = 0; event < SURVEY_EVENT_COUNT; event++) {
		chains_free(&chooser.of[event]);
		choice_free(&chooser.drafts[event]);
	}
	return status;
}

void choice_free(struct choice *choice)
{
	ARRAY_EACH(text, &choice->regions)
		free(*text);
	ARRAY_FREE(&choice->regions);
}
