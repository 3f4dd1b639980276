#include "binaries/stack_regions.h"

#include "base/cleanup.h"
#include "binaries/frame_cache.h"

#include <math.h>
#include <string.h>

static int compare_ranges(const void *left, const void *right)
{
	const struct region_range *a = left, *b = right;

	return COMPARE(a->code.whole_size, b->code.whole_size) ?: COMPARE(a->region, b->region);
}

int stack_regions_add(struct binaries *binaries, struct file *file,
		      const struct region_match *match, uint32_t region)
{
	CLEANUP(extent_free) struct extent extent = {};
	int status;

	if (region == USER_REGION_LIMIT)
		return 0;
	status = extent_find(file->code, match, &extent);
	ARRAY_EACH(range, &extent.ranges) {
		status = status ?: ARRAY_ADD(&file->region_ranges, {*range, region});
		binaries->regions.all.items[region].has_pointer_jump |= range->has_pointer_jump;
	}
	binaries->regions.all.items[region].is_on_stacks |= extent.ranges.count;
	binaries->region_changes++;
	file->has_tail_jumps |= extent.has_tail_jumps;
	return status;
}

void stack_regions_sort(struct file *file)
{
	ARRAY_SORT(&file->region_ranges, compare_ranges);
}

/* A region stays at its innermost place, unless it is certain only further out. */
static int add(struct stack_regions *found, struct stack_region added)
{
	ARRAY_EACH(known, &found->all) {
		size_t later = found->all.items + found->all.count - (known + 1);

		if (known->region != added.region)
			continue;
		if (known->is_certain || !added.is_certain)
			return 0;
		if (later)
			known[1].is_rival &= known->is_rival;
		memmove(known, known + 1, later * sizeof(*known));
		found->all.count--;
		break;
	}
	return ARRAY_ADD(&found->all, added);
}

/* Of all that may have led to a gap's frame. The sets have the bits of its entries. */
struct contest {
	size_t regions;
	double calls;
	uint64_t ruled_out, open;
};

static struct contest contest_in(const struct frame_gap *gap, const struct region_calls *calls)
{
	struct contest contest = {};

	ARRAY_EACH(hidden, &gap->regions) {
		contest.regions += hidden->is_outermost;
		contest.calls += hidden->is_outermost ? calls[hidden->region].count : 0;
	}
	ARRAY_EACH(entry, &gap->entries) {
		const struct region_calls *of = &calls[entry->region];

		contest.calls += entry->is_hidden ? of->count : 0;
		contest.open |= of->is_open ? entry->bit : 0;
		contest.ruled_out |= of->are_none && !of->is_open ? entry->bit : 0;
	}
	/* Its calls include those that the others pass on to it. */
	if (gap->direct_region < USER_REGION_LIMIT)
		contest.calls = fmax(contest.calls, calls[gap->direct_region].count);
	return contest;
}

static struct stack_region judge(const struct hidden_region *hidden, const struct contest *contest,
				 struct region_calls calls)
{
	struct stack_region found = {hidden->region, 1, .is_certain = true};

	if (hidden->is_certain)
		return found;
	found.needs_probes = found.is_certain =
		!calls.are_none && !(hidden->rivals & ~contest->ruled_out);
	if (hidden->rivals & contest->open)
		found.share = 0;
	else if (!found.is_certain)
		found.share = contest->calls > 0 ? fmin(1, calls.count / contest->calls)
						 : 1.0 / (double)contest->regions;
	return found;
}

static int add_gap(const struct frame_gap *gap, const struct known_frame *site,
		   const struct region_calls *calls, struct stack_regions *found)
{
	struct contest contest = contest_in(gap, calls);
	size_t first = found->all.count;
	int status = 0;

	ARRAY_EACH(hidden, &gap->regions) {
		struct stack_region region = judge(hidden, &contest, calls[hidden->region]);

		region.is_rival = hidden->is_rival && found->all.count > first;
		status = status ?: add(found, region);
	}
	ARRAY_EACH(region, &site->pointer_jumpers)
		if (gap->is_by_pointer)
			status = status ?: add(found, (struct stack_region){.region = *region});
	return status;
}

static struct stack_frame readable(struct stack_frame frame)
{
	return frame.file && frame.file->code ? frame : (struct stack_frame){};
}

static int add_frame(struct binaries *binaries, struct stack_frame frame,
		     const struct stack_frame *next, const struct region_calls *calls,
		     struct stack_regions *found)
{
	const struct known_frame *known = frame_cache_find(frame.file, frame.address);
	const struct frame_gap *gap = nullptr;
	struct stack_frame caller;
	struct known_frame *site;

	if (!known)
		return -ENOMEM;
	ARRAY_EACH(region, &known->regions)
		if (add(found, (struct stack_region){*region, 1, .is_certain = true}))
			return -ENOMEM;
	if (!next)
		return 0;
	/* All callers in no file count as one, at an address where the frame's file has no code. */
	caller = readable(*next);
	site = frame_cache_find(caller.file ?: frame.file, caller.address);
	if (site)
		gap = frame_cache_find_gap(binaries, frame, known->function, caller, site);
	return gap ? add_gap(gap, site, calls, found) : -ENOMEM;
}

int stack_regions_find(struct binaries *binaries, const struct stack_frame *frames, size_t count,
		       const struct region_calls *calls, struct stack_regions *found)
{
	int status = 0;

	found->all.count = 0;
	for (size_t i = 0; i < count; i++)
		if (frames[i].file)
			frame_cache_refresh(binaries, frames[i].file);
	for (size_t i = 0; !status && i < count; i++)
		if (frames[i].region)
			status = add(found,
				     (struct stack_region){region_index_of(frames[i].region->id), 1,
							   .is_certain = true});
		else if (readable(frames[i]).file)
			status = add_frame(binaries, frames[i],
					   i + 1 < count ? &frames[i + 1] : nullptr, calls, found);
	return status;
}
