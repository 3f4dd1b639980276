#include "costs/trampoline.h"

#include "kernel/tables.h"

#include <math.h>

enum {
	CALLS = 64
};

struct calls {
	sample_function *caller, *callee;
};

static void call_many(void *context)
{
	const struct calls *calls = context;

	for (int call = 0; call < CALLS; call++)
		calls->callee(nullptr, nullptr);
}

static void *call_in_region(void *context)
{
	((const struct calls *)context)->caller(context, call_many);
	return nullptr;
}

static int add_row(void *context, const void *row_key, const void *value)
{
	const struct row_key *key = row_key;
	const struct row *row = value;
	struct call_sums *sums = context;
	uint64_t *slots = key->caller == NO_CALLER ? sums->caller : sums->inside;

	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		slots[slot] += row->slots[slot].self;
	return VISIT_DELETE;
}

static int measure(struct kernel *kernel, struct calls calls, struct call_sums *sums)
{
	return run_as_target(kernel, call_in_region, &calls)
		       ?: table_scan(kernel, TABLE_ROWS, add_row, sums);
}

/* Had the counter counted all the time. NAN if it never did. */
static double scaled(const uint64_t *slots, unsigned value, unsigned running)
{
	double running_ns = (double)slots[running], missed_ns = (double)slots[running + 1];

	if (!slots[running + 1])
		return (double)slots[value];
	return slots[running] ? (double)slots[value] * (1 + missed_ns / running_ns) : NAN;
}

static void derive_part(const struct slot_layout *layout, enum source passes,
			const uint64_t *hooked, const uint64_t *plain, double *rates)
{
	uint64_t count = hooked[layout->of_source[passes]];

	for (unsigned i = 0, running = 0; count && i < layout->counter_count; i++) {
		unsigned value = layout->counters[i].value;

		if (layout->counters[i].running != SLOT_NONE)
			running = layout->counters[i].running;
		/* fmax takes a NAN for absent. */
		rates[value] =
			fmax(scaled(hooked, value, running) - scaled(plain, value, running), 0) /
			(double)count;
	}
}

void trampoline_derive(const struct slot_layout *layout, const struct call_sums *hooked,
		       const struct call_sums *plain, struct probe_rates *rates)
{
	derive_part(layout, SOURCE_TRAMPOLINE_ENTRIES, hooked->inside, plain->inside,
		    rates->per_trampoline_entry);
	derive_part(layout, SOURCE_TRAMPOLINE_EXITS, hooked->caller, plain->caller,
		    rates->per_trampoline_exit);
}

int trampoline_calibrate(struct kernel *kernel, sample_function *hooked, sample_function *plain,
			 struct probe_rates *rates)
{
	const struct slot_layout *layout = kernel_layout(kernel);
	struct call_sums with = {}, without = {};
	int status;

	if (layout->of_source[SOURCE_TRAMPOLINE_ENTRIES] == SLOT_NONE)
		return 0;
	status = measure(kernel, (struct calls){plain, hooked}, &with)
			 ?: measure(kernel, (struct calls){plain, plain}, &without);
	if (!status)
		trampoline_derive(layout, &with, &without, rates);
	return status;
}
