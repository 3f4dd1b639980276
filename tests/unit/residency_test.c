#include "profiler/residency.h"

#include "profiler/growth.h"
#include "sample.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum {
	PAGES = 4000,
	SLICE = 7
};

static constexpr uint64_t PRESENT = 1ULL << 63;
static constexpr uint64_t FILE_PAGE = 1ULL << 61;

static uint64_t entries[PAGES];
static struct owned_page owned[PAGES];

/* Returns the pages that no tally stands for. */
static double measure(struct residency *residency, size_t count)
{
	AUTO_CLOSE int pagemap = memfd_create("pagemap", 0);

	assert_int_equal(write(pagemap, entries, sizeof(entries)), sizeof(entries));
	assert_int_equal(
		residency_add(residency, owned, count, 0, PAGES, (struct pagemap){pagemap, SLICE}),
		0);
	return residency_finish(residency);
}

static void a_fault_on_a_file_has_the_rest_of_its_folio(void **)
{
	CLEANUP(residency_free) struct residency residency = {};

	/* Two folios of 64 pages, of which the second was mapped before. */
	for (uint64_t i = 0; i < PAGES; i++)
		entries[i] = i < 128 ? PRESENT | FILE_PAGE | (i < 64 ? 1024 + i : 4096 + i) : 0;
	owned[0] = (struct owned_page){20, {.tally = 1, .weight = 1}};
	owned[1] = (struct owned_page){600, {.tally = 2, .weight = 1}};
	assert_true(measure(&residency, 2) == 0);
	assert_true(residency_estimate(&residency, 1).pages == 64);
	assert_true(residency_estimate(&residency, 2).pages == 0);
}

static void a_huge_page_takes_no_share_of_small_ones(void **)
{
	CLEANUP(residency_free) struct residency residency = {};

	for (uint64_t i = 0; i < PAGES; i++) {
		entries[i] = PRESENT;
		owned[i] = (struct owned_page){i, {.weight = 1}};
		if (i < 512)
			owned[i].owner = (struct page_owner){1, .weight = 8, .order = 9};
	}
	assert_true(measure(&residency, PAGES) == PAGES - 512);
	assert_true(residency_estimate(&residency, 1).pages == 512);
}

static void a_page_that_was_replaced_during_a_pause_has_no_owner(void **)
{
	CLEANUP(residency_free) struct residency residency = {};

	/* The first is in its frame still. Since the third came, every fault has been seen. */
	for (uint32_t i = 0; i < 3; i++) {
		entries[i] = PRESENT | ((1 << 20) + 100 + i);
		owned[i] =
			(struct owned_page){i,
					    {i + 1, .weight = 1, .slice = i < 2 ? 1 : SLICE,
					     .slice_weight = 5, .frame = 100, .has_frame = true}};
	}
	measure(&residency, 3);
	assert_true(residency_estimate(&residency, 1).pages == 1);
	assert_true(residency_estimate(&residency, 2).pages == 0);
	assert_true(residency_estimate(&residency, 3).pages == 1);
	assert_int_equal(residency.sliced.count, 2);
}

/* Ten stacks grow together, in a third of the time, and one slice in eight is seen. */
static void the_error_of_slices_holds_for_a_sum_of_stacks(void **)
{
	enum {
		STACKS = 10,
		SLICES = 30,
		WEIGHT = 8
	};
	unsigned seed = 1, held = 0;

	for (int trial = 0; trial < 200; trial++) {
		struct sliced_pages sliced[STACKS * SLICES];
		struct owner_estimate stacks[STACKS] = {}, sum = {};
		struct slicing slicing = {};
		size_t count = 0;
		double truth = 0;

		for (int slice = 0; slice < SLICES; slice++) {
			slicing_add(&slicing, WEIGHT);
			for (int part = 0; part < WEIGHT; part++) {
				bool grows = rand_r(&seed) % 3 == 0;

				truth += grows * STACKS * 5;
				for (uint32_t i = 0; grows && !part && i < STACKS; i++) {
					sliced[count++] =
						(struct sliced_pages){i, slice, WEIGHT, 5};
					stacks[i].pages += 5;
				}
			}
		}
		unseen_add(&slicing, (struct growth_totals){NAN, NAN}, sliced, count, stacks,
			   STACKS);
		for (int i = 0; i < STACKS; i++)
			sum = (struct owner_estimate){sum.pages + stacks[i].pages,
						      sum.variance + stacks[i].variance};
		held += fabs(sum.pages - truth) <= 1.96 * sqrt(sum.variance);
	}
	assert_true(held >= 180);
}

static void a_burst_in_a_pause_is_left_over_and_in_the_error(void **)
{
	struct owner_estimate stack = {.pages = 10};

	assert_true(unseen_add(&(struct slicing){}, (struct growth_totals){NAN, 1010}, nullptr, 0,
			       &stack, 1) == 1000);
	assert_float_equal(1.96 * sqrt(stack.variance), 1000, 0.01);
}

/* Two stacks have 3,000 and 1,000 pages. The chance of a stack falls, and the second comes last. */
static void the_error_holds_while_weights_change(void **)
{
	unsigned seed = 1, held = 0;

	for (int trial = 0; trial < 200; trial++) {
		CLEANUP(residency_free) struct residency residency = {};
		double pages = 0, variance = 0;

		for (uint64_t i = 0; i < PAGES; i++) {
			uint32_t tally = 1 + i / 1000, weight = 4U << 2 * (i / 1000);

			entries[i] = PRESENT;
			owned[i] = (struct owned_page){i, {.weight = 1}};
			if (rand_r(&seed) % weight == 0)
				owned[i].owner = (struct page_owner){tally, .weight = weight};
		}
		measure(&residency, PAGES);
		for (uint32_t tally = 1; tally <= 3; tally++) {
			pages += residency_estimate(&residency, tally).pages;
			variance += residency_estimate(&residency, tally).variance;
		}
		assert_true(fabs(pages + residency_estimate(&residency, 4).pages - PAGES) < 0.01);
		held += fabs(pages - 3000) <= 1.96 * sqrt(variance);
	}
	assert_true(held >= 180);
}

static char *render_growth_in(char *function)
{
	AUTO_SNAPSHOT snapshot = sample_empty();
	struct profile_sample sample = {.observed = 1, .value = 4096};
	struct profile *profile = &snapshot.profile;
	uint32_t location;

	assert_false(profile_begin(profile, "resident-growth", UNIT_BYTES) ||
		     profile_add_location(profile, &(struct profile_location){.function = function},
					  &location) ||
		     profile_descend(profile, &sample.frame, location) ||
		     profile_add_sample(profile, &sample) || growth_note_collector(&snapshot));
	return sample_render(&snapshot, nullptr, nullptr, 0);
}

static void a_collected_heap_is_warned_of_above_the_ranking(void **)
{
	AUTO_FREE char *go = render_growth_in("runtime.mallocgc"), *c = render_growth_in("malloc");

	assert_has(go, "cannot locate a leak\n");
	assert_has(go, "not the code that leaks");
	assert_true(strstr(go, "garbage collector") < strstr(go, "runtime.mallocgc"));
	assert_lacks(c, "garbage collector");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fault_on_a_file_has_the_rest_of_its_folio),
		cmocka_unit_test(a_huge_page_takes_no_share_of_small_ones),
		cmocka_unit_test(the_error_holds_while_weights_change),
		cmocka_unit_test(a_page_that_was_replaced_during_a_pause_has_no_owner),
		cmocka_unit_test(the_error_of_slices_holds_for_a_sum_of_stacks),
		cmocka_unit_test(a_burst_in_a_pause_is_left_over_and_in_the_error),
		cmocka_unit_test(a_collected_heap_is_warned_of_above_the_ranking),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
