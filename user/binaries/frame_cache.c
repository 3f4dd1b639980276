#include "binaries/frame_cache.h"

#include "base/cleanup.h"

enum {
	FRAMES_LIMIT = 1 << 16 /* in one file */
};

struct code_files {
	ARRAY(struct code_file *) all;
};

static void free_gap(struct frame_gap *gap)
{
	ARRAY_FREE(&gap->regions);
	ARRAY_FREE(&gap->entries);
}

void frame_cache_free(struct file *file)
{
	struct frame_cache *cache = &file->frames;

	ARRAY_EACH(each, &cache->all) {
		struct known_frame *frame = *each;

		ARRAY_EACH(gap, &frame->gaps)
			free_gap(gap);
		ARRAY_FREE(&frame->regions);
		ARRAY_FREE(&frame->gaps);
		ARRAY_FREE(&frame->seen);
		ARRAY_FREE(&frame->pointer_jumpers);
		free(frame);
	}
	ARRAY_FREE(&cache->all);
	lookup_free(&cache->by_address);
	cache->gap_count = 0;
}

void frame_cache_refresh(const struct binaries *binaries, struct file *file)
{
	struct frame_cache *cache = &file->frames;

	if (cache->region_changes == binaries->region_changes &&
	    cache->all.count + cache->gap_count <= FRAMES_LIMIT)
		return;
	frame_cache_free(file);
	cache->region_changes = binaries->region_changes;
}

struct known_frame *frame_cache_find(struct file *file, uint64_t address)
{
	struct frame_cache *cache = &file->frames;
	struct function_bounds bounds;
	struct known_frame *frame;
	size_t index;

	if (lookup_find(&cache->by_address, &address, sizeof(address), &index))
		return cache->all.items[index];
	frame = calloc(1, sizeof(*frame));
	if (!frame || ARRAY_ADD(&cache->all, frame)) {
		free(frame);
		return nullptr;
	}
	frame->function =
		elf_file_function_at(file->elf, address, &bounds) ? bounds.range.address : address;
	ARRAY_EACH(range, &file->region_ranges)
		if (range_contains(range->code.range, address) &&
		    ARRAY_ADD(&frame->regions, range->region))
			return nullptr;
	return lookup_set(&cache->by_address, &address, sizeof(address), cache->all.count - 1)
		       ? nullptr
		       : frame;
}

static int add_if_it_jumps(struct code_files *files, const struct file *file)
{
	ARRAY_EACH(code, &files->all)
		if (*code == file->code)
			return 0;
	return file->has_tail_jumps ? ARRAY_ADD(&files->all, file->code) : 0;
}

/* A stack does not say which set its process has, so any with both files stands for it. */
static int list_files(const struct binaries *binaries, const struct file *file,
		      const struct file *other, struct code_files *files)
{
	int status = add_if_it_jumps(files, file) ?: add_if_it_jumps(files, other);

	ARRAY_EACH(set, &binaries->file_sets) {
		if (!file_set_has_file(*set, file) || !file_set_has_file(*set, other))
			continue;
		ARRAY_EACH(each, &(*set)->files)
			status = status ?: add_if_it_jumps(files, *each);
		if (files->all.count)
			break;
	}
	return status;
}

static const struct file *file_of(const struct binaries *binaries, const struct code_file *code)
{
	struct file *const *file = binaries->files.items;

	while ((*file)->code != code)
		file++;
	return *file;
}

static const struct region_range *body_at(const struct file *file, uint64_t address)
{
	ARRAY_EACH(range, &file->region_ranges)
		if (range->code.is_body && range->code.range.address == address)
			return range;
	return nullptr;
}

uint32_t region_of_function(const struct file *file, uint64_t address)
{
	const struct region_range *body = body_at(file, address);

	ARRAY_EACH(rival, &file->rivals)
		if (!body && rival->address == address)
			return rival->region;
	return body ? body->region : USER_REGION_LIMIT;
}

static int note_seen(struct known_frame *site, const struct file *file, uint64_t function)
{
	const struct region_range *body = body_at(file, function);
	size_t kept = 0;

	ARRAY_EACH(seen, &site->seen)
		if (seen->file == file->code && seen->address == function)
			return 0;
	if (!body)
		return 0;
	ARRAY_EACH(gap, &site->gaps)
		if (gap->is_limited_to_seen)
			free_gap(gap);
		else
			site->gaps.items[kept++] = *gap;
	site->gaps.count = kept;
	return ARRAY_ADD(&site->seen, {file->code, function})
		       ?: body->code.has_pointer_jump
			  ? ARRAY_ADD(&site->pointer_jumpers, body->region)
			  : 0;
}

/* A hidden call stands at its jump, which an inlined copy or some lines may hold too. */
static int add_hidden(const struct file *file, const struct hidden_call *call,
		      const struct hidden_call **last, struct frame_gap *gap)
{
	ARRAY_EACH(range, &file->region_ranges) {
		struct hidden_region added = {range->region, call->is_certain,
					      .is_outermost = !call->is_certain, call->rivals};

		if (!range_contains(range->code.range,
				    range->code.is_body ? call->function.address : call->jump))
			continue;
		if (*last && !(*last)->is_certain && !call->is_certain) {
			added.is_rival = *last != call && !((*last)->outer & call->bit);
			gap->regions.items[gap->regions.count - 1].is_outermost = added.is_rival;
		}
		if (ARRAY_ADD(&gap->regions, added))
			return -ENOMEM;
		*last = call;
	}
	return 0;
}

static int add_entry(const struct file *file, const struct hidden_call *call, struct frame_gap *gap)
{
	uint32_t region = region_of_function(file, call->function.address);

	return region == USER_REGION_LIMIT
		       ? 0
		       : ARRAY_ADD(&gap->entries,
				   {region, !body_at(file, call->function.address), call->bit});
}

static int fill_gap(const struct binaries *binaries, struct stack_frame frame,
		    struct stack_frame caller, struct known_frame *site, struct frame_gap *gap)
{
	CLEANUP(tail_calls_free) struct tail_calls calls = {};
	const struct hidden_call *last = nullptr;
	struct code_files files = {};
	int status = list_files(binaries, frame.file, caller.file ?: frame.file, &files);

	if (!status && files.all.count)
		status = tail_calls_find(
			&(struct tail_question){
				{frame.file->code, frame.address},
				{caller.file ? caller.file->code : nullptr, caller.address},
				files.all.items,
				files.all.count,
				site->seen.items,
				site->seen.count},
			&calls);
	ARRAY_FREE(&files.all);
	gap->is_by_pointer = calls.is_by_pointer;
	gap->is_limited_to_seen = calls.is_limited_to_seen;
	if (!status && calls.may_be_none) {
		gap->direct_region = region_of_function(frame.file, gap->function);
		status = note_seen(site, frame.file, gap->function);
	}
	ARRAY_EACH(call, &calls.all) {
		const struct file *file = file_of(binaries, call->function.file);

		status = status ?: add_hidden(file, call, &last, gap);
		if (!status && call->is_entry && calls.is_by_pointer)
			status = add_entry(file, call, gap)
					 ?: note_seen(site, file, call->function.address);
	}
	return status;
}

const struct frame_gap *frame_cache_find_gap(const struct binaries *binaries,
					     struct stack_frame frame, uint64_t function,
					     struct stack_frame caller, struct known_frame *site)
{
	struct frame_gap added = {.file_serial = frame.file->serial,
				  .function = function,
				  .direct_region = USER_REGION_LIMIT};

	ARRAY_EACH(gap, &site->gaps)
		if (gap->function == function && gap->file_serial == added.file_serial)
			return gap;
	if (fill_gap(binaries, frame, caller, site, &added) || ARRAY_ADD(&site->gaps, added)) {
		free_gap(&added);
		return nullptr;
	}
	(caller.file ?: frame.file)->frames.gap_count++;
	return &site->gaps.items[site->gaps.count - 1];
}
