#include "budget/batching.h"

#include "base/clock.h"
#include "budget/bucket.h"

#include <math.h>

static constexpr double SHARE = 0.2;	  /* of the budget */
static constexpr double BURST_NS = 2.5e9; /* a burst may cost this much time's share */
static constexpr double MEMORY_EVENTS = 100;
static constexpr uint64_t BATCH_NS = 25 * NS_PER_MS;

/* Batches are cheap, so they go on for as long as dealing with each event would not be. */
void batching_step(struct batching *batching, uint64_t now_ns, double events, double cost_ns,
		   double rate)
{
	double limit_ns = rate * SHARE * BURST_NS;
	double elapsed_ns = (double)(now_ns - batching->last_ns);

	if (batching->is_on) {
		cost_ns = events * batching->prompt_ns / fmax(batching->prompt_events, 1);
	} else {
		double kept = exp(-events / MEMORY_EVENTS);

		batching->prompt_ns = batching->prompt_ns * kept + cost_ns;
		batching->prompt_events = batching->prompt_events * kept + events;
	}
	batching->debt_ns =
		fmin(-bucket_balance(-batching->debt_ns, rate * SHARE, 0, elapsed_ns, cost_ns),
		     limit_ns);
	batching->is_on = batching->debt_ns >= (batching->is_on ? limit_ns / 2 : limit_ns);
	batching->last_ns = now_ns;
	batching->wake_ns = now_ns + BATCH_NS;
}
