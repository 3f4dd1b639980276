/* Reads a thread's chain of _PyInterpreterFrames, a step at a time. */
#pragma once

#include "bpf/python/functions.h"
#include "bpf/python/threads.h"

enum {
	/* From this depth on a function is left out if the stack has it already. */
	PYTHON_FOLDING_DEPTH = 128,
	OWNED_BY_INTERPRETER = 3, /* from this owner on, a frame marks an entry from C */
	REFERENCE_TAGS = 3,
	CODE_UNIT_SIZE = 2,
};

struct code_search {
	struct python_walk *python;
	__u64 code;
};

LOOP_BODY(compare_code, __u32 index, struct code_search *search)
{
	__u64 at = search->python->count - 1 - index;

	if (BELOW(at, PYTHON_DEPTH_LIMIT) && search->python->codes[at] == search->code)
		search->code = 0;
	return !search->code;
}

GLOBAL has_code(struct python_walk *python, __u64 code)
{
	struct code_search search = {.code = code};

	REQUIRE(python);
	search.python = python;
	LOOP(python->count, compare_code, &search);
	return !search.code;
}

/* `point` is a function's number, above the line. */
static __always_inline void push_point(struct python_walk *python, __u32 point)
{
	__u64 at = python->count;

	python->stage = PYTHON_IS_TOO_DEEP;
	if (!BELOW(at, PYTHON_DEPTH_LIMIT))
		return;
	python->stage = PYTHON_READS_FRAME;
	python->locations[at] = runtime_location(RUNTIME_PYTHON,
						 python->generation * PYTHON_SLOT_LIMIT +
							 (point >> PYTHON_LINE_BITS),
						 point & PYTHON_NO_LINE);
	python->codes[at] = python->code;
	python->hash = mix(python->hash, point);
	python->count++;
}

static __always_inline bool push_if_known(struct python_walk *python)
{
	const __u64 *known = known_frame(python);
	__u64 entry = known ? FRESH(*known) : 0;
	bool is_known = entry >> 32 == python->frame_hash >> 32;

	if (is_known)
		push_point(python, entry);
	return is_known;
}

/* Adds the frame whose texts have been read, or returns true: its line must be sought first. */
GLOBAL push_by_texts(struct python_walk *python, __u32 first_line)
{
	struct python_text *name;
	__u64 hash;
	int number;

	REQUIRE(python);
	name = &python->name.text;
	hash = mix(mix(python->file_hash, first_line), hash_text(name));
	if (!python->layout.code.version) {
		python->frame_hash = mix(python->frame_hash, hash);
		if (push_if_known(python))
			return false;
	}
	name->first_line = first_line;
	name->file = number = number_text(&python->file.text, python->file_hash);
	if (number >= 0)
		number = number_text(name, hash);
	python->stage = number < 0 ? PYTHON_HAS_FAILED : PYTHON_SEEKS_LINE;
	python->number = number;
	return number >= 0;
}

static __always_inline void seek_line(struct python_walk *python, struct task_struct *task)
{
	__u64 size = python->search.left < LINE_CHUNK_SIZE ? python->search.left : LINE_CHUNK_SIZE;
	bool is_read = read_head(python, task, python->search.next, size);
	int line = decode_lines(python, is_read ? size : 0);
	__u32 point = python->number << PYTHON_LINE_BITS | line;
	__u64 *known = known_frame(python);

	if (line < 0)
		return;
	if (known && is_read && size)
		*known = python->frame_hash >> 32 << 32 | point;
	push_point(python, point);
}

/* With its serial number, a code object that has been met is known without its texts. */
static __always_inline bool read_function(struct python_walk *python, struct task_struct *task,
					  __u64 code, __u64 instruction, __u32 copy_index)
{
	const struct python_layout *layout = &python->layout;
	__u64 name, file, lines, serial, bytecode = code + layout->code.bytecode;

	if (!read_head(python, task, code, layout->code.bytecode))
		return false;
	python->code = code;
	name = HEAD_FIELD(python, __u64, layout->code.name);
	file = HEAD_FIELD(python, __u64, layout->code.file);
	lines = HEAD_FIELD(python, __u64, layout->code.lines);
	/* The interpreter's own shim under __init__, which tracebacks leave out too. */
	if (name == file)
		return name;
	/* The array of copies begins with its length. */
	if (layout->frame.copy_index)
		bytecode = read_pointer(task, HEAD_FIELD(python, __u64, layout->code.copies) +
						      (1 + (__u64)copy_index) * sizeof(__u64));
	instruction = positive(instruction - bytecode) / CODE_UNIT_SIZE;
	serial = layout->code.version ? mix(mix(python->program, python->generation),
					    HEAD_FIELD(python, __u32, layout->code.version))
				      : 0;
	python->frame_hash = mix(mix(mix(serial, code), lines), instruction);
	if (layout->code.version && push_if_known(python))
		return true;
	if (!read_text(layout, task, &python->name, name, false))
		return false;
	if (file != python->file_string) {
		read_text(layout, task, &python->file, file, true);
		python->file_string = file;
		python->file_hash = mix(hash_text(&python->file.text), python->generation);
	}
	if (push_by_texts(python, HEAD_FIELD(python, __u32, layout->code.first_line)))
		python->search = (struct line_search){
			.next = lines + layout->bytes.data,
			.left = read_pointer(task, lines + layout->bytes.size),
			.units = (__s64)instruction,
		};
	return true;
}

/* The frames since the last anchor are run by the native frame that holds this one. */
GLOBAL set_anchor(struct python_walk *python, __u64 anchor)
{
	__u64 at;

	REQUIRE(python);
	at = python->group_count;
	if (python->grouped == python->count || !BELOW(at, PYTHON_DEPTH_LIMIT))
		return 0;
	python->groups[at] = (struct python_group){anchor, python->count};
	python->grouped = python->count;
	python->group_count++;
	return 0;
}

/* The window ends with the frame, and begins no earlier than its page. */
static __always_inline bool show_frame(struct python_walk *python, struct task_struct *task,
				       __u64 frame)
{
	__u64 size = python->layout.frame.size, before = frame % PAGE_SIZE_LEAST;

	if (frame >= python->window_start &&
	    frame + size <= python->window_start + python->window_size)
		return true;
	before -= positive(before - (FRAME_WINDOW_SIZE - PYTHON_HEAD_SIZE));
	size += before;
	python->window_start = frame - before;
	python->window_size = size;
	return BELOW(size, FRAME_WINDOW_SIZE) &&
	       read_target(task, python->window, size, frame - before);
}

#define FRAME_FIELD(python, type, address, field)                                                  \
	FIELD_IN((python)->window, FRAME_WINDOW_SIZE, type,                                        \
		 (address) - (python)->window_start + (python)->layout.frame.field)

static __always_inline void read_frame(struct python_walk *python, struct task_struct *task)
{
	const struct python_layout *layout = &python->layout;
	__u64 frame = python->frame, code;

	/* The last frame may have been added only after its line was sought. */
	if (python->has_passed_entry) {
		set_anchor(python, python->c_frame);
		python->c_frame = read_pointer(task, python->c_frame + layout->c_frame.previous);
		python->has_passed_entry = false;
	}
	if (!frame || !show_frame(python, task, frame)) {
		python->stage = frame ? PYTHON_HAS_FAILED : PYTHON_IS_WHOLE;
		return;
	}
	python->frame = FRAME_FIELD(python, __u64, frame, previous);
	if (FRAME_FIELD(python, __u8, frame, owner) >= OWNED_BY_INTERPRETER) {
		set_anchor(python, frame);
		return;
	}
	code = FRAME_FIELD(python, __u64, frame, code) & ~(__u64)REFERENCE_TAGS;
	python->has_passed_entry =
		layout->frame.is_entry && FRAME_FIELD(python, __u8, frame, is_entry);
	if ((python->count < PYTHON_FOLDING_DEPTH || !has_code(python, code)) &&
	    !read_function(python, task, code, FRAME_FIELD(python, __u64, frame, instruction),
			   FRAME_FIELD(python, __u32, frame, copy_index)))
		python->stage = PYTHON_HAS_FAILED;
}

/* Returns whether the walk has ended. */
static __always_inline bool step_python(struct python_walk *python, struct task_struct *task)
{
	if (python->stage == PYTHON_READS_FRAME)
		read_frame(python, task);
	else if (python->stage == PYTHON_SEEKS_LINE)
		seek_line(python, task);
	else
		seek_thread(python, task);
	return FRESH(python->stage) >= PYTHON_IS_WHOLE;
}
