/* regionstat doctor: what this host can do, and how to fix what it can't. */
#include "base/ulimits.h"
#include "cli/commands.h"

#include "base/cleanup.h"
#include "costs/calibrate.h"
#include "engine/cpus.h"
#include "events/listing.h"
#include "events/workload.h"
#include "output/text.h"

#include <argp.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

enum grade {
	GRADE_OK,
	GRADE_NOTE, /* something is limited */
	GRADE_FAIL, /* `stat` cannot run */
};

/* What is printed when a check fails. */
struct advice {
	enum grade grade;
	const char *effect, *fix;
};

struct test_load {
	struct event_set *events;
	struct kernel *kernel; /* null unless the programs loaded */
};

/* Prints one finding, and the advice if the check failed. */
__attribute__((format(printf, 4, 5))) static bool
report(const char *topic, bool passed, struct advice advice, const char *format, ...)
{
	static const char *const grades[] = {"ok", "note", "FAIL"};
	va_list arguments;

	printf("%-5s %-20s ", grades[passed ? GRADE_OK : advice.grade], topic);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	if (!passed)
		printf("        so:  %s\n        fix: %s\n", advice.effect, advice.fix);
	return passed;
}

/* The error's first line only: a finding prints its own advice. */
static const char *cause_of(struct error *error, int code)
{
	error->text[strcspn(error->text, "\n")] = '\0';
	return error_text(error, code);
}

static bool read_line(const char *path, char *line, int size)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	if (!file || !fgets(line, size, file))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

/* The first of the events that is unavailable gives its name and its reason. */
static int find_events(const char *list, struct error *error)
{
	struct event_options options = {.lists = &list, .list_count = 1};
	struct snapshot snapshot = {};
	struct event_set *set = nullptr;
	int code = event_set_parse(&options, &set, error) ?: event_set_describe(set, &snapshot);

	ARRAY_EACH(event, &snapshot.events)
		if (!code && event->reason)
			code = error_set(error, -ENODEV, "no %s: %s", event->name, event->reason);
	snapshot_free(&snapshot);
	event_set_free(set);
	return code;
}

/* Loads the programs of a default run. */
static int load_programs(const struct features *features, struct test_load *load,
			 struct error *error)
{
	int code = event_set_parse(&(struct event_options){}, &load->events, error);

	if (code)
		return code;

	struct settings settings = {.layout = *event_set_layout(load->events), .has_regions = true};

	return kernel_open(&settings, features, &load->kernel, error);
}

/* The version is only shown: distributions add new features to kernels with old numbers. */
static void check_kernel(const struct features *features, struct test_load *load)
{
	static const struct advice untried = {GRADE_NOTE, "it may lack something too",
					      "mend what fails below, and run this again"};
	static const struct advice refused = {
		GRADE_FAIL, "nothing can be measured",
		"mend what fails below, or run a kernel with the BPF features of Linux 6.1; "
		"REGIONSTAT_DEBUG=1 shows the kernel's own words"};
	struct utsname system = {};
	struct error error = {};
	int code = features ? load_programs(features, load, &error) : 0;

	uname(&system);
	report("kernel", load->kernel, features ? refused : untried, "Linux %s on %s; %s",
	       system.release, system.machine,
	       code	  ? cause_of(&error, code)
	       : features ? "it loads the BPF programs"
			  : "not tried");
}

static void check_btf(void)
{
	bool has_btf = !access("/sys/kernel/btf/vmlinux", R_OK);

	report("BTF", has_btf,
	       (struct advice){GRADE_FAIL, "nothing can be measured",
			       "mount /sys, and run a kernel built with CONFIG_DEBUG_INFO_BTF"},
	       "/sys/kernel/btf/vmlinux%s", has_btf ? "" : " is missing");
}

static void check_privileges(void)
{
	struct error error = {};
	bool can_load = !features_check_privilege(false, &error);
	int code = features_check_privilege(true, &error);

	report("privileges", !code,
	       (struct advice){can_load ? GRADE_NOTE : GRADE_FAIL,
			       can_load ? "processes can be measured, but not regions"
					: "nothing can be measured",
			       "run it as root, as with sudo"},
	       "%s", code ? cause_of(&error, code) : "may load BPF programs and probe any process");
}

static void check_lockdown(void)
{
	char line[128] = "", *rest = line;

	/* "none [integrity] confidentiality" */
	read_line("/sys/kernel/security/lockdown", line, sizeof(line));
	strsep(&rest, "[");

	const char *mode = strsep(&rest, "]") ?: "not shown by this kernel, or no securityfs";

	report("lockdown", strcmp(mode, "confidentiality") != 0,
	       (struct advice){GRADE_FAIL,
			       "BPF may not read the kernel, so nothing can be measured",
			       "boot with lockdown=integrity"},
	       "%s", mode);
}

/* What the setting allows differs between distributions, so a counter is tried. */
static void check_paranoia(void)
{
	struct error error = {};
	char level[32] = "unknown";
	int code = find_events("emulation-faults", &error);

	read_line("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	report("perf_event_paranoid", !code,
	       (struct advice){
		       GRADE_NOTE,
		       "no perf counters, and on arm64 or without uprobe_multi no regions",
		       "run it as root; with capabilities alone, set the level to 2 or less"},
	       "%s; this process may%s open perf events", level, code ? " not" : "");
}

static void check_pmu(void)
{
	struct error error = {};
	int code = find_events("cycles,instructions", &error);

	if (!report("PMU", !code,
		    (struct advice){GRADE_NOTE, "hardware events are null; all others still count",
				    "use bare metal, or a virtual machine that is given a PMU"},
		    "%s", code ? cause_of(&error, code) : "counts cycles and instructions"))
		return;
	code = find_events("cache", &error);
	report("caches", !code,
	       (struct advice){GRADE_NOTE, "some of -e cache is null",
			       "pick other events from: regionstat list events"},
	       "%s", code ? cause_of(&error, code) : "counts L1D, L2 and L3");
}

static void report_self_check(void *has_begun, const struct self_check_entry *entry)
{
	static const struct advice failed = {
		GRADE_NOTE, "it is null, since a 0 could not be trusted",
		"use bare metal, or a virtual machine whose hypervisor allows the event"};
	static const struct advice unproven = {
		GRADE_NOTE, "it is counted, but a hypervisor may be filtering out a part of it",
		"compare it with a run on bare metal"};

	if (!TAKE_OR(*(bool *)has_begun, true))
		report("self-checks", true, failed,
		       "of a loop with %d loads and as many stores that miss every cache",
		       WORKLOAD_PAGES * WORKLOAD_PAGE_LINES);
	if (entry->outcome == CHECK_PASSED)
		report(entry->name, true, failed, "%" PRIu64 " on %s", entry->count, entry->pmu);
	else if (entry->outcome == CHECK_FAILED)
		report(entry->name, false, failed, "stayed at 0 on %s", entry->pmu);
	else
		report(entry->name, false, unproven, "not seen to count");
}

/* On each type of core that this process may run on. */
static void check_counting(void)
{
	bool has_begun = false;
	struct pmu_host host;
	cpu_set_t allowed = {}, one;

	pmu_host_read(&host, "/sys", pmu_try_group, pmu_count_workload);
	if (host.core_count < 2 || sched_getaffinity(0, sizeof(allowed), &allowed)) {
		self_check_walk(&host, report_self_check, &has_begun);
		return;
	}
	for (unsigned cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
		int core = CPU_ISSET(cpu, &allowed) ? pmu_core_of_cpu(&host, (int)cpu) : -ENODEV;

		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (core < 0 || seen >> core & 1 || sched_setaffinity(0, sizeof(one), &one))
			continue;
		seen |= 1U << core;
		self_check_walk(&host, report_self_check, &has_begun);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void check_features(const struct features *features)
{
	report("attach method", features->uprobe_multi,
	       (struct advice){GRADE_NOTE, "many probes are slow to remove, and each takes a file",
			       "run a kernel with the uprobe_multi of Linux 6.10"},
	       features->uprobe_multi ? "uprobe_multi" : "a perf event for each probe");
	report("page faults", true, (struct advice){},
	       features->fault_tracepoints ? "from the tracepoints"
					   : "from the software perf event");
	report("multiplexing", features->counter_times,
	       (struct advice){GRADE_NOTE, "events that find no free counter are null",
			       "ask for fewer at once, or run a kernel that has the helper"},
	       features->counter_times ? "events can take turns on the counters"
				       : "BPF has no bpf_perf_event_read_value");
	report("seccomp", !features->uretprobe_trips_seccomp,
	       (struct advice){GRADE_NOTE,
			       "confined processes get probes on their exits, which cost more",
			       "run a kernel with the fix of Linux 6.12.14 and 6.13.3"},
	       "return probes are %ssafe under a filter",
	       features->uretprobe_trips_seccomp ? "not " : "");
}

/* Probes empty functions in this process. */
static int measure_probes(const struct test_load *load, struct probe_costs *costs,
			  struct error *error)
{
	struct cpus cpus = {.kernel = load->kernel,
			    .events = load->events,
			    .pins_counters = !kernel_features(load->kernel)->counter_times};
	int code = cpus_open(&cpus, error) ?: calibrate(load->kernel, false, costs, error);

	cpus_close(&cpus);
	return code;
}

static void check_probes(const struct test_load *load)
{
	static const struct advice advice = {
		GRADE_FAIL, "regions cannot be measured",
		"mend what is noted above; the kernel needs CONFIG_UPROBE_EVENTS and "
		"CONFIG_BPF_EVENTS, and REGIONSTAT_DEBUG=1 shows its own words"};
	struct probe_costs costs = {};
	struct error error = {};
	int code = measure_probes(load, &costs, &error);

	if (code) {
		report("probes", false, advice, "%s", cause_of(&error, code));
		return;
	}
	report("probe cost", true, advice,
	       "%u ns a call, with an entry and an exit that the kernel emulates",
	       costs.entry[false] + costs.exit[false]);
	report("", true, advice, "%u ns with two that it single-steps",
	       costs.entry[true] + costs.exit[true]);
}

static constexpr unsigned DOCTOR_FDS = 80;

int doctor_command(int argc, char **argv)
{
	static const struct argp parser = {
		.doc = "Say what this host can measure, and how to fix what it can't.\v"
		       "A line begins with ok, with note if something is limited, or with FAIL if "
		       "stat cannot run. The exit status is 0 whatever is found."};
	struct features features;
	struct test_load load = {};
	struct error error = {};

	if (argp_parse(&parser, argc, argv, 0, nullptr, nullptr))
		return EXIT_ERROR;

	if (ulimits_check(DOCTOR_FDS, &error)) {
		printf("FAIL  %-20s %s\n", "limits", error.text);
		return EXIT_SUCCESS;
	}

	bool can_try = !features_find(&features, &error);

	check_kernel(can_try ? &features : nullptr, &load);
	check_btf();
	check_privileges();
	check_lockdown();
	check_paranoia();
	check_pmu();
	check_counting();
	if (load.kernel) {
		check_features(&features);
		check_probes(&load);
	} else {
		puts("\nThe attach method and the cost of a probe are found once nothing above fails.");
	}
	kernel_close(load.kernel, false);
	event_set_free(load.events);
	if (!fflush(stdout))
		return EXIT_SUCCESS;
	text_complain("cannot write the findings: %s", strerror(errno));
	return EXIT_ERROR;
}
