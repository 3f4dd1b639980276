/* The parts of Go's runtime that are read from outside, from Go 1.18 on. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

struct go_slice {
	__u64 items, length, capacity;
};

/* The start of runtime.g. Up to `self`, Go's assembly and cgo rely on it. */
struct go_goroutine {
	__u64 stack_start, stack_end, unused[4];
	__u64 thread;		     /* 0 while none runs it */
	__u64 sp, pc, self, context; /* g.sched */
	/* The link register is the first from Go 1.25 on. Before, that is 0 and it is the second.
	 */
	__u64 links[2];
	__u64 others[5];
	/* The status and the ID. Go 1.23 and 1.24 have them one word later. */
	__u64 words[3];
};

/* Offsets of m.curg. A field before it is gone from Go 1.25 on. */
enum {
	GO_M_CURG = 184,
	GO_M_CURG_BEFORE_1_25 = 192,
};

/* One look at a process's goroutines. */
struct goroutine_poll {
	__u64 list;	  /* the address of runtime.allgs; 0 while no poll is under way */
	__u64 elapsed_ns; /* since the process's last one */
	__u32 turn;	  /* counts the process's polls */
	bool has_late_status;
};
