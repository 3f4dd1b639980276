#include "tests/unit/fake_pmu.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* Whether the file DIRECTORY/TYPE:CONFIG exists. */
static bool is_listed(const struct pmu_host *host, const char *directory,
		      const struct encoding *encoding)
{
	char text[PMU_TEXT_LIMIT];

	return encoding->present && !pmu_read(host, text, "%s/%u:%" PRIx64, directory,
					      encoding->type, encoding->config[0]);
}

static unsigned number_in(const struct pmu_host *host, const char *path, unsigned otherwise)
{
	char text[PMU_TEXT_LIMIT];

	return pmu_read(host, text, "%s", path) ? otherwise : strtoul(text, nullptr, 10);
}

static int try_group(const struct pmu_host *host, const struct counter *group, unsigned count)
{
	for (const struct counter *counter = group; counter < group + count; counter++)
		for (unsigned core = 0; core < host->core_count; core++)
			if (is_listed(host, "lacks", &counter->on[core]) ||
			    (counter->precise && is_listed(host, "imprecise", &counter->on[core])))
				return -ENOENT;
	return group->core && count > number_in(host, "counters", 4) ? -EINVAL : 0;
}

static int count_workload(const struct pmu_host *host, const struct counter *counter, unsigned size,
			  struct workload_reading *reading)
{
	unsigned core = number_in(host, "core", 0);
	const struct encoding *encoding = &counter->on[core];
	bool is_silent = is_listed(host, "filtered", encoding) || !(counter->mode & MODE_USER) ||
			 (size == 1 && is_listed(host, "rare", encoding));

	if (!encoding->present)
		return -ENODEV;
	if (is_listed(host, "busy", encoding))
		return -EAGAIN;
	*reading = (struct workload_reading){core, is_silent ? 0 : FAKE_PMU_COUNT};
	return 0;
}

int fake_pmu_setup(void **state)
{
	struct fake_pmu *fake = *state = malloc(sizeof(*fake));

	assert_non_null(fake);
	*fake = (struct fake_pmu){.root = "/tmp/regionstat-sysfs.XXXXXX"};
	return mkdtemp(fake->root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

int fake_pmu_teardown(void **state)
{
	struct fake_pmu *fake = *state;
	int code = nftw(fake->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	event_set_free(fake->set);
	free(fake);
	return code;
}

void fake_pmu_write(struct fake_pmu *fake, const char *path, const char *text)
{
	char full[PATH_MAX];

	snprintf(full, sizeof(full), "%s/%s", fake->root, path);
	for (char *slash = full + strlen(fake->root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full, 0700);
		*slash = '/';
	}

	FILE *file = fopen(full, "w");

	assert_true(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

void fake_pmu_file(struct fake_pmu *fake, const char *pmu, const char *path, const char *text)
{
	char full[256];

	snprintf(full, sizeof(full), PMU_DEVICES "/%s/%s", pmu, path);
	fake_pmu_write(fake, full, text);
}

void fake_pmu_x86(struct fake_pmu *fake, unsigned vendor, unsigned family, unsigned model)
{
	char text[100];

	snprintf(text, sizeof(text), "cpu:type:x86,ven%04Xfam%04Xmod%04X:feature:,0000", vendor,
		 family, model);
	fake_pmu_write(fake, "devices/system/cpu/modalias", text);
	fake_pmu_write(fake, "devices/system/cpu/cpu0/cache/index0/level", "1");
	fake_pmu_write(fake, "devices/system/cpu/cpu0/cache/index1/level", "2");
	fake_pmu_write(fake, "devices/system/cpu/cpu0/cache/index2/level", "3");
}

void fake_pmu_core(struct fake_pmu *fake, const char *name, const char *type, const char *cpus)
{
	fake_pmu_file(fake, name, "type", type);
	fake_pmu_file(fake, name, "format/event", "config:0-7,32-35");
	fake_pmu_file(fake, name, "format/umask", "config:8-15");
	fake_pmu_file(fake, name, "format/inv", "config:23");
	fake_pmu_file(fake, name, "format/ldlat", "config1:0-15");
	if (cpus)
		fake_pmu_file(fake, name, "cpus", cpus);
}

int fake_pmu_try_parse(struct fake_pmu *fake, const char *list)
{
	struct event_options options = {.lists = &list,
					.list_count = !!list,
					.may_hook_returns = fake->may_hook_returns,
					.host = &fake->host};

	event_set_free(fake->set);
	pmu_host_read(&fake->host, fake->root, try_group, count_workload);
	return event_set_parse(&options, &fake->set, &fake->error);
}

const struct event *fake_pmu_parse(struct fake_pmu *fake, const char *list)
{
	if (fake_pmu_try_parse(fake, list))
		fail_msg("%s: %s", list, fake->error.text);
	return &fake->set->events.items[1];
}
