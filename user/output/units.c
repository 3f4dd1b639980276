#include "output/units.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>

static const struct scale {
	double whole_below; /* values under this keep the first suffix */
	double step;
	const char *suffixes[8];
} scales[] = {
	[UNIT_COUNT] = {1e6, 1000, {"", "k", "M", "G", "T", "P", "E"}},
	[UNIT_NS] = {0, 1000, {"ns", "us", "ms", "s"}},
	[UNIT_BYTES] = {0, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}},
};

/* Three significant digits; two below 0.1, however small, so that a rare event is never 0. */
static int decimals_for(double value)
{
	if (value == 0 || value >= 99.95)
		return 0;
	if (value >= 9.995)
		return 1;
	return value >= 0.0995 ? 2 : 1 - (int)floor(log10(value * 1.005));
}

static struct short_text word(struct figure figure, int decimals, const char *suffix)
{
	struct short_text worded = {"?"};

	if (isfinite(figure.value))
		snprintf(worded.text, sizeof(worded.text),
			 decimals > 6 ? "%s%s%.*e%s" : "%s%s%.*f%s", figure.at_least ? ">=" : "",
			 figure.estimated && !figure.at_least ? "~" : "",
			 decimals > 6 ? 1 : decimals, figure.value, suffix);
	return worded;
}

struct short_text units_real(struct figure figure)
{
	return word(figure, isfinite(figure.value) ? decimals_for(figure.value) : 0, "");
}

struct short_text units_amount(struct figure figure, enum unit unit)
{
	const struct scale *scale = &scales[unit];
	const char *const *suffix = scale->suffixes;
	bool whole = figure.value == floor(figure.value);

	if (!isfinite(figure.value) || (figure.value == 0))
		return word(figure, 0, "");
	if (figure.value >= (figure.estimated ? scale->whole_below / 100 : scale->whole_below)) {
		for (; figure.value >= 999.5 && suffix[1]; suffix++) {
			figure.value /= scale->step;
			whole = false;
		}
	}
	return word(figure, whole ? 0 : decimals_for(figure.value), *suffix);
}

struct short_text units_exact(struct figure figure)
{
	return figure.estimated ? units_amount(figure, UNIT_COUNT) : word(figure, 0, "");
}

struct short_text units_percent(struct figure share)
{
	share.value *= 100;
	if (share.value > 99.9 && share.value < 100) /* nearly all is not all */
		share.value = 99.9;
	if (share.value > 0 && share.value < 0.01)
		return (struct short_text){"<0.01%"};
	return word(share,
		    share.value == 0 || share.value >= 100 ? 0
		    : share.value < 1			   ? 2
							   : 1,
		    "%");
}

struct short_text units_ratio(struct figure figure, enum ratio_kind kind)
{
	return kind == RATIO_HITS || kind == RATIO_MISSES ? units_percent(figure)
							  : units_real(figure);
}

struct short_text units_ns(uint64_t ns)
{
	return units_amount((struct figure){.value = (double)ns}, UNIT_NS);
}

struct short_text units_date(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct short_text worded = {"?"};
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(worded.text, sizeof(worded.text), "%F %T %Z", &local);
	return worded;
}

struct short_text units_time_of_day(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct short_text worded = {"?"};
	struct tm local;

	if (localtime_r(&seconds, &local))
		snprintf(worded.text, sizeof(worded.text), "%02d:%02d:%02d.%06u", local.tm_hour,
			 local.tm_min, local.tm_sec, (unsigned)(unix_ns % NS_PER_S / NS_PER_US));
	return worded;
}
