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

	if (BELOW(at, PYTHON_DEPTH_LIMIT) && search->python->frames[at].code == search->code)
		search->code = 0;
	return !search->code;
}

GLOBAL is_folded(struct python_walk *python, __u64 code)
{
	struct code_search search = {.code = code};

	REQUIRE(python);
	search.python = python;
	if (python->count >= PYTHON_FOLDING_DEPTH)
		LOOP(python->count, compare_code, &search);
	return !search.code;
}

static __always_inline struct python_frame *last_frame(struct python_walk *python)
{
	__u64 at = python->count - 1;

	return BELOW(at, PYTHON_DEPTH_LIMIT) ? &python->frames[at] : NULL;
}

/* Adds the frame whose function has been read. Its line may have to be sought. */
GLOBAL add_python_frame(struct python_walk *python, __u64 code, __u64 lines)
{
	struct python_frame *frame;
	__u64 *known, hash;
	int number;

	REQUIRE(python);
	hash = mix(mix(python->file_hash, python->name.first_line), hash_text(&python->name));
	python->frame_hash = mix(mix(mix(hash, code), lines), python->search.units);
	known = known_frame(python);
	REQUIRE(known);
	python->count++;
	frame = last_frame(python);
	if (!frame) {
		python->count--;
		return python->stage = PYTHON_IS_TOO_DEEP;
	}
	*frame = (struct python_frame){.code = code};
	code = FRESH(*known);
	if (code >> 32 == python->frame_hash >> 32) {
		frame->point = code;
		return 0;
	}
	number = number_text(&python->file, python->file_hash);
	python->name.file = number;
	if (number >= 0)
		number = number_text(&python->name, hash);
	python->count -= number < 0;
	frame->point = (__u32)number << PYTHON_LINE_BITS | PYTHON_NO_LINE;
	return python->stage = number < 0 ? PYTHON_HAS_FAILED : PYTHON_SEEKS_LINE;
}

static __always_inline void seek_line(struct python_walk *python, struct task_struct *task)
{
	__u64 size = python->search.left < LINE_CHUNK_SIZE ? python->search.left : LINE_CHUNK_SIZE;
	bool is_read = read_head(python, task, python->search.next, size);
	int line = decode_lines(python, is_read ? size : 0);
	struct python_frame *frame = last_frame(python);
	__u64 *known = known_frame(python);

	if (line < 0 || !frame)
		return;
	frame->point = (frame->point & ~PYTHON_NO_LINE) | line;
	if (known && line != PYTHON_NO_LINE)
		*known = python->frame_hash >> 32 << 32 | frame->point;
	python->stage = PYTHON_READS_FRAME;
}

static __always_inline bool read_function(struct python_walk *python, struct task_struct *task,
					  __u64 code, __u64 instruction, __u32 copy_index)
{
	const struct python_layout *layout = &python->layout;
	__u64 name, file, lines, bytecode = code + layout->code.bytecode;

	if (!read_head(python, task, code, layout->code.bytecode))
		return false;
	name = HEAD_FIELD(python, __u64, layout->code.name);
	file = HEAD_FIELD(python, __u64, layout->code.file);
	lines = HEAD_FIELD(python, __u64, layout->code.lines);
	python->name.first_line = HEAD_FIELD(python, __u32, layout->code.first_line);
	/* The interpreter's own shim under __init__, which tracebacks leave out too. */
	if (name == file)
		return name;
	/* The array of copies begins with its length. */
	if (layout->frame.copy_index)
		bytecode = read_pointer(task, HEAD_FIELD(python, __u64, layout->code.copies) +
						      (1 + (__u64)copy_index) * sizeof(__u64));
	python->search = (struct line_search){
		.next = lines + layout->bytes.data,
		.units = positive(instruction - bytecode) / CODE_UNIT_SIZE,
	};
	if (!read_text(python, task, &python->name, name, false))
		return false;
	if (file != python->file_string) {
		read_text(python, task, &python->file, file, true);
		python->file_string = file;
		python->file_hash = hash_text(&python->file);
	}
	if (add_python_frame(python, code, lines) == PYTHON_SEEKS_LINE)
		python->search.left = read_pointer(task, lines + layout->bytes.size);
	return true;
}

/* The frames since the last anchor are run by the native frame that holds this one. */
GLOBAL set_anchor(struct python_walk *python, __u64 anchor)
{
	struct python_frame *frame;

	REQUIRE(python);
	frame = last_frame(python);
	if (frame && !frame->anchor)
		frame->anchor = anchor;
	return 0;
}

static __always_inline void read_frame(struct python_walk *python, struct task_struct *task)
{
	const struct python_layout *layout = &python->layout;
	__u64 frame = python->frame, code;
	bool is_entry;

	if (!frame || !read_head(python, task, frame, layout->frame.size)) {
		python->stage = frame ? PYTHON_HAS_FAILED : PYTHON_IS_WHOLE;
		return;
	}
	python->frame = HEAD_FIELD(python, __u64, layout->frame.previous);
	if (HEAD_FIELD(python, __u8, layout->frame.owner) >= OWNED_BY_INTERPRETER) {
		set_anchor(python, frame);
		return;
	}
	code = HEAD_FIELD(python, __u64, layout->frame.code) & ~(__u64)REFERENCE_TAGS;
	is_entry = layout->frame.is_entry && HEAD_FIELD(python, __u8, layout->frame.is_entry);
	if (!is_folded(python, code) &&
	    !read_function(python, task, code, HEAD_FIELD(python, __u64, layout->frame.instruction),
			   HEAD_FIELD(python, __u32, layout->frame.copy_index))) {
		python->stage = PYTHON_HAS_FAILED;
	} else if (is_entry) {
		set_anchor(python, python->c_frame);
		python->c_frame = read_pointer(task, python->c_frame + layout->c_frame.previous);
	}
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
