/* The names in a CPU's manual, such as MEM_LOAD_RETIRED:L1_MISS, from libpfm4. */
#include "events/spelling.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

static bool counts_whole_chip(int index)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	pfm_pmu_info_t pmu = {.size = sizeof(pmu)};

	return pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS &&
	       pfm_get_pmu_info(event.pmu, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_UNCORE;
}

static void add_counter(const struct pmu_host *host, const struct perf_event_attr *attr,
			struct event *event)
{
	struct encoding encoding = {true, attr->type, {attr->config, attr->config1, attr->config2}};
	struct counter *counter = &event->terms[0].counter;

	if (attr->type < PERF_TYPE_RAW) {
		event_add_generic(host, attr->type, attr->config, event);
	} else {
		/* The code is one model's, so of several types of core only that one counts it. */
		event_add_term(event, true);
		for (unsigned core = 0; core < host->core_count; core++)
			if (host->core_count == 1 || host->cores[core].type == attr->type)
				counter->on[core] = encoding;
	}
	if (counter->core)
		counter->mode = (attr->exclude_user ? 0 : MODE_USER) |
				(attr->exclude_kernel ? 0 : MODE_KERNEL);
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	struct perf_event_attr attr = {.size = sizeof(attr)};
	pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};

	if (pfm_initialize() != PFM_SUCCESS)
		return -ENOENT;

	int code = pfm_get_os_event_encoding(request->name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

	if (code == PFM_ERR_NOTFOUND)
		return -ENOENT;
	if (code != PFM_SUCCESS)
		return error_set(request->error, -EINVAL,
				 "event '%s': %s\n  the modifiers are :u, :k and :uk\n"
				 "  to see its masks: regionstat list events '%.*s*'",
				 request->name, pfm_strerror(code),
				 (int)strcspn(request->name, ":."), request->name);
	if (counts_whole_chip(argument.idx))
		event_refuse(event, SHARED_PMU);
	else
		add_counter(request->host, &attr, event);
	return 0;
}

/* An event is listed once for each of its masks, or alone if it has none. */
static int list_event(int index, name_visitor *visit, void *context)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	char name[EVENT_NAME_LIMIT];
	bool has_masks = false;
	int code = 0;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return 0;
	for (int i = 0; !code && i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = {.size = sizeof(mask)};

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		snprintf(name, sizeof(name), "%s:%s", event.name, mask.name);
		code = visit(context, name, mask.desc);
	}
	return has_masks ? code : visit(context, event.name, event.desc);
}

static bool is_core_here(pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){.size = sizeof(*pmu)};
	return pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

/* Any Intel CPU has the handful of architectural events. */
bool libpfm_knows_cpu(void)
{
	pfm_pmu_info_t pmu;

	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (id != PFM_PMU_INTEL_X86_ARCH && is_core_here(id, &pmu))
			return true;
	return false;
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	int code = 0;

	(void)host;
	if (pfm_initialize() != PFM_SUCCESS)
		return 0;
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu;

		if (!is_core_here(id, &pmu))
			continue;
		for (int i = pmu.first_event; !code && i >= 0; i = pfm_get_event_next(i))
			code = list_event(i, visit, context);
	}
	return code;
}

const struct spelling spelling_libpfm = {"libpfm4", resolve, list};
