/* The events that need no perf counter: totals that the kernel or the BPF programs keep. */
#include "events/spelling.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <strings.h>

#define OF(source) SOURCE_BIT(SOURCE_##source)
#define TRAPS (OF(USER_TRAPS) | OF(KERNEL_TRAPS))

static const struct total {
	const char *name, *aliases[2];
	enum unit unit;
	unsigned added, subtracted;
	const char *description;
} totals[] = {
	/* clang-format off */
	{"wall-time", {"duration_time"}, UNIT_NS, OF(WALL), OF(PROBE),
	 "Time that passed"},
	{"cpu-time", {"task-clock", "cpu-clock"}, UNIT_NS, OF(WALL), OF(OFF_CPU) | OF(PROBE),
	 "Time on a CPU, in user and kernel mode"},
	{"off-cpu-time", {}, UNIT_NS, OF(OFF_CPU), 0,
	 "Time asleep, blocked or waiting for a CPU"},
	{"lock-wait-time", {}, UNIT_NS, OF(LOCK_WAIT), 0,
	 "Time blocked on a futex, a file lock or a System V semaphore"},
	{"disk-wait-time", {}, UNIT_NS, OF(DISK_WAIT), 0,
	 "Time blocked on disk I/O"},
	{"poll-wait-time", {}, UNIT_NS, OF(POLL_WAIT), 0,
	 "Time blocked in poll or epoll, or on a socket or pipe"},
	{"sleep-time", {}, UNIT_NS, OF(SLEEP), 0,
	 "Time asleep on a timer"},
	{"other-wait-time", {}, UNIT_NS, OF(OTHER_WAIT), 0,
	 "Time blocked on anything else, or stopped"},
	{"runqueue-time", {}, UNIT_NS, OF(RUNQUEUE), 0,
	 "Time ready to run and waiting for a CPU"},
	{"minor-faults", {}, UNIT_COUNT, OF(MINOR_FAULTS), 0,
	 "Page faults served from memory, as getrusage counts them"},
	{"major-faults", {}, UNIT_COUNT, OF(MAJOR_FAULTS), 0,
	 "Page faults that waited for I/O, as getrusage counts them"},
	{"page-faults", {}, UNIT_COUNT, TRAPS, 0,
	 "Page-fault traps; :u or :k for the mode that took them"},
	{"fault-time", {}, UNIT_NS, OF(FAULT_TIME), 0,
	 "Time spent serving page faults"},
	{"voluntary-switches", {}, UNIT_COUNT, OF(VOLUNTARY), 0,
	 "Times that the thread gave up its CPU to wait"},
	{"involuntary-switches", {}, UNIT_COUNT, OF(INVOLUNTARY), 0,
	 "Times that the thread was preempted"},
	{"context-switches", {"cs"}, UNIT_COUNT, OF(VOLUNTARY) | OF(INVOLUNTARY), 0,
	 "Switches of both kinds"},
	{"cpu-migrations", {"migrations"}, UNIT_COUNT, OF(MIGRATIONS), 0,
	 "Moves to another CPU"},
	{"read-bytes", {}, UNIT_BYTES, OF(READ_BYTES), 0,
	 "Bytes read from block devices"},
	{"write-bytes", {}, UNIT_BYTES, OF(WRITE_BYTES), 0,
	 "Bytes written, or dirtied to be written, to block devices"},
	/* clang-format on */
};

const char *wait_cause_name(enum wait_cause cause)
{
	const struct total *total = totals;

	while (total->added != SOURCE_BIT(WAIT_SOURCES[cause]))
		total++;
	return total->name;
}

static bool is_called(const struct total *total, const char *name)
{
	for (size_t i = 0; i < LENGTH(total->aliases); i++)
		if (total->aliases[i] && !strcasecmp(name, total->aliases[i]))
			return true;
	return !strcasecmp(name, total->name);
}

/* Without /proc nothing tells, and a kernel that lacks a source is rare. */
static void check_kernel_keeps(struct event *event)
{
	const struct source_info *source = &SOURCES[__builtin_ctz(event->added)];
	AUTO_CLOSE int self = source->proc_file ? open("/proc/self", O_PATH | O_CLOEXEC) : -1;

	if (self >= 0 && faccessat(self, source->proc_file, F_OK, 0) && errno == ENOENT)
		event_refuse(event, "this kernel was built without %s", source->kernel_option);
}

static int resolve(const struct spelling_request *request, struct event *event)
{
	for (const struct total *total = totals; total < totals + LENGTH(totals); total++) {
		if (!is_called(total, request->name))
			continue;
		event->unit = total->unit;
		event->added = total->added;
		event->subtracted = total->subtracted;
		check_kernel_keeps(event);
		if (request->mode == MODE_DEFAULT || request->mode == MODE_ALL)
			return 0;
		if (total->added != TRAPS)
			return error_set(request->error, -EINVAL,
					 "event '%s': %s is not kept by mode\n"
					 "  :u and :k go with page-faults and with hardware events",
					 event->name, total->name);
		event->added = request->mode == MODE_USER ? OF(USER_TRAPS) : OF(KERNEL_TRAPS);
		return 0;
	}
	return -ENOENT;
}

static int list(const struct pmu_host *host, name_visitor *visit, void *context)
{
	int code = 0;

	(void)host;
	for (size_t i = 0; !code && i < LENGTH(totals); i++)
		code = visit(context, totals[i].name, totals[i].description);
	return code;
}

const struct spelling spelling_totals = {"kernel", resolve, list};
