#include "budget/duty.h"

#include "base/clock.h"
#include "budget/bucket.h"

#include <math.h>

static constexpr uint64_t SLICE_NS = 20 * NS_PER_MS;
static constexpr uint64_t WATCH_NS = 50 * NS_PER_MS;
static constexpr uint64_t CALM_NS = 250 * NS_PER_MS; /* since each wakeup costs as well */
static constexpr double SAVINGS_NS = 5e8;	     /* the balance holds this much time's budget */
static constexpr double WEIGHT_LIMIT = 250;

void duty_start(struct duty *duty, uint64_t now_ns, double rate)
{
	*duty = (struct duty){.is_attached = true,
			      .weight = 1,
			      .wake_ns = now_ns + WATCH_NS,
			      .last_ns = now_ns,
			      .balance_ns = rate * SAVINGS_NS};
}

void duty_step(struct duty *duty, uint64_t now_ns, double spent_ns, double rate)
{
	double elapsed_ns = fmax((double)(now_ns - duty->last_ns), 1);
	double cost_ns = spent_ns - duty->spent_ns;

	duty->balance_ns = bucket_balance(duty->balance_ns, rate, SAVINGS_NS, elapsed_ns, cost_ns);
	duty->last_ns = now_ns;
	duty->spent_ns = spent_ns;
	if (!duty->is_attached) {
		duty->is_attached = true;
		duty->wake_ns = now_ns + SLICE_NS;
		return;
	}
	/* The next slice stands for the off period before it too, which this slice's rate has set.
	 */
	duty->weight =
		duty->balance_ns < 0
			? (uint64_t)fmin(fmax(ceil(cost_ns / elapsed_ns / rate), 1), WEIGHT_LIMIT)
			: 1;
	duty->is_attached = duty->weight == 1;
	duty->wake_ns = now_ns + (!duty->is_attached		    ? (duty->weight - 1) * SLICE_NS
				  : cost_ns < rate * elapsed_ns / 4 ? CALM_NS
								    : WATCH_NS);
}
