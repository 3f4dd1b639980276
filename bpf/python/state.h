/* What a walk of CPython's frames keeps, and how it reads the process. */
#pragma once

#include "bpf/python_shared.h"
#include "bpf/stacks/walk.h"

enum {
	PYTHON_DEPTH_LIMIT = 200,
	FRAME_WINDOW_SIZE = 1024,
	STRING_HEADER_ROOM = 64,
	LINE_CHUNK_SIZE = PYTHON_HEAD_SIZE,
};

enum python_stage {
	PYTHON_SEEKS_THREAD,
	PYTHON_READS_FRAME,
	PYTHON_SEEKS_LINE,
	PYTHON_IS_WHOLE,
	PYTHON_HAS_FAILED,
	PYTHON_IS_TOO_DEEP,
};

/* Decodes a co_linetable, up to the entry for one instruction. */
struct line_search {
	__u64 next, left; /* of the table */
	__s64 units;	  /* of bytecode, before the instruction and not yet passed */
	__s32 line;	  /* after the function's first */
	__u32 number, shift;
	bool is_in_number, has_none, is_done;
};

/* A str is read so that its characters land in the text, and its header just before them. */
struct string_copy {
	__u8 room[STRING_HEADER_ROOM];
	struct python_text text;
};

struct python_walk {
	struct python_layout layout;
	enum python_stage stage;
	__u32 tid, generation;
	bool has_passed_entry;
	bool may_be_oldest; /* the main thread, whose pointer may not have been saved yet */
	__u64 program, runtime, thread_pointer, interpreter, thread, frame, c_frame;
	/* The function of the frame that is being read. */
	struct string_copy name, file;
	__u32 number;
	__u64 code, file_string, file_hash, frame_hash;
	struct line_search search;
	__u8 head[PYTHON_HEAD_SIZE + sizeof(__u64)];
	/* Most frames lie just above their callers, and a read costs the same for one as for ten.
	 */
	__u64 window_start, window_size;
	__u8 window[FRAME_WINDOW_SIZE];
	/* From the innermost. */
	__u64 count, hash;
	struct code_location locations[POSITION_COUNT];
	__u64 codes[PYTHON_DEPTH_LIMIT];
	/* The frames that one native frame runs. */
	__u64 group_count, grouped;
	struct python_group {
		__u64 anchor; /* an address in that frame */
		__u64 end;
	} groups[PYTHON_DEPTH_LIMIT];
};

/* `task` is NULL for the running one. Another is read by a helper that only an iterator has. */
static __always_inline bool read_target(struct task_struct *task, void *to, __u32 size, __u64 from)
{
	return !(task ? bpf_copy_from_user_task(to, size, (void *)from, task, 0)
		      : bpf_probe_read_user(to, size, (void *)from));
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_pointer(struct task_struct *task, __u64 address)
{
	__u64 pointer = 0;

	read_target(task, &pointer, sizeof(pointer), address);
	return pointer;
}

/* One read of an object's start costs less than one for each field. */
static __always_inline bool read_head(struct python_walk *python, struct task_struct *task,
				      __u64 object, __u64 size)
{
	return BELOW(size, PYTHON_HEAD_SIZE + 1) && read_target(task, python->head, size, object);
}

#define FIELD_IN(bytes, size, type, offset) (*(type *)&(bytes)[(offset) & ((size) - sizeof(type))])
#define HEAD_FIELD(python, type, offset) FIELD_IN((python)->head, PYTHON_HEAD_SIZE, type, offset)
