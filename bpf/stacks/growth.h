/*
 * Notes the owner of each page that a fault makes resident. A fault that gets no stack does so too,
 * or a page that it took over would stay with the stack that had it before.
 */
#pragma once

#include "bpf/page_owners.h"
#include "bpf/stacks/anatomy.h"

/* Size classes: churn comes back to the same pages, so a new page is more likely to stay. */
enum {
	NEW_PAGE_CLASS = 4,
	MANY_PAGES_CLASS = SIZE_CLASSES - 1,
	HUGE_PAGE_CLASS, /* clearing it costs far more than a stack, so each gets one */
};

/*
 * Their array is aligned, so an entry's address gives the low bits of its frame's number. A kernel
 * with entries of another size gives no frames.
 */
enum {
	STRUCT_PAGE_SIZE = 64
};

/* The pages of the fault that a CPU is recording. */
struct growth {
	struct areas areas;
	struct owner_block_key key;
	__u64 first, end; /* indexes in what backs them */
	struct page_owner owner;
	bool was_owned;
};

MAP(growths, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct growth, 1, 0);
HASH(owner_blocks, struct owner_block_key, struct owner_block, OWNER_BLOCK_LIMIT);

SEC("tp_btf/mm_page_alloc")
int on_page_allocation(const __u64 *arguments)
{
	struct fault *fault;

	if ((__u32)arguments[3] != MIGRATE_MOVABLE || !arguments[0])
		return 0;
	fault = bpf_task_storage_get(&faults, bpf_get_current_task_btf(), 0, 0);
	REQUIRE(fault);
	fault->page = arguments[0];
	fault->order = arguments[1];
	return 0;
}

/* Sets the owner of those pages that are in the block with that number. */
GLOBAL own_block(struct growth *growth, __u64 number)
{
	struct owner_block_key key;
	struct owner_block *block;
	__u64 start = number * OWNER_BLOCK_PAGES, at;

	REQUIRE(growth);
	key = growth->key;
	key.block = number;
	block = bpf_map_lookup_elem(&owner_blocks, &key);
	if (!block && growth->owner.weight) {
		block = find_or_create(&owner_blocks, &key);
		ADD(*(block ? &profile_control.owner_blocks_made
			    : &profile_control.drops[PROFILE_DROP_PAGE]),
		    1);
	}
	REQUIRE(block);
	at = positive(growth->first - start);
#pragma nounroll
	for (int left = OWNER_BLOCK_PAGES; left && start + at < growth->end; left--, at++) {
		if (!BELOW(at, OWNER_BLOCK_PAGES))
			break;
		growth->was_owned = block->pages[at].weight;
		block->pages[at] = growth->owner;
	}
	return 0;
}

struct owning {
	struct growth *growth;
};

LOOP_BODY(own_next_block, __u32 step, struct owning *owning)
{
	return own_block(owning->growth, owning->growth->first / OWNER_BLOCK_PAGES + step);
}

static __always_inline void own_pages(struct growth *growth)
{
	if (!growth->owner.order)
		own_block(growth, growth->first / OWNER_BLOCK_PAGES);
	else
		LOOP((growth->end - 1) / OWNER_BLOCK_PAGES - growth->first / OWNER_BLOCK_PAGES + 1,
		     own_next_block, &(struct owning){growth});
}

/*
 * Takes the pages that the thread's fault brought in from their last owner. They count for no stack
 * yet, or not at all. Returns the fault's size class.
 */
GLOBAL note_growth(__u64 address, __u32 pid, bool is_major, bool counts)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct growth *growth = bpf_map_lookup_elem(&growths, &(__u32){0});
	struct fault *fault = bpf_task_storage_get(&faults, task, 0, 0);
	const struct area *area;
	bool is_mapped_file;
	__u32 order;

	REQUIRE(growth);
	growth->end = 0;
	if (!fault || (fault->address ^ address) >= PAGE_SIZE_LEAST)
		return 0;
	note_cached_counts(fault, (void *)task);
	/* A read that moved no count has mapped the page of zeros, where a page may have been. */
	if (!fault->moved && (fault->access != ACCESS_READ || fault->presence == PAGE_PRESENT ||
			      fault->numa_faults != numa_faults_of((void *)task)))
		return 0;
	refresh_areas(&growth->areas, task);
	area = &growth->areas.found;
	if (!find_area(&growth->areas, address) || cause_of(fault, area, is_major) == CAUSE_SWAP)
		return 0;
	is_mapped_file = area->memory == MEMORY_FILE || area->memory == MEMORY_SHARED;
	/* Anonymous memory has no backing until its first write, which changes no mapping. */
	if (!area->backing)
		growth->areas.count = 0;
	if (!area->backing || (is_mapped_file && !fault->moved))
		return 0;
	order = is_mapped_file ? 0 : fault->order % 32;
	address &= -1ULL << (profile_settings.page_bits + order);
	growth->key = (struct owner_block_key){.backing = area->backing, .pid = pid};
	growth->first = (address - area->start + area->offset) >> profile_settings.page_bits;
	growth->end = growth->first + (1ULL << order);
	growth->owner = (struct page_owner){
		.weight = counts && fault->moved,
		.order = order,
		.slice = profile_control.slice,
		.has_frame = fault->moved >> MM_ANONPAGES & 1 && fault->page &&
			     bpf_core_type_size(struct page) == STRUCT_PAGE_SIZE,
		.frame = fault->page / STRUCT_PAGE_SIZE,
	};
	own_pages(growth);
	if (!growth->owner.weight)
		return growth->end = 0;
	if (order > MANY_PAGES_CLASS)
		return HUGE_PAGE_CLASS;
	if (growth->was_owned)
		return order;
	return order || is_mapped_file ? MANY_PAGES_CLASS : NEW_PAGE_CLASS;
}

/* Gives the pages of note_growth to the stack that has been taken since. */
static __always_inline int attribute_growth(const struct recording *recording, __u32 weight)
{
	struct growth *growth = bpf_map_lookup_elem(&growths, &(__u32){0});
	struct profile_tally *tally;

	REQUIRE(growth);
	tally = growth->end ? bpf_map_lookup_elem(&tallies, &recording->walk.key) : NULL;
	REQUIRE(tally);
	if (!tally->number)
		__sync_val_compare_and_swap(
			&tally->number, 0,
			__sync_fetch_and_add(&profile_control.tallies_numbered, 1) + 1);
	growth->owner.tally = FRESH(tally->number);
	growth->owner.weight = weight;
	if (recording->ended_ns < profile_control.last_part_ns)
		growth->owner.slice_weight = profile_control.slice_weight;
	own_pages(growth);
	return 0;
}

/* Tells user space where a process has the pages now. */
SEC("iter/task_vma")
int list_backed_area(struct bpf_iter__task_vma *iteration)
{
	const struct vm_area_struct *vma = iteration->vma;
	struct mapped_area area;

	REQUIRE(vma);
	__builtin_memset(&area, 0, sizeof(area));
	area.start = vma->vm_start;
	area.end = vma->vm_end;
	area.first_page = vma->vm_pgoff;
	area.backing = (__u64)BPF_CORE_READ(vma, vm_file) ?: (__u64)BPF_CORE_READ(vma, anon_vma);
	bpf_seq_write(iteration->meta->seq, &area, sizeof(area));
	return 0;
}
