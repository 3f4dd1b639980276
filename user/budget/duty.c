#include "budget/duty.h"

#include "budget/bucket.h"

#include <math.h>
#include <stdlib.h>

static constexpr uint64_t WATCH_NS = 50 * NS_PER_MS;
static constexpr uint64_t CALM_NS = 250 * NS_PER_MS; /* since each wakeup costs as well */
static constexpr double SAVINGS_NS = 5e8;	     /* the balance holds this much time's budget */
static constexpr double WEIGHT_LIMIT = 250;
static constexpr double REPAYING_STEPS = 4;

void duty_start(struct duty *duty, uint64_t now_ns, double rate, bool is_expensive)
{
	*duty = (struct duty){.is_attached = true,
			      .weight = 1,
			      .wake_ns = now_ns + WATCH_NS,
			      .last_ns = now_ns,
			      .calm_ns = is_expensive ? WATCH_NS : CALM_NS,
			      .seed = (unsigned)now_ns,
			      .balance_ns = rate * SAVINGS_NS};
}

/* A slice that falls between two bursts costs nothing, so the debt counts as well as the cost. */
static uint64_t next_weight(const struct duty *duty, double cost, double rate)
{
	double owed_slices = -duty->balance_ns / (rate * DUTY_SLICE_NS) - (double)duty->rest;

	if (!(owed_slices > 0))
		return 1;
	return (uint64_t)fmin(ceil(fmax(cost / rate, 1 + owed_slices / REPAYING_STEPS)),
			      WEIGHT_LIMIT);
}

void duty_step(struct duty *duty, uint64_t now_ns, double spent_ns, double rate)
{
	double elapsed_ns = fmax((double)(now_ns - duty->last_ns), 1);
	double cost_ns = spent_ns - duty->spent_ns;
	uint64_t last_weight = duty->weight, before, off;

	duty->balance_ns = bucket_balance(duty->balance_ns, rate, SAVINGS_NS, elapsed_ns, cost_ns);
	duty->balance_ns =
		fmax(duty->balance_ns, -rate * DUTY_SLICE_NS * WEIGHT_LIMIT * REPAYING_STEPS);
	duty->last_ns = now_ns;
	duty->spent_ns = spent_ns;
	if (!duty->is_attached) {
		duty->is_attached = true;
		duty->wake_ns = now_ns + DUTY_SLICE_NS;
		return;
	}
	/* The next slice has a random place among those that it stands for, or bursts would bias
	 * it. */
	duty->weight = next_weight(duty, cost_ns / elapsed_ns, rate);
	before = rand_r(&duty->seed) % duty->weight;
	off = duty->rest + before;
	duty->rest = duty->weight - 1 - before;
	duty->slice += duty->weight > 1 || last_weight > 1;
	duty->is_attached = !off;
	duty->wake_ns = now_ns + (off				    ? off * DUTY_SLICE_NS
				  : duty->weight > 1		    ? DUTY_SLICE_NS
				  : cost_ns < rate * elapsed_ns / 4 ? duty->calm_ns
								    : WATCH_NS);
}
