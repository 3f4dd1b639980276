#include "sample.h"

#include "base/clock.h"
#include "bpf/buckets.h"
#include "model/figures.h"
#include "output/json/read.h"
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
	sample_event(&snapshot, "minor-faults", UNIT_COUNT);
	sample_event(&snapshot, "major-faults", UNIT_COUNT);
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

static struct count scaled(struct count count, uint64_t factor, float noise)
{
	if (count.value == COUNT_UNKNOWN)
		return count;
	count.value *= factor;
	count.noise = noise * (float)count.value;
	return count;
}

struct region_row *sample_estimate(const struct snapshot *snapshot, struct region_row *row,
				   uint64_t factor, float noise)
{
	struct best_figures *best = &row->estimated;

	best->calls = scaled(region_best(row).calls, factor, noise);
	best->total = sure(snapshot_new_counts(snapshot));
	best->self = sure(snapshot_new_counts(snapshot));
	for (size_t i = 0; i < snapshot->events.count; i++) {
		best->total[i] = scaled(row->total[i], factor, noise);
		best->self[i] = scaled(row->self[i], factor, noise);
	}
	assert_int_equal(
		histogram_merge_scaled(&best->latency, &row->latency, 1.0 / (double)factor), 0);
	return row;
}

struct region_row *sample_bounds(const struct snapshot *snapshot, struct region_row *row)
{
	assert_int_equal(region_set_bounds(snapshot, row), 0);
	return row;
}

static int keep(struct snapshot *snapshot, void *kept, struct error *)
{
	*(struct snapshot *)kept = TAKE_OR(*snapshot, (struct snapshot){});
	return 0;
}

struct snapshot sample_read(const char *json)
{
	AUTO_FCLOSE FILE *stream = sure(fmemopen((char *)json, strlen(json), "r"));
	struct snapshot snapshot = {};
	struct error error = {};

	if (json_read(stream, "sample", keep, &snapshot, &error))
		fail_msg("%s", error.text);
	return snapshot;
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
		counts[i] = count_at(nullptr, i);
		if (snapshot->events.items[i].reason || !below(seed, 30))
			continue;
		counts[i].value = below(seed, 1000000);
		counts[i].share = below(seed, 9) ? 1 : 1.0 / (2 + below(seed, 9));
		counts[i].bias = below(seed, 9) ? 0 : (float)below(seed, 100000);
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
	enum key_kind kind = below(seed, 2) ? KEY_NONE : below(seed, KEY_UNOBSERVED + 1);

	return (struct key){kind, kind == KEY_VALUE || kind == KEY_TRUNCATED
					  ? strdup(random_name(seed))
					  : nullptr};
}

static void add_random_estimate(const struct snapshot *snapshot, unsigned *seed,
				struct region_row *row)
{
	unsigned kind = below(seed, 20);

	if (kind < 10)
		return;
	if (kind == 10) {
		sample_bounds(snapshot, row);
		return;
	}
	sample_estimate(snapshot, row, 1 + below(seed, 100), (float)below(seed, 50) / 100);
	if (kind == 11)
		row->estimated.calls = count_at(nullptr, 0);
	if (kind == 12)
		histogram_free(&row->estimated.latency);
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
	row->subtracted_ns = below(seed, 1000);
	row->latency_error_ns = below(seed, 2) * below(seed, 1000);
	row->long_waits = below(seed, 2);
	row->longest_wait_ns = (row->long_waits || row->open) * (LONG_WAIT_NS + below(seed, 1000));
	row->outlasted = below(seed, 2);
	random_counts(snapshot, seed, row->total);
	random_counts(snapshot, seed, row->self);
	add_random_estimate(snapshot, seed, row);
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
		if (below(seed, 2))
			continue;
		call->is_only_a_wait = below(seed, 2);
		call->wait = (struct long_wait){call->began_unix_ns, LONG_WAIT_NS,
						.cause = strdup("sleep-time")};
		*(char **)sure(ARRAY_PUSH(&call->wait.stack)) = strdup(random_name(seed));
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
