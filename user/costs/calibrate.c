#include "costs/calibrate.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/self.h"
#include "costs/trampoline.h"
#include "kernel/control.h"
#include "kernel/tables.h"
#include "kernel/uprobes.h"

#include <fcntl.h>
#include <sys/param.h>

enum sample {
	INNER, /* under a uretprobe, if the run may use any */
	EMULATED,
	STEPPED,
	FAST,	/* if the kernel takes it */
	NESTED, /* INNER again, inside another region */
	SAMPLE_COUNT
};
enum {
	ROUNDS = 15,
	CALLS = 12
};

#if defined(__x86_64__)
#define LANDING "endbr64\n"
#define EMULATED_ENTRY "push %rbp\n"
#define EMULATED_EXIT "jmp 1f\n1:\n"
#define CALL_INSIDE "test %rsi, %rsi\njz 2f\ncall *%rsi\n2:\n"
#define EPILOGUE "pop %rbp\nret\n"
#define STEPPED_ENTRY "mov %rdi, %rax\n"
#define STEPPED_EXIT "ret\n"
#define FAST_NOP ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"
enum {
	PUSHED = 8,
	RETURN_SLOT = 0
};
#else
#define LANDING "hint 34\n" /* bti c */
#define EMULATED_ENTRY "b 1f\n1:\n"
#define EMULATED_EXIT EMULATED_ENTRY
#define CALL_INSIDE "cbz x1, 2f\nstp x29, x30, [sp, -16]!\nblr x1\nldp x29, x30, [sp], 16\n2:\n"
#define EPILOGUE "ret\n"
#define STEPPED_ENTRY "mov x1, x0\n"
#define STEPPED_EXIT STEPPED_ENTRY EPILOGUE
#define FAST_NOP "udf 0\n" /* never probed or run */
enum {
	PUSHED = 0,
	RETURN_SLOT = RETURN_SLOT_UNKNOWN
};
#endif

#define LABEL(name) ".hidden " #name "\n.globl " #name "\n" #name ":\n"
/* clang-format off */
__asm__(".pushsection .text\n.p2align 4\n"
	LABEL(sample_inner) LANDING LABEL(inner_entry) EMULATED_ENTRY
	LABEL(inner_exit) EMULATED_EXIT EPILOGUE
	LABEL(sample_emulated) LANDING LABEL(emulated_entry) EMULATED_ENTRY CALL_INSIDE
	LABEL(emulated_exit) EMULATED_EXIT EPILOGUE
	LABEL(sample_stepped) LANDING LABEL(stepped_entry) STEPPED_ENTRY
	LABEL(stepped_exit) STEPPED_EXIT
	LABEL(sample_fast) LANDING LABEL(fast_begin) FAST_NOP LABEL(fast_end) FAST_NOP "ret\n"
	".popsection");
/* clang-format on */

/*
 * Only sample_emulated takes `inside`. Between their probes, it and a hooked sample_inner run as
 * many instructions and branches, besides the return through the trampoline.
 */
sample_function sample_inner, sample_emulated, sample_stepped, sample_fast;
extern const char inner_entry[], inner_exit[], emulated_entry[], emulated_exit[], stepped_entry[],
	stepped_exit[], fast_begin[], fast_end[];

struct sample_site {
	const char *address;
	enum sample sample;
	struct site_action action;
};

/* They take the place of the first two below. */
static const struct sample_site HOOKED_SITES[] = {
	{inner_entry, INNER, {.role = SITE_URETPROBE}},
	{inner_entry, INNER, {.role = SITE_ENTRY, .flags = SITE_HOOKED}},
};

static const struct sample_site SITES[] = {
	{inner_exit, INNER, {.role = SITE_EXIT, .stack_moved = PUSHED}},
	{inner_entry, INNER, {.role = SITE_ENTRY}},
	{emulated_entry, EMULATED, {.role = SITE_ENTRY}},
	{emulated_exit, EMULATED, {.role = SITE_EXIT, .stack_moved = PUSHED}},
	{stepped_entry, STEPPED, {.role = SITE_ENTRY}},
	{stepped_exit, STEPPED, {.role = SITE_EXIT}},
	{fast_begin, FAST, {.role = SITE_BEGIN}},
	{fast_end, FAST, {.role = SITE_END}},
};

static constexpr size_t FIRST_FAST_SITE = LENGTH(SITES) - 2;

struct trial {
	struct kernel *kernel;
	enum sample end;
	int round;
	uint64_t whole_ns[SAMPLE_COUNT][ROUNDS]; /* of CALLS calls, seen from outside */
	uint64_t inner_ns[SAMPLE_COUNT];	 /* of one, between its two readings */
	uint64_t totals[SLOT_LIMIT];
	uint64_t handler_ns[HANDLER_KIND_COUNT][ROUNDS];
	uint64_t preambles_ns[SAMPLE_COUNT][ROUNDS]; /* of their hits */
};

static int attach_samples(struct kernel *kernel, bool may_hook, size_t first, size_t end)
{
	AUTO_CLOSE int self = open(self_path(), O_RDONLY | O_CLOEXEC);
	struct uprobe_point points[LENGTH(SITES)] = {};
	struct probe_site sites[LENGTH(SITES)] = {};
	int status;

	for (size_t i = 0; i < LENGTH(SITES); i++) {
		const struct sample_site *sample =
			may_hook && i < LENGTH(HOOKED_SITES) ? &HOOKED_SITES[i] : &SITES[i];

		sites[i].action = sample->action;
		sites[i].action.condition = CONDITION_ALWAYS;
		sites[i].action.return_slot = RETURN_SLOT;
		sites[i].region = USER_REGION_LIMIT + sample->sample;
		points[i].site = user_site_limit(kernel) + i;
		points[i].offset = self_file_offset(sample->address);
	}
	status = self < 0 ? -errno
			  : uprobes_define(kernel, user_site_limit(kernel), sites, LENGTH(SITES));
	for (size_t count; !status && first < end; first += count) {
		bool returns = sites[first].action.role == SITE_URETPROBE;
		int link;

		count = returns ? 1 : MIN(end - first, uprobes_batch_limit(kernel));
		link = uprobes_attach(kernel, &(struct uprobe_batch){self, getpid(), returns,
								     points + first, count});
		if (link < 0)
			return link;
		uprobes_detach_at_end(kernel, link);
	}
	return status;
}

/* Only kernels that turn a probe on this nop into a call take it at all. */
static bool attach_fast_sample(struct kernel *kernel)
{
	return RETURN_SLOT == 0 && uprobes_batch_limit(kernel) > 1 &&
	       attach_samples(kernel, false, FIRST_FAST_SITE, LENGTH(SITES)) == 0;
}

static void time_calls(struct trial *trial, enum sample sample, sample_function *function)
{
	const volatile uint32_t *preambles_ns =
		&kernel_control(trial->kernel)->timed_hits.preambles_ns;
	uint32_t before_ns;
	uint64_t start_ns;

	function(nullptr, nullptr);
	before_ns = *preambles_ns;
	start_ns = clock_ns(CLOCK_MONOTONIC);
	for (int call = 0; call < CALLS; call++)
		function(nullptr, nullptr);
	trial->whole_ns[sample][trial->round] = clock_ns(CLOCK_MONOTONIC) - start_ns;
	trial->preambles_ns[sample][trial->round] = *preambles_ns - before_ns;
}

static void time_nested_calls(void *trial)
{
	time_calls(trial, NESTED, sample_inner);
}

static void time_handlers(struct trial *trial)
{
	const volatile struct timed_hits *timed = &kernel_control(trial->kernel)->timed_hits;

	control_time_all_hits(trial->kernel, true);
	sample_inner(nullptr, nullptr);
	sample_emulated(nullptr, nullptr);
	control_time_all_hits(trial->kernel, false);
	for (int kind = 0; kind < HANDLER_KIND_COUNT; kind++)
		trial->handler_ns[kind][trial->round] = timed->handler_ns[kind];
}

static void *run_samples(void *context)
{
	sample_function *const samples[] = {sample_inner, sample_emulated, sample_stepped,
					    sample_fast};
	struct trial *trial = context;

	for (; trial->round < ROUNDS; trial->round++) {
		for (enum sample sample = INNER; sample < trial->end; sample++)
			time_calls(trial, sample, samples[sample]);
		sample_emulated(trial, time_nested_calls);
		time_handlers(trial);
	}
	return nullptr;
}

static int read_sample(void *context, const void *row_key, const void *value)
{
	const struct row_key *key = row_key;
	const struct row *row = value;
	struct trial *trial = context;
	unsigned sample = key->caller == NO_CALLER ? key->region - USER_REGION_LIMIT : NESTED;
	uint64_t middle = ROUNDS * (CALLS + 1) / 2, below = 0;

	if (sample >= SAMPLE_COUNT || key->outcome != OUTCOME_COMPLETED)
		return VISIT_DELETE;
	for (unsigned bucket = 0; bucket < BUCKET_COUNT && below <= middle;
	     below += row->buckets[bucket++])
		if (below + row->buckets[bucket] > middle)
			trial->inner_ns[sample] =
				bucket_floor(bucket) +
				(bucket_floor(bucket + 1) - bucket_floor(bucket)) *
					(middle - below) / row->buckets[bucket];
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		trial->totals[slot] += row->slots[slot].self;
	return VISIT_DELETE;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The mean of the middle third. A median would be as coarse as the clock. */
static uint64_t typical(uint64_t times[ROUNDS])
{
	uint64_t sum = 0;

	qsort(times, ROUNDS, sizeof(*times), compare_times);
	for (int round = ROUNDS / 3; round < 2 * ROUNDS / 3; round++)
		sum += times[round];
	return sum / (ROUNDS / 3);
}

static struct hit_times usual_hits(struct trial *trial)
{
	static const enum sample OF_TRAP[] = {
		[TRAP_EMULATED] = EMULATED, [TRAP_STEPPED] = STEPPED, [TRAP_FAST] = FAST};
	struct hit_times usual;

	for (int kind = 0; kind < TRAP_KIND_COUNT; kind++)
		usual.preamble_ns[kind] =
			(typical(trial->preambles_ns[OF_TRAP[kind]]) + CALLS) / 2 / CALLS;
	for (int kind = 0; kind < HANDLER_KIND_COUNT; kind++)
		usual.handler_ns[kind] = typical(trial->handler_ns[kind]);
	return usual;
}

static void derive(struct trial *trial, const struct slot_layout *layout, struct probe_costs *costs)
{
	unsigned off_cpu = layout->of_source[SOURCE_OFF_CPU];
	uint64_t on_cpu_ns =
		trial->totals[SLOT_WALL] - (off_cpu == SLOT_NONE ? 0 : trial->totals[off_cpu]);
	const uint64_t *inner = trial->inner_ns;
	uint32_t outer[SAMPLE_COUNT];

	for (int sample = 0; sample < SAMPLE_COUNT; sample++)
		outer[sample] = excess(typical(trial->whole_ns[sample]) / CALLS, inner[sample]);
	*costs = (struct probe_costs){
		.entry = {inner[EMULATED], inner[STEPPED]},
		.exit = {outer[EMULATED], outer[STEPPED]},
		.hooked_entry = {inner[INNER],
				 excess(inner[INNER] + inner[STEPPED], inner[EMULATED])},
		.returned = outer[INNER],
		.nested_entry = excess(inner[NESTED], inner[INNER]),
		.nested_exit = excess(outer[NESTED], outer[INNER]),
		.fast_entry = inner[FAST],
		.fast_exit = outer[FAST],
		.has_fast_nop = trial->end > FAST,
	};
	for (int slot = 0; slot < SLOT_LIMIT; slot++)
		costs->rates.per_ns[slot] = (double)trial->totals[slot] / (double)MAX(on_cpu_ns, 1);
}

int calibrate(struct kernel *kernel, bool may_hook, struct probe_costs *costs, struct error *error)
{
	const struct settings *settings = kernel_settings(kernel);
	bool has_fast_nop = settings->has_markers && attach_fast_sample(kernel);
	struct trial trial = {.kernel = kernel, .end = FAST + has_fast_nop};
	int status;

	if (settings->light_markers) {
		*costs = light_costs(has_fast_nop);
		return 0;
	}
	status = attach_samples(kernel, may_hook, 0, FIRST_FAST_SITE);
	if (status)
		return error_system(error, status, "cannot attach a uprobe%s",
				    status == -EACCES || status == -EPERM ? " without CAP_SYS_ADMIN"
									  : "");
	status = run_as_target(kernel, run_samples, &trial);
	if (status)
		return error_system(error, status, "cannot start a thread");
	status = table_scan(kernel, TABLE_ROWS, read_sample, &trial);
	for (enum sample sample = INNER; !status && sample < trial.end; sample++)
		if (!trial.inner_ns[sample])
			status = error_set(
				error, -EIO,
				"probes attach on this host, but do not fire as they should");
	derive(&trial, kernel_layout(kernel), costs);
	if (!status && may_hook)
		status = trampoline_calibrate(kernel, sample_inner, sample_emulated, &costs->rates);
	control_set_nesting_costs(kernel, costs->nested_entry, costs->nested_exit);
	control_set_usual_hits(kernel, usual_hits(&trial), costs->entry[false]);
	return status;
}
