#include "events/pmu.h"

#include "base/cleanup.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

static void format_path(char path[PATH_MAX], const char *sysfs, const char *format,
			va_list arguments)
{
	int start = snprintf(path, PATH_MAX, "%s/", sysfs);

	vsnprintf(path + start, PATH_MAX - start, format, arguments);
}

int pmu_read(const struct pmu_host *host, char text[PMU_TEXT_LIMIT], const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	format_path(path, host->sysfs, format, arguments);
	va_end(arguments);

	AUTO_FCLOSE FILE *file = fopen(path, "re");

	text[0] = '\0';
	if (!file)
		return -errno;
	if (!fgets(text, PMU_TEXT_LIMIT, file) && ferror(file))
		return -EIO;
	text[strcspn(text, "\n")] = '\0';
	return 0;
}

char *pmu_list(const struct pmu_host *host, const char *format, ...)
{
	char path[PATH_MAX], *names = nullptr;
	AUTO_FREE struct dirent **entries = nullptr;
	va_list arguments;
	size_t size;

	va_start(arguments, format);
	format_path(path, host->sysfs, format, arguments);
	va_end(arguments);

	int count = scandir(path, &entries, nullptr, alphasort);
	FILE *stream = count < 0 ? nullptr : open_memstream(&names, &size);

	for (int i = 0; i < count; i++) {
		if (stream && entries[i]->d_name[0] != '.')
			fwrite(entries[i]->d_name, strlen(entries[i]->d_name) + 1, 1, stream);
		free(entries[i]);
	}
	if (stream && fclose(stream))
		free(TAKE(names));
	return names;
}

static int compare_types(const void *a, const void *b)
{
	return (int)((const struct core_pmu *)a)->type - (int)((const struct core_pmu *)b)->type;
}

void pmu_host_read(struct pmu_host *host, const char *sysfs, pmu_trial *try_group,
		   pmu_workload *count_workload)
{
	char text[PMU_TEXT_LIMIT];

	*host = (struct pmu_host){
		.sysfs = sysfs, .try_group = try_group, .count_workload = count_workload};

	AUTO_FREE char *devices = pmu_list(host, PMU_DEVICES);

	NAMES_EACH(name, devices) {
		/* x86 calls its only core PMU "cpu". Any other core PMU lists its CPUs. */
		if (strcmp(name, "cpu") != 0 && pmu_read(host, text, PMU_DEVICES "/%s/cpus", name))
			continue;
		if (host->core_count == CORE_TYPE_LIMIT || strlen(name) >= PMU_NAME_LIMIT ||
		    pmu_read(host, text, PMU_DEVICES "/%s/type", name))
			continue;

		struct core_pmu *core = &host->cores[host->core_count++];

		memcpy(core->name, name, strlen(name) + 1);
		core->type = strtoul(text, nullptr, 10);
	}
	qsort(host->cores, host->core_count, sizeof(host->cores[0]), compare_types);
}

/* The lowest CPU from `from` on in a list such as "0-3,8", or -ENODEV. */
static int next_listed(const char *list, int from)
{
	for (char *end;; list = end + 1) {
		long first = strtol(list, &end, 10), last = first;

		if (end == list)
			return -ENODEV;
		if (*end == '-')
			last = strtol(end + 1, &end, 10);
		if (from <= last)
			return from > first ? from : (int)first;
		if (*end != ',')
			return -ENODEV;
	}
}

/* Read each time, because the list changes as CPUs come online. */
static int next_of_core(const struct pmu_host *host, unsigned core, int from)
{
	char list[PMU_TEXT_LIMIT];

	if (host->core_count < 2)
		return from;
	pmu_read(host, list, PMU_DEVICES "/%s/cpus", host->cores[core].name);
	return next_listed(list, from);
}

int pmu_core_of_cpu(const struct pmu_host *host, int cpu)
{
	for (unsigned core = 0; core < host->core_count; core++)
		if (next_of_core(host, core, cpu) == cpu)
			return (int)core;
	return -ENODEV;
}

int pmu_first_cpu(const struct pmu_host *host, unsigned core)
{
	char online[PMU_TEXT_LIMIT];

	pmu_read(host, online, "devices/system/cpu/online");
	for (int cpu = next_listed(online, 0); cpu >= 0; cpu = next_listed(online, cpu + 1))
		if (next_of_core(host, core, cpu) == cpu)
			return cpu;
	return -ENODEV;
}

void pmu_host_keep_online(struct pmu_host *host)
{
	const struct pmu_host all = *host;

	if (all.core_count < 2)
		return;
	host->core_count = 0;
	for (unsigned core = 0; core < all.core_count; core++)
		if (pmu_first_cpu(&all, core) >= 0)
			host->cores[host->core_count++] = all.cores[core];
}
