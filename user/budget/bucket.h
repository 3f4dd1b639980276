/* A token bucket, whose tokens are ns of CPU time. */
#pragma once

#include <math.h>

/*
 * The balance after `elapsed_ns`, in which `cost_ns` was spent. Each ns earns `rate`, and at most
 * the earnings of `savings_ns` can be saved up. A negative balance is a debt.
 */
static inline double bucket_balance(double balance_ns, double rate, double savings_ns,
				    double elapsed_ns, double cost_ns)
{
	return fmin(balance_ns + rate * elapsed_ns - cost_ns, rate * savings_ns);
}
