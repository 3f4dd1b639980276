#include "costs/prices.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/self.h"
#include "kernel/uprobes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum {
	ROUNDS = 12,
	LOWER_QUARTILE = ROUNDS / 4,
	QUICK_REPEATS = 8, /* in a round, of what takes under a microsecond */
	NOP_LIMIT = 16,
	MORE_PAGES = 4,
	FEW = 3 /* probes or links, where each takes long to remove */
};

#if defined(__x86_64__)
#define LANDING "endbr64\n"
#define NOP_SIZE 1
#else
#define LANDING "hint 34\n" /* bti c */
#define NOP_SIZE 4
#endif

#define LABEL(name) ".hidden " #name "\n.globl " #name "\n" #name ":\n"
/* Three pages that hold nothing else, so that no other probe is written into them. */
/* clang-format off */
__asm__(".pushsection .text.prices, \"ax\"\n"
	".p2align 12\n" LABEL(prices_lone_nop) "nop\n"
	".p2align 12\n" LABEL(prices_many_nops) ".rept 17\nnop\n.endr\n"
	".p2align 12\n"
	LABEL(prices_one_link) LANDING LABEL(prices_one_link_site) "nop\nret\n"
	LABEL(prices_many_links) LANDING LABEL(prices_many_links_site) "nop\nret\n"
	".popsection");
/* clang-format on */

void prices_one_link(void), prices_many_links(void);
extern const char prices_lone_nop[], prices_many_nops[], prices_one_link_site[],
	prices_many_links_site[];

/* Something to time. */
struct trial {
	void (*run)(const struct trial *trial);
	int repeats, fd;
	uint64_t offset;
	size_t pages;
	void (*function)(void);
	const char *name;
	double ns; /* the result, for one repeat */
};

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The trials take turns. Noise only ever adds time, so the lower quartile is taken. */
static void time_trials(struct trial *trials, size_t count)
{
	uint64_t times_ns[count][ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < count; i++) {
			uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

			for (int repeat = 0; repeat < trials[i].repeats; repeat++)
				trials[i].run(&trials[i]);
			times_ns[i][round] = clock_ns(CLOCK_MONOTONIC) - start_ns;
		}
	for (size_t i = 0; i < count; i++) {
		qsort(times_ns[i], ROUNDS, sizeof(uint64_t), compare_times);
		trials[i].ns = (double)times_ns[i][LOWER_QUARTILE] / trials[i].repeats;
	}
}

/* At least 1, which tells a price that is measured from one that is not. */
static double more_for_each(const struct trial *more, const struct trial *less, size_t count)
{
	return fmax((more->ns - less->ns) / (double)count, 1);
}

static void map_pages(const struct trial *trial, int protection)
{
	size_t size = getpagesize();
	volatile char *memory = mmap(nullptr, trial->pages * size, protection, MAP_PRIVATE,
				     trial->fd, (off_t)(trial->offset / size * size));

	if (memory == MAP_FAILED)
		return;
	for (size_t page = 0; (protection & PROT_WRITE) && page < trial->pages; page++)
		memory[page * size] = 0;
	munmap((void *)memory, trial->pages * size);
}

static void copy_pages(const struct trial *trial)
{
	map_pages(trial, PROT_READ | PROT_WRITE);
}

/* The kernel writes breakpoints into any private mapping that could be made executable. */
static void map_probed_page(const struct trial *trial)
{
	map_pages(trial, PROT_READ);
}

static void call_function(const struct trial *trial)
{
	trial->function();
}

static void rename_self(const struct trial *trial)
{
	prctl(PR_SET_NAME, trial->name);
}

/* Probes `count` nops in a row. They have no site, so their program returns at once. */
static bool probe_nops(struct kernel *kernel, int self, pid_t pid, const char *first, size_t count)
{
	struct uprobe_point points[NOP_LIMIT + 1];

	for (size_t i = 0; i < count; i++)
		points[i] = (struct uprobe_point){.offset = self_file_offset(first + i * NOP_SIZE),
						  .site = UINT32_MAX};
	for (size_t done = 0, batch; done < count; done += batch) {
		int link;

		batch = MIN(count - done, uprobes_batch_limit(kernel));
		link = uprobes_attach(kernel, &(struct uprobe_batch){.file_fd = self,
								     .pid = pid,
								     .points = points + done,
								     .count = batch});
		if (link < 0)
			return false;
		uprobes_detach_at_end(kernel, link);
	}
	return true;
}

struct memory_prices prices_of_memory(struct prices *prices)
{
	if (!prices->memory.page_ns) {
		AUTO_CLOSE int self = open(self_path(), O_RDONLY | O_CLOEXEC);
		struct trial trials[] = {
			{copy_pages, 1, self, .pages = 1},
			{copy_pages, 1, self, .pages = 1 + MORE_PAGES},
		};

		time_trials(trials, LENGTH(trials));
		prices->memory = (struct memory_prices){
			trials[0].ns, more_for_each(&trials[1], &trials[0], MORE_PAGES)};
	}
	return prices->memory;
}

static double measure_write(struct prices *prices)
{
	AUTO_CLOSE int self = open(self_path(), O_RDONLY | O_CLOEXEC);
	size_t more = uprobes_batch_limit(prices->kernel) > 1 ? NOP_LIMIT : FEW;
	struct trial trials[] = {
		{map_probed_page, 1, self, .offset = self_file_offset(prices_lone_nop), .pages = 1},
		{map_probed_page, 1, self, .offset = self_file_offset(prices_many_nops),
		 .pages = 1},
	};

	/* A write costs less than copying its page, which is all that is known otherwise. */
	if ((uint64_t)getpagesize() > trials[1].offset - trials[0].offset ||
	    !probe_nops(prices->kernel, self, getpid(), prices_lone_nop, 1) ||
	    !probe_nops(prices->kernel, self, getpid(), prices_many_nops, 1 + more))
		return prices_of_memory(prices).page_ns;
	time_trials(trials, LENGTH(trials));
	return more_for_each(&trials[1], &trials[0], more);
}

struct breakpoint_prices prices_of_breakpoints(struct prices *prices)
{
	prices->write_ns = prices->write_ns ?: measure_write(prices);
	return (struct breakpoint_prices){prices->write_ns, prices_of_memory(prices).page_ns};
}

/* Taking one's own name again is the quickest way to a tracepoint that is quiet on any host. */
double prices_dispatch_ns(struct kernel *kernel)
{
	char name[16] = {};
	struct trial bare = {rename_self, QUICK_REPEATS, .name = name}, hooked = bare;

	prctl(PR_GET_NAME, name);
	time_trials(&bare, 1);
	kernel_attach_empty_hook(kernel);
	time_trials(&hooked, 1);
	return more_for_each(&hooked, &bare, 1);
}

/* 0 if the links could not be made, as when `other` has just ended. */
static double measure_link(struct kernel *kernel, pid_t other)
{
	AUTO_CLOSE int self = open(self_path(), O_RDONLY | O_CLOEXEC);
	size_t more = uprobes_batch_limit(kernel) > 1 ? NOP_LIMIT : FEW;
	struct trial trials[] = {
		{call_function, QUICK_REPEATS, .function = prices_one_link},
		{call_function, QUICK_REPEATS, .function = prices_many_links},
	};

	for (size_t i = 0; i < more; i++)
		if (!probe_nops(kernel, self, other, prices_many_links_site, 1))
			return 0;
	if (!probe_nops(kernel, self, getpid(), prices_one_link_site, 1) ||
	    !probe_nops(kernel, self, getpid(), prices_many_links_site, 1))
		return 0;
	time_trials(trials, LENGTH(trials));
	return more_for_each(&trials[1], &trials[0], more);
}

double prices_link_ns(struct prices *prices, pid_t other)
{
	prices->link_ns = prices->link_ns ?: measure_link(prices->kernel, other);
	return prices->link_ns;
}
