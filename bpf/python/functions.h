/*
 * Gives a frame's function a number, and finds its line. A function is known by its texts and not
 * by its address, which is reused once it is freed. They are copied now, since the process may be
 * gone before user space looks.
 */
#pragma once

#include "bpf/python/state.h"

enum {
	KNOWN_FRAME_COUNT = 1 << 14,
	FIRST_READ_SIZE = 160,
	/* The bits of a str's state, from its kind on. */
	STRING_WIDTH = 7,
	STRING_IS_COMPACT = 1 << 3,
	STRING_IS_ASCII = 1 << 4,
};

/* The forms of an entry of co_linetable. See InternalDocs/code_objects.md in CPython. */
enum {
	ENTRY_BEGINS = 0x80,
	ENTRY_ONE_LINE = 10, /* to 12: moves on by 0 to 2 lines */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG = 14,
	ENTRY_NO_LINE = 15,
	NUMBER_BITS = 6,
};

HASH(python_numbers, __u64, __u32, PYTHON_SLOT_LIMIT); /* by a text's hash */
/* An array, since a hash map cannot allocate a new stack's many texts within one interrupt. */
MAP(python_texts, BPF_MAP_TYPE_ARRAY, __u32, struct python_slot, PYTHON_SLOT_LIMIT, 0);
/* A cache: half of a frame's hash above its point, in one word, so that it needs no lock. */
MAP(python_known, BPF_MAP_TYPE_ARRAY, __u32, __u64, KNOWN_FRAME_COUNT, 0);

GLOBAL_OF(__u64) hash_text(const struct python_text *text)
{
	__u64 hash;

	REQUIRE(text);
	hash = text->width;
#pragma nounroll
	for (__u32 i = 0; i < PYTHON_TEXT_ROOM / sizeof(__u64) && i * sizeof(__u64) < text->size;
	     i++)
		hash = mix(hash, text->words[i]);
	return hash;
}

/* One read takes the header and a short ASCII text. Of a path that does not fit, the end says most.
 */
static __always_inline bool read_text(const struct python_layout *layout, struct task_struct *task,
				      struct string_copy *copy, __u64 string, bool keeps_end)
{
	struct python_text *text = &copy->text;
	__u64 data = layout->string.ascii_data % STRING_HEADER_ROOM, state, size;
	__u8 *header = (__u8 *)copy + __builtin_offsetof(struct string_copy, text.words) -
		       STRING_HEADER_ROOM + (STRING_HEADER_ROOM - data) % STRING_HEADER_ROOM;
	bool is_read = read_target(task, header, FIRST_READ_SIZE, string);

	if (!is_read)
		read_target(task, header, data, string);
	state = FIELD_IN(header, STRING_HEADER_ROOM, __u32, layout->string.state) >>
		layout->string.kind_shift;
	size = FIELD_IN(header, STRING_HEADER_ROOM, __u64, layout->string.length) *
	       (state & STRING_WIDTH);
	is_read = is_read && state & STRING_IS_ASCII && data + size <= FIRST_READ_SIZE;
	string += state & STRING_IS_ASCII ? data : layout->string.other_data;
	if (!BELOW(size, PYTHON_TEXT_ROOM + 1)) {
		string += keeps_end ? size - PYTHON_TEXT_ROOM : 0;
		size = PYTHON_TEXT_ROOM;
	}
	is_read = state & STRING_IS_COMPACT &&
		  (is_read || read_target(task, text->words, size, string));
	text->words[size / sizeof(__u64)] &= (1ULL << size % sizeof(__u64) * 8) - 1;
	text->size = is_read ? size : 0;
	text->width = state & STRING_WIDTH;
	return is_read;
}

/* Negative if there is no room. The text goes in first, so every number that is found has one. */
GLOBAL number_text(const struct python_text *text, __u64 hash)
{
	__u32 *found = bpf_map_lookup_elem(&python_numbers, &hash), number, count, oldest;

	REQUIRE(text);
	if (found)
		return (int)*found;
	count = python_slots_of(text);
	oldest = profile_control.python.oldest;
	number = profile_control.python.next;
	if (number - oldest < PYTHON_SLOT_LIMIT)
		number = __sync_fetch_and_add(&profile_control.python.next, count);
	if (number - oldest + count > PYTHON_SLOT_LIMIT) {
		ADD(profile_control.drops[PROFILE_DROP_PYTHON_FUNCTION], 1);
		return -1;
	}
	number %= PYTHON_SLOT_LIMIT;
	for (__u32 slot = 0; slot < PYTHON_TEXT_SLOTS && slot < count; slot++) {
		struct python_slot *kept = bpf_map_lookup_elem(
			&python_texts, &(__u32){(number + slot) % PYTHON_SLOT_LIMIT});

		if (kept)
			*kept = ((const struct python_slot *)text)[slot];
	}
	bpf_map_update_elem(&python_numbers, &hash, &(__u32){number}, BPF_NOEXIST);
	return (int)number;
}

LOOP_BODY(decode_line_byte, __u32 index, struct python_walk **context)
{
	struct line_search *search = &(*context)->search;
	__u32 byte = HEAD_FIELD(*context, __u8, index), form = byte >> 3 & 15;

	if (byte & ENTRY_BEGINS) {
		search->is_done = search->units < 0;
		if (search->is_done)
			return 1;
		search->units -= (byte & 7) + 1;
		search->has_none = form == ENTRY_NO_LINE;
		search->is_in_number = form == ENTRY_NO_COLUMNS || form == ENTRY_LONG;
		search->number = search->shift = 0;
		if (form >= ENTRY_ONE_LINE && form < ENTRY_NO_COLUMNS)
			search->line += (__s32)form - ENTRY_ONE_LINE;
	} else if (search->is_in_number) {
		search->number |= byte % (1 << NUMBER_BITS) << search->shift % 32;
		search->shift += NUMBER_BITS;
		search->is_in_number = byte >> NUMBER_BITS;
		if (!search->is_in_number)
			search->line +=
				(__s32)(search->number >> 1) * (search->number & 1 ? -1 : 1);
	}
	return 0;
}

static __always_inline __u64 *known_frame(const struct python_walk *python)
{
	return bpf_map_lookup_elem(&python_known, &(__u32){python->frame_hash % KNOWN_FRAME_COUNT});
}

/* Decodes the `size` bytes in the head. Returns the line after the first, or -1 if it needs more.
 */
GLOBAL decode_lines(struct python_walk *python, __u32 size)
{
	struct python_walk *context;
	struct line_search *search;

	REQUIRE(python);
	context = python;
	search = &python->search;
	LOOP(size, decode_line_byte, &context);
	search->next += size;
	search->left -= size;
	if (size && search->left && !search->is_done)
		return -1;
	return !size || search->units >= 0 || search->has_none ||
			       (__u32)search->line > PYTHON_NO_LINE
		       ? PYTHON_NO_LINE
		       : search->line;
}
