/* The contract between the BPF code that reads CPython's frames and user space. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	PYTHON_BUILD_LIMIT = 256,
	PYTHON_SLOT_LIMIT = 1 << 16,
	/* A location's unit is a generation above its function's number. Its offset is the line
	 * after the first. */
	PYTHON_LINE_BITS = 16,
	PYTHON_NO_LINE = (1 << PYTHON_LINE_BITS) - 1,
	PYTHON_TEXT_ROOM = 488,
	/* The fields that are read lie this near the start of their objects. */
	PYTHON_HEAD_SIZE = 256,
};

/* Where one build of the interpreter keeps things. Most are offsets of fields. */
struct python_layout {
	__u64 loop_offset; /* of _PyEval_EvalFrameDefault in the file */
	__u64 runtime_from_loop;
	__u32 first_interpreter, next_interpreter, first_thread;
	struct {
		__u32 next, id, frame;
	} thread;
	/* Before 3.13 a thread's `frame` is a _PyCFrame, on the native stack. */
	struct {
		__u32 frame, previous;
	} c_frame;
	struct {
		__u32 size, previous, code, instruction, owner;
		__u32 is_entry;	  /* only in 3.11, which has no entry frames of their own */
		__u32 copy_index; /* only where each thread has a copy of the bytecode */
	} frame;
	struct {
		__u32 name, file, lines, first_line, copies, bytecode;
		__u32 version; /* a serial number, which 3.11 lacks */
	} code;
	struct {
		__u32 size, data;
	} bytes;
	struct {
		__u32 length, state, kind_shift, ascii_data, other_data;
	} string;
	bool has_c_frames;
};

/* A function's qualified name or a file's path, or as much of it as fits. */
struct python_text {
	__u32 first_line, file; /* of a function; `file` is a text's number */
	__u32 size;		/* in bytes */
	__u32 width;		/* of a character: 1, 2 or 4 */
	__u64 words[PYTHON_TEXT_ROOM / sizeof(__u64) + 1];
};

/* A text takes as many as it needs, and has the number of its first. */
struct python_slot {
	__u64 words[8];
};

/*
 * Slots are handed out in a ring. In a new generation each text is stored anew, so that the slots
 * of the last one can be reused. `next` and `oldest` count on past the ring's end.
 */
struct python_ring {
	__u32 next, oldest, generation;
};

enum {
	PYTHON_TEXT_SLOTS = sizeof(struct python_text) / sizeof(struct python_slot)
};

_Static_assert(sizeof(struct python_text) % sizeof(struct python_slot) == 0, "whole slots");

static inline __u32 python_slots_of(const struct python_text *text)
{
	return (__builtin_offsetof(struct python_text, words) + text->size - 1) /
		       sizeof(struct python_slot) +
	       1;
}
