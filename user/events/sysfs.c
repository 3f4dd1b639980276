/* The PMUs and events that sysfs describes: pmu/event/, pmu/field=1,flag/, and a core's `event`. */
#include "events/spelling.h"

#include "base/cleanup.h"
#include "base/near.h"

#include <ctype.h>
#include <fnmatch.h>

/* The terms of one event on one PMU, as they are being applied. */
struct builder {
	const struct spelling_request *request;
	const char *pmu;
	struct event *event;
	struct encoding encoding;
};

/* Looking a name up in a listing ignores case, and keeps it from being taken as a path. */
static const char *find_name(const char *names, const char *wanted)
{
	NAMES_EACH(name, names)
		if (!strcasecmp(name, wanted))
			return name;
	return nullptr;
}

static int malformed(const struct builder *builder, const char *term, const char *problem)
{
	return error_set(builder->request->error, -EINVAL, "event '%s': '%s' %s",
			 builder->request->name, term, problem);
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static int deposit(struct builder *builder, const char *field, const char *format, uint64_t value)
{
	char *at = (char *)format + strcspn(format, ":"); /* not const, for strtoul */
	unsigned word = *at && at > format && isdigit(at[-1]) ? at[-1] - '0' : 0;

	if (!*at || word >= LENGTH(builder->encoding.config))
		return malformed(builder, field, "is a field that cannot be set for counting");

	uint64_t *config = &builder->encoding.config[word];

	while (*at == ':' || *at == ',') {
		unsigned long bit = strtoul(at + 1, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : bit;

		for (; bit <= last && bit < 64; bit++, value >>= 1)
			*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	}
	return value ? malformed(builder, field, "has too few bits for that value") : 0;
}

/* -ENOENT if the PMU has no such field. */
static int apply_field(struct builder *builder, const char *name, const char *number)
{
	const struct pmu_host *host = builder->request->host;
	AUTO_FREE char *fields = pmu_list(host, PMU_DEVICES "/%s/format", builder->pmu);
	char format[PMU_TEXT_LIMIT], *end = nullptr;
	const char *field = find_name(fields, name);

	if (field)
		pmu_read(host, format, PMU_DEVICES "/%s/format/%s", builder->pmu, field);
	else if (!fnmatch("config?([12])", name, FNM_EXTMATCH | FNM_CASEFOLD))
		snprintf(format, sizeof(format), "%s:0-63", name);
	else
		return -ENOENT;

	errno = 0;

	uint64_t value = strtoull(number, &end, strncasecmp(number, "0x", 2) ? 10 : 16);

	if (!isdigit(*number) || *end || errno)
		return malformed(builder, name, "needs a number, such as 12 or 0xc");
	return deposit(builder, name, format, value);
}

static int apply_terms(struct builder *builder, char *terms, bool from_user);

/* -ENOENT if the PMU has no such event. */
static int apply_named_event(struct builder *builder, const char *wanted)
{
	const struct pmu_host *host = builder->request->host;
	AUTO_FREE char *events = pmu_list(host, PMU_DEVICES "/%s/events", builder->pmu);
	const char *name = strchr(wanted, '.') ? nullptr : find_name(events, wanted);
	char text[PMU_TEXT_LIMIT];

	if (!name)
		return -ENOENT;
	if (!pmu_read(host, text, PMU_DEVICES "/%s/events/%s.scale", builder->pmu, name))
		snprintf(builder->event->counted, sizeof(builder->event->counted),
			 "the raw count; perf multiplies it by %.40s", text);
	pmu_read(host, text, PMU_DEVICES "/%s/events/%s", builder->pmu, name);
	return apply_terms(builder, text, false);
}

/*
 * Any other name of a core's event, as in cpu_core/L1-dcache-load-misses/, on this type of core
 * alone. -ENOENT if it is none, or this is no core's PMU.
 */
static int apply_other_name(struct builder *builder, const char *name)
{
	struct spelling_request of_name = *builder->request;
	const struct pmu_host *host = of_name.host;
	struct event *event = builder->event, named = {};
	unsigned core = 0;
	int code;

	while (core < host->core_count && strcmp(builder->pmu, host->cores[core].name) != 0)
		core++;
	of_name.name = name;
	code = core < host->core_count ? of_name.resolve_part(&of_name, &named) : -ENOENT;
	if (code)
		return code;
	if (!event_available(&named)) {
		event_refuse(event, "%s", named.reason);
		return 0;
	}
	if (!named.terms[0].counter.core)
		return -ENOENT;
	for (unsigned i = 0; i < named.term_count; i++)
		counter_keep_cores(&named.terms[i].counter, 1U << core);
	event->term_count = named.term_count;
	memcpy(event->terms, named.terms, sizeof(named.terms));
	memcpy(event->counted, named.counted, sizeof(named.counted));
	builder->encoding = named.terms[0].counter.on[core];
	return 0;
}

static struct near_names nearest(const char *names, const char *wanted)
{
	struct near_names near = {.wanted = wanted};

	NAMES_EACH(name, names)
		near_offer(&near, name);
	return near;
}

static int refuse_missing(struct event *event, const char *owner, const char *kind,
			  struct near_names near)
{
	event_refuse(event, "%s has no %s called '%s'%s%s", owner, kind, near.wanted,
		     near.count ? "; the nearest is " : "", near.count ? near.best[0].text : "");
	return 0;
}

/* A field is the same on all PMUs of a kind, so an unknown one is a mistake. An event is not. */
static int unknown_term(struct builder *builder, const char *name, bool is_field)
{
	AUTO_FREE char *known = pmu_list(builder->request->host, PMU_DEVICES "/%s/%s", builder->pmu,
					 is_field ? "format" : "events");
	struct near_names near = nearest(known, name);
	char advice[700];

	if (!is_field)
		return refuse_missing(builder->event, builder->pmu, "event", near);
	return error_set(builder->request->error, -EINVAL, "event '%s': %s has no field '%s'%s",
			 builder->request->name, builder->pmu, name,
			 near_advice(&near, advice, sizeof(advice)));
}

static int apply_terms(struct builder *builder, char *terms, bool from_user)
{
	int code = 0;

	for (char *value; !code && (value = strsep(&terms, ","));) {
		const char *name = strsep(&value, "=");

		name += strspn(name, " ");
		if (!*name)
			return malformed(builder, "/", "must be followed by an event or by fields");
		if (value && *value && !strcasecmp(name, "name")) {
			snprintf(builder->event->name, sizeof(builder->event->name), "%s", value);
			continue;
		}
		code = apply_field(builder, name, value ?: "1");
		if (code == -ENOENT && !value && from_user)
			code = apply_named_event(builder, name);
		if (code == -ENOENT && !value && event_raw_code(name, &builder->encoding.config[0]))
			code = 0;
		if (code == -ENOENT && !value && from_user && strchr(builder->request->name, '/'))
			code = apply_other_name(builder, name);
		if (code == -ENOENT)
			code = unknown_term(builder, name, value);
	}
	return code;
}

/* Applies the terms on one PMU, and gives the counter that encoding. */
static int encode(const struct spelling_request *request, const char *pmu, const char *terms,
		  struct event *event, struct encoding *encoding)
{
	struct builder builder = {request, pmu, event, {.present = true}};
	char text[PMU_TEXT_LIMIT];

	pmu_read(request->host, text, PMU_DEVICES "/%s/type", pmu);
	builder.encoding.type = strtoul(text, nullptr, 10);
	snprintf(text, sizeof(text), "%s", terms);

	int code = apply_terms(&builder, text, true);

	*encoding = builder.encoding;
	return code;
}

static int resolve_on_pmu(const struct spelling_request *request, const char *wanted,
			  const char *terms, struct event *event)
{
	const struct pmu_host *host = request->host;
	AUTO_FREE char *devices = pmu_list(host, PMU_DEVICES);
	const char *pmu = find_name(devices, wanted);
	char text[PMU_TEXT_LIMIT];

	if (!pmu)
		return refuse_missing(event, "this host", "PMU", nearest(devices, wanted));
	for (unsigned core = 0; core < host->core_count; core++)
		if (!strcmp(pmu, host->cores[core].name))
			return encode(request, pmu, terms, event,
				      &event_add_term(event, true)->on[core]);
	if (!pmu_read(host, text, PMU_DEVICES "/%s/cpumask", pmu))
		event_refuse(event, SHARED_PMU);
	return encode(request, pmu, terms, event, event_add_term(event, false)->on);
}

/* A name alone is looked for on every type of core. */
static int resolve_on_cores(const struct spelling_request *request, struct event *event)
{
	const struct pmu_host *host = request->host;
	int code = -ENOENT;

	for (unsigned core = 0; core < host->core_count && (!code || code == -ENOENT); core++) {
		const char *pmu = host->cores[core].name;
		AUTO_FREE char *events = pmu_list(host, PMU_DEVICES "/%s/events", pmu);

		if (!find_name(events, request->name))
			continue;
		if (!event->term_count)
			event_add_term(event, true);
		code = encode(request, pmu, request->name, event,
			      &event->terms[0].counter.on[core]);
	}
	return code;
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	char copy[EVENT_NAME_LIMIT], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", request->name);

	const char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");

	if (!terms)
		return resolve_on_cores(request, event);
	if (!*pmu || !rest || *rest)
		return error_set(request->error, -EINVAL,
				 "event '%s' is not of the form PMU/TERMS/\n"
				 "  for example: msr/aperf/ or cpu/event=0xc0,umask=0/k",
				 request->name);
	return resolve_on_pmu(request, pmu, terms, event);
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	AUTO_FREE char *devices = pmu_list(host, PMU_DEVICES);
	char name[EVENT_NAME_LIMIT], text[PMU_TEXT_LIMIT];
	int code = 0;

	NAMES_EACH(pmu, devices) {
		AUTO_FREE char *events = pmu_list(host, PMU_DEVICES "/%s/events", pmu);

		NAMES_EACH(event, events) {
			/* NAME.scale and NAME.unit describe an event; "?" is a value to fill in. */
			if (code || strchr(event, '.') ||
			    pmu_read(host, text, PMU_DEVICES "/%s/events/%s", pmu, event) ||
			    strchr(text, '?'))
				continue;
			snprintf(name, sizeof(name), "%s/%s/", pmu, event);
			code = visit(context, name, text);
		}
	}
	return code;
}

const struct spelling spelling_sysfs = {"sysfs", resolve, list};
