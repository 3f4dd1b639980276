#include "sample.h"

#include "base/clock.h"
#include "bpf/buckets.h"
#include "output/output.h"

#include <string.h>

static void *sure(void *made)
{
	if (!made)
		abort();
	return made;
}

struct event_info *sample_event(struct snapshot *snapshot, const char *name, enum unit unit)
{
	struct event_info *event = sure(ARRAY_PUSH(&snapshot->events));

	*event = (struct event_info){.name = strdup(name), .unit = unit};
	return event;
}

struct snapshot sample_empty(void)
{
	struct snapshot snapshot = {.host = strdup("db1"), .elapsed_ns = 2 * NS_PER_S};

	sample_event(&snapshot, "wall-time", UNIT_NS);
	sample_event(&snapshot, "cpu-time", UNIT_NS);
	sample_event(&snapshot, "minor-faults", UNIT_COUNT)->is_page_fault = true;
	sample_event(&snapshot, "major-faults", UNIT_COUNT)->is_page_fault = true;
	sample_event(&snapshot, "read-bytes", UNIT_BYTES);
	sample_event(&snapshot, "cycles", UNIT_COUNT)->reason = strdup("no PMU");
	return snapshot;
}

static struct count *new_counts(const struct snapshot *snapshot, uint64_t wall_ns, uint64_t cpu_ns,
				uint64_t faults)
{
	struct count *counts = sure(snapshot_new_counts(snapshot));

	counts[WALL].value = wall_ns;
	counts[CPU].value = cpu_ns;
	counts[FAULTS].value = faults;
	counts[CYCLES].value = COUNT_UNKNOWN;
	return counts;
}

struct process_row *sample_process(struct snapshot *snapshot, pid_t pid, const char *comm,
				   uint64_t faults)
{
	struct process_row *row = sure(ARRAY_PUSH(&snapshot->processes));

	*row = (struct process_row){
		.task = {.pid = pid, .comm = strdup(comm)},
		.elapsed_ns = 2 * NS_PER_S,
		.total = new_counts(snapshot, 2 * NS_PER_S, NS_PER_S, faults),
		.outside = new_counts(snapshot, NS_PER_S, NS_PER_MS, 0),
	};
	return row;
}

struct region_row *sample_region(struct snapshot *snapshot, pid_t pid, const char *name,
				 uint64_t calls, uint64_t each_ns, uint64_t faults)
{
	struct region_row *row = sure(ARRAY_PUSH(&snapshot->regions));

	*row = (struct region_row){
		.task = {.pid = pid, .comm = strdup("app")},
		.name = strdup(name),
		.file = strdup("/bin/app"),
		.calls = calls,
		.completed = calls,
		.total = new_counts(snapshot, calls * each_ns, calls * each_ns, faults),
		.self = new_counts(snapshot, calls * each_ns, calls * each_ns, faults),
		.latency = {.min_ns = each_ns, .max_ns = each_ns},
	};
	assert_int_equal(histogram_add(&row->latency, bucket_of(each_ns), calls), 0);
	return row;
}

static unsigned below(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

static struct count *random_counts(const struct snapshot *snapshot, unsigned *seed,
				   struct count *old)
{
	struct count *counts = old ?: sure(snapshot_new_counts(snapshot));

	for (size_t i = 0; i < snapshot->events.count; i++) {
		if (snapshot->events.items[i].reason || !below(seed, 30))
			counts[i] = (struct count){.value = COUNT_UNKNOWN, .share = 1};
		else
			counts[i] = (struct count){
				.value = below(seed, 1000000),
				.share = below(seed, 9) ? 1 : 1.0 / (2 + below(seed, 9))};
	}
	return counts;
}

static const char *random_name(unsigned *seed)
{
	static const char *const names[] = {"f", "g<int>(a, b)", "\"q\"\\\n\x1b[m", "größe",
					    "=1+1"};

	return names[below(seed, LENGTH(names))];
}

static struct key random_key(unsigned *seed)
{
	enum key_kind kind = below(seed, 2) ? KEY_NONE : below(seed, KEY_OTHER + 1);

	return (struct key){kind, kind == KEY_VALUE || kind == KEY_TRUNCATED
					  ? strdup(random_name(seed))
					  : nullptr};
}

static void add_random_region(struct snapshot *snapshot, unsigned *seed)
{
	pid_t pid = 1 + below(seed, 3);
	const char *name = random_name(seed);
	uint64_t calls = 1 + below(seed, 1000);
	struct region_row *row =
		sample_region(snapshot, pid, name, calls, 1 + below(seed, 1000000), 0);

	row->build_id = strdup(below(seed, 9) ? "ab12" : "cd34");
	row->key = random_key(seed);
	row->abandoned = below(seed, 2);
	row->open = below(seed, 2);
	row->unmatched_ends = below(seed, 2);
	row->untimed = row->unmatched_ends;
	row->calls += row->abandoned + row->open + row->untimed;
	row->coverage.work_ns = below(seed, 2) * 1000;
	row->coverage.observed_work_ns = row->coverage.work_ns ? 1 + below(seed, 1000) : 0;
	row->coverage.unknown = !below(seed, 20);
	row->subtracted_ns = below(seed, 1000);
	row->too_short = !below(seed, 9);
	random_counts(snapshot, seed, row->total);
	random_counts(snapshot, seed, row->self);
	row->unfinished = row->open ? random_counts(snapshot, seed, nullptr) : nullptr;
	assert_int_equal(
		region_row_add_caller(row, below(seed, 2) ? random_name(seed) : nullptr, calls), 0);
}

static void add_random_slowest(struct snapshot *snapshot, unsigned *seed)
{
	struct slow_region *region = sure(ARRAY_PUSH(&snapshot->slowest));

	*region = (struct slow_region){.name = strdup(random_name(seed)),
				       .file = strdup("/bin/app"),
				       .tail_calls = 2,
				       .typical_calls = 20};
	region->tail = random_counts(snapshot, seed, nullptr);
	region->typical = random_counts(snapshot, seed, nullptr);
	for (int i = 0; i < 2; i++) {
		struct slow_call *call = sure(ARRAY_PUSH(&region->calls));

		call->task = (struct task_info){.pid = 1, .tid = 7, .comm = strdup("app")};
		call->key = random_key(seed);
		call->began_unix_ns = snapshot->started_unix_ns + below(seed, NS_PER_S);
		call->counts = random_counts(snapshot, seed, nullptr);
	}
}

struct snapshot sample_random(unsigned seed)
{
	struct snapshot snapshot = sample_empty();
	struct event_info *misses;

	snapshot.kernel = strdup("6.1.0");
	snapshot.started_unix_ns = 1798912521 * NS_PER_S + seed;
	snapshot.regions_probed = 9;
	snapshot.overhead = (struct overhead){0.02, NS_PER_S, 3000000, 200000, 10000};
	*(char **)sure(ARRAY_PUSH(&snapshot.command)) = strdup("./app");
	sample_event(&snapshot, "instructions", UNIT_COUNT)->meaning = MEANING_INSTRUCTIONS;
	misses = sample_event(&snapshot, "L2-misses", UNIT_COUNT);
	*misses = (struct event_info){
		misses->name, UNIT_COUNT, MEANING_MISSES, strdup("L2"), strdup("l2_rqsts.miss"),
		.asked = true};
	for (pid_t pid = 1; pid <= 3; pid++) {
		struct process_row *row = sample_process(&snapshot, pid, "app", 0);

		row->task.cgroup = strdup(pid == 1 ? "/a" : "/b");
		random_counts(&snapshot, &seed, row->total);
		random_counts(&snapshot, &seed, row->outside);
	}
	for (unsigned count = below(&seed, 12); count; count--)
		add_random_region(&snapshot, &seed);
	add_random_slowest(&snapshot, &seed);
	*(struct remark *)sure(ARRAY_PUSH(&snapshot.remarks)) =
		(struct remark){strdup(random_name(&seed)), strdup("/bin/app"),
				strdup("it has no exit"), true, false};
	assert_int_equal(snapshot_add_note(&snapshot, "A note."), 0);
	assert_int_equal(snapshot_add_loss(&snapshot, "map full", 1 + below(&seed, 9)), 0);
	return snapshot;
}

char *sample_render(struct snapshot *snapshot, const char *format, const char *sort, unsigned width)
{
	char *text = nullptr, columns[16];
	size_t size;
	struct output_options options = {
		.stream = sure(open_memstream(&text, &size)), .format = format, .sort = sort};
	struct error error = {};
	struct output *output;

	snprintf(columns, sizeof(columns), "%u", width);
	setenv("COLUMNS", columns, true);
	assert_int_equal(output_open(&options, &output, &error), 0);
	assert_int_equal(output_write(output, snapshot, &error), 0);
	assert_int_equal(output_close(output, &error), 0);
	fclose(options.stream);
	return text;
}

bool text_has(const char *text, const char *part)
{
	AUTO_FREE char *squeezed = sure(strdup(text));
	char *end = squeezed;

	for (; *text; text++)
		if (text[0] != ' ' || text[1] != ' ')
			*end++ = *text;
	*end = '\0';
	return strstr(squeezed, part);
}
