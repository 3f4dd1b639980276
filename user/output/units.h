/* Numbers as a person reads them: 1.85us, 196MiB, 0.026, 310ms±11%, ~12.3M, <40ns, >=40, ?. */
#pragma once

#include "model/ratios.h"

#define PLUS_MINUS "\u00b1"

/* Returned by value, so that a call can be an argument of printf. */
struct short_text {
	char text[48];
};

struct short_text units_amount(struct figure figure, enum unit unit);
struct short_text units_exact(struct figure figure); /* every digit, unless it is an estimate */
struct short_text units_real(struct figure figure);
struct short_text units_percent(struct figure share);
struct short_text units_ratio(struct figure figure, enum ratio_kind kind);
struct short_text units_growth(double bytes); /* with its sign */
struct short_text units_ns(uint64_t ns);

/* In the local time zone. */
struct short_text units_date(uint64_t unix_ns);
struct short_text units_time_of_day(uint64_t unix_ns);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
