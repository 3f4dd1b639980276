/* Notes which frames of a native stack are an interpreter's, as the walk passes them. */
#pragma once

#include "bpf/python_shared.h"
#include "bpf/stacks/areas.h"

enum {
	POSITION_COUNT = 256
};

struct interpreter_frames {
	__u32 file, last_asked;
	__u64 loop; /* the address of _PyEval_EvalFrameDefault */
	__u64 count;
	/* Where each ends on the stack, times POSITION_COUNT, plus the index of its caller. */
	__u64 ends[POSITION_COUNT];
};

_Static_assert(POSITION_COUNT - STACK_DEPTH_LIMIT > 0, "an index fits");

/* By file. */
HASH(python_layouts, __u32, struct python_layout, PYTHON_BUILD_LIMIT);

static __always_inline bool reads_python(void)
{
	return profile_settings.reads_python && profile_control.has_python;
}

static __always_inline void forget_interpreter(struct interpreter_frames *frames)
{
	frames->file = frames->last_asked = 0;
	frames->count = 0;
}

/* For a frame in `area` that ends at `end`, whose caller will have the index `position`. */
static __always_inline int note_native_frame(struct interpreter_frames *frames,
					     const struct area *area, __u64 end, __u32 position)
{
	const struct python_layout *layout;
	__u64 loop, count;

	if (!frames->file && frames->last_asked != area->file) {
		frames->last_asked = area->file;
		layout = bpf_map_lookup_elem(&python_layouts, &(__u32){area->file});
		REQUIRE(layout);
		loop = area->start - area->offset + layout->loop_offset;
		frames->loop = loop;
		frames->file = area_holds(area, loop) ? area->file : 0;
		frames->last_asked = 0;
	}
	count = frames->count;
	if (frames->file && frames->file == area->file && BELOW(count, POSITION_COUNT)) {
		frames->ends[count] = end * POSITION_COUNT + position;
		frames->count++;
	}
	return 0;
}
