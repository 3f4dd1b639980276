#include "output/units.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>

static constexpr double LEAST_ERROR = 0.02;
static constexpr double WIDE_ERROR = 0.095;
static constexpr double WIDEST_ERROR = 10;
static constexpr struct short_text UNKNOWN = {"?"};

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

/* What is printed of a figure. */
struct shown {
	const char *mark;
	double value;
	double error; /* as a share; 0 if it is left out */
};

static struct shown show(struct figure figure)
{
	double error = figure_error(figure);

	if (figure.at_least)
		return (struct shown){">=", fmax(figure.value - error, 0), 0};
	/* An estimate with a wide error still says more than its upper limit does. */
	if (error > 0 && error >= (figure.estimated ? WIDEST_ERROR : 1) * figure.value)
		return (struct shown){"<", figure.value + error, 0};
	if (error > 0 && error >= LEAST_ERROR * figure.value)
		return (struct shown){"", figure.value, error / figure.value};
	return (struct shown){figure.estimated ? "~" : "", figure.value, 0};
}

static struct short_text word(struct shown shown, int decimals, const char *suffix)
{
	struct short_text worded;
	char error[16] = "";

	/* A third digit would be far inside the error. */
	if (decimals && shown.error >= WIDE_ERROR && shown.value >= 0.995)
		decimals--;
	if (shown.error >= 1 && shown.value >= 0.1) {
		snprintf(worded.text, sizeof(worded.text), "%.*f%s" PLUS_MINUS "%.*f%s", decimals,
			 shown.value, suffix, decimals, shown.error * shown.value, suffix);
		return worded;
	}
	if (shown.error)
		snprintf(error, sizeof(error), PLUS_MINUS "%.0f%%", 100 * shown.error);
	snprintf(worded.text, sizeof(worded.text), decimals > 6 ? "%s%.*e%s%s" : "%s%.*f%s%s",
		 shown.mark, decimals > 6 ? 1 : decimals, shown.value, suffix, error);
	return worded;
}

struct short_text units_real(struct figure figure)
{
	struct shown shown = show(figure);

	return isfinite(figure.value) ? word(shown, decimals_for(shown.value), "") : UNKNOWN;
}

struct short_text units_amount(struct figure figure, enum unit unit)
{
	const struct scale *scale = &scales[unit];
	const char *const *suffix = scale->suffixes;
	struct shown shown = show(figure);
	bool is_rough = figure.estimated || figure_error(figure) > 0;
	bool whole = figure.value == floor(figure.value);

	/* A bound that is within its error of 0 says nothing. */
	if (!isfinite(figure.value) || (shown.value == 0 && figure_error(figure) > 0))
		return UNKNOWN;
	if (shown.value == 0)
		return word(shown, 0, "");
	if (whole)
		shown.value = figure.at_least ? floor(shown.value) : ceil(shown.value);
	if (shown.value >= (is_rough ? scale->whole_below / 100 : scale->whole_below)) {
		for (; shown.value >= 999.5 && suffix[1]; suffix++) {
			shown.value /= scale->step;
			whole = false;
		}
	}
	return word(shown, whole ? 0 : decimals_for(shown.value), *suffix);
}

struct short_text units_exact(struct figure figure)
{
	return figure.estimated || figure_error(figure) > 0 || !isfinite(figure.value)
		       ? units_amount(figure, UNIT_COUNT)
		       : word(show(figure), 0, "");
}

struct short_text units_percent(struct figure share)
{
	struct shown shown = show(figure_scale(share, 100));
	double points = shown.error * shown.value;
	struct short_text worded;
	int decimals;

	if (!isfinite(share.value))
		return UNKNOWN;
	if (shown.value > 99.9 && shown.value < 100) /* nearly all is not all */
		shown.value = 99.9;
	if (shown.value > 0 && shown.value < 0.01 && !share.at_least)
		return (struct short_text){"<0.01%"};
	if (!points)
		return word(shown,
			    shown.value == 0 || shown.value >= 100 ? 0
			    : shown.value < 1			   ? 2
								   : 1,
			    "%");
	/* A percentage of a percentage would be misread, so this error is in points. */
	decimals = points >= 1.95 ? 0 : points >= 0.195 ? 1 : 2;
	snprintf(worded.text, sizeof(worded.text), "%.*f" PLUS_MINUS "%.*f%%", decimals,
		 shown.value, decimals, fmax(points, 0.01));
	return worded;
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

struct short_text units_growth(double bytes)
{
	struct short_text worded;

	snprintf(worded.text, sizeof(worded.text), "%s%.40s",
		 bytes > 0   ? "+"
		 : bytes < 0 ? "-"
			     : "",
		 units_amount((struct figure){.value = fabs(bytes)}, UNIT_BYTES).text);
	return worded;
}
