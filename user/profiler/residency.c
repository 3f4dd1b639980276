#include "profiler/residency.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	SPAN_PAGES = 512,	   /* of a page table, at the least. No fault maps beyond one. */
	FAULT_AROUND_BYTES = 65536 /* the kernel's default */
};

static constexpr uint64_t PAGEMAP_PRESENT = 1ULL << 63;
static constexpr uint64_t PAGEMAP_FILE = 1ULL << 61; /* or shared memory */
static constexpr uint64_t PAGEMAP_FRAME = (1ULL << 55) - 1;

struct span {
	uint64_t first, count;
	uint64_t entries[SPAN_PAGES];
	bool is_taken[SPAN_PAGES];
};

static bool is_file_page(uint64_t entry)
{
	return entry & PAGEMAP_PRESENT && entry & PAGEMAP_FILE;
}

/*
 * A fault on a file also maps the cached pages around it, and the rest of a large folio. Takes
 * those on one side, and returns how many they are.
 */
static unsigned take_neighbours(struct span *span, uint64_t faulted, int step)
{
	uint64_t around = MAX(FAULT_AROUND_BYTES / getpagesize(), 1);
	unsigned taken = 0;

	for (uint64_t at = faulted + step; at < span->count && !span->is_taken[at]; at += step) {
		bool is_around = (span->first + at) / around == (span->first + faulted) / around;
		bool is_in_folio = is_file_page(span->entries[at - step]) &&
				   (span->entries[at] & PAGEMAP_FRAME) ==
					   (span->entries[at - step] & PAGEMAP_FRAME) + step;

		if (!is_around && !is_in_folio)
			break;
		span->is_taken[at] = is_file_page(span->entries[at]);
		taken += span->is_taken[at];
	}
	return taken;
}

static int add_sum(struct stratum *stratum, size_t tally, struct resident_sum more)
{
	struct resident_sum *sum;

	while (stratum->by_tally.count <= tally)
		if (!ARRAY_PUSH(&stratum->by_tally))
			return -ENOMEM;
	sum = &stratum->by_tally.items[tally];
	*sum = (struct resident_sum){sum->pages + more.pages, sum->faults + more.faults,
				     sum->squares + more.squares, MAX(sum->weight, more.weight)};
	return 0;
}

/* After a pause, only its frame can tell. The pagemap hides frames without CAP_SYS_ADMIN. */
static bool is_replaced(struct page_owner owner, uint64_t entry, uint32_t slice)
{
	uint64_t first_frame = (entry & PAGEMAP_FRAME) >> owner.order << owner.order;

	return owner.has_frame && entry & PAGEMAP_FRAME &&
	       owner.slice != slice % (1U << OWNER_SLICE_BITS) &&
	       owner.frame != first_frame % (1U << OWNER_FRAME_BITS);
}

static int add_sliced(struct residency *residency, struct page_owner owner, double pages)
{
	struct sliced_pages more = {owner.tally, owner.slice, owner.slice_weight,
				    pages * owner.weight * SLICE_PARTS / (SLICE_PARTS - 1)};
	size_t count = residency->sliced.count;
	struct sliced_pages *last = count ? &residency->sliced.items[count - 1] : nullptr;

	if (!owner.tally || owner.slice_weight <= 1)
		return 0;
	if (!last || last->owner != more.owner || last->slice != more.slice)
		return ARRAY_ADD(&residency->sliced, more);
	last->pages += more.pages;
	return 0;
}

static int add_page(struct residency *residency, struct span *span, const struct owned_page *page,
		    uint32_t slice)
{
	uint64_t at = page->number - span->first;
	double pages = 1, size;
	struct stratum *stratum = page->owner.order || is_file_page(span->entries[at])
					  ? &residency->large
					  : &residency->small;

	if (!(span->entries[at] & PAGEMAP_PRESENT) ||
	    is_replaced(page->owner, span->entries[at], slice))
		return 0;
	if (is_file_page(span->entries[at]))
		pages += take_neighbours(span, at, 1) + take_neighbours(span, at, -1);
	size = ldexp(pages, page->owner.order);
	return add_sliced(residency, page->owner, pages)
		       ?: add_sum(stratum, page->owner.tally,
				  (struct resident_sum){pages, pages / size, pages * size,
							page->owner.weight});
}

int residency_add(struct residency *residency, const struct owned_page *pages, size_t count,
		  uint64_t first_mapped, uint64_t end_mapped, struct pagemap pagemap)
{
	int status = 0;

	for (size_t first = 0, end = 0; !status && first < count; first = end) {
		uint64_t start = pages[first].number / SPAN_PAGES * SPAN_PAGES;
		struct span span = {.first = MAX(start, first_mapped)};
		ssize_t size;

		span.count = MIN(start + SPAN_PAGES, end_mapped) - span.first;
		size = (ssize_t)(span.count * sizeof(*span.entries));
		if (pread(pagemap.fd, span.entries, size,
			  (off_t)(span.first * sizeof(*span.entries))) != size)
			return -ESRCH;
		for (; end < count && pages[end].number < span.first + span.count; end++)
			span.is_taken[pages[end].number - span.first] = true;
		for (size_t i = first; !status && i < end; i++)
			status = add_page(residency, &span, &pages[i], pagemap.slice);
	}
	return status;
}

static int merge_stratum(struct stratum *into, const struct stratum *from)
{
	int status = 0;

	ARRAY_EACH(sum, &from->by_tally)
		status = status ?: add_sum(into, sum - from->by_tally.items, *sum);
	return status;
}

int residency_merge(struct residency *into, const struct residency *from)
{
	ARRAY_EACH(sliced, &from->sliced)
		if (ARRAY_ADD(&into->sliced, *sliced))
			return -ENOMEM;
	return merge_stratum(&into->small, &from->small)
		       ?: merge_stratum(&into->large, &from->large);
}

void residency_free(struct residency *residency)
{
	ARRAY_FREE(&residency->small.by_tally);
	ARRAY_FREE(&residency->large.by_tally);
	ARRAY_FREE(&residency->sliced);
}

static double others_of(const struct resident_sum *sum)
{
	return sum->pages * (sum->weight - 1.0);
}

static double variance_of(const struct resident_sum *sum)
{
	return sum->squares * sum->weight * (sum->weight - 1.0);
}

static double finish_stratum(struct stratum *stratum)
{
	ARRAY_EACH(sum, &stratum->by_tally) {
		stratum->others += others_of(sum);
		stratum->variance += variance_of(sum);
	}
	return stratum->by_tally.count && !(stratum->others > 0) ? stratum->by_tally.items->pages
								 : 0;
}

double residency_finish(struct residency *residency)
{
	return finish_stratum(&residency->small) + finish_stratum(&residency->large);
}

static void add_estimate(const struct stratum *stratum, uint32_t tally,
			 struct resident_estimate *estimate)
{
	const struct resident_sum *sum;
	double share, unrecorded, widening;

	if (!tally || tally >= stratum->by_tally.count)
		return;
	sum = &stratum->by_tally.items[tally];
	estimate->pages += sum->pages;
	estimate->faults += sum->faults;
	if (!(stratum->others > 0))
		return;
	share = others_of(sum) / stratum->others;
	unrecorded = stratum->by_tally.items->pages;
	widening = fmax(unrecorded / stratum->others, 1);
	estimate->pages += share * unrecorded;
	/* A heavy sample of another stack takes pages from this one, so it bears a part of that. */
	estimate->variance +=
		widening * widening * fmax(variance_of(sum), share * stratum->variance);
}

struct resident_estimate residency_estimate(const struct residency *residency, uint32_t tally)
{
	struct resident_estimate estimate = {};

	add_estimate(&residency->small, tally, &estimate);
	add_estimate(&residency->large, tally, &estimate);
	return estimate;
}
