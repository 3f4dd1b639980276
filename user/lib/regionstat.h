/* SPDX-License-Identifier: 0BSD */
/*
 * Markers for regionstat, and the interface of libregionstat.
 *
 *	REGIONSTAT_BEGIN("parse");  ...  REGIONSTAT_END("parse");
 *	{ REGIONSTAT_SCOPE("parse");  ...  }
 *
 * A name is a string literal without % { | or }. The markers need no library. Where they are not
 * supported, and with -DREGIONSTAT_DISABLE, they compile to nothing.
 */
#ifndef REGIONSTAT_H
#define REGIONSTAT_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * These need -lregionstat. Any thread may call them, but not from a signal handler. Each returns
 * 0 or a negative errno, and then regionstat_error has the cause in words.
 */

/*
 * Starts to measure, once for each process. `events` is a list as for `regionstat stat -e`; NULL
 * takes REGIONSTAT_EVENTS, or else the default set.
 */
int regionstat_start(const char *events);

/* A region with a name that is made at run time. Before the start, both do nothing. */
int regionstat_begin(const char *name);
int regionstat_end(const char *name);

struct regionstat_figures {
	unsigned long long calls, completed;
	unsigned long long total, self; /* of the event */
	double share; /* 1, or the share of the time that they are scaled up from */
};

/*
 * What the calls that have ended so far have used of one event, over all threads. -ENOENT for a
 * region or event that is not known; -ENODATA for an event that is unavailable.
 */
int regionstat_read(const char *region, const char *event, struct regionstat_figures *figures);

/* Writes the result so far. `path` "-" is stderr. `format` NULL follows the path's extension. */
int regionstat_report(const char *path, const char *format);

/* Why this thread's last call failed. */
const char *regionstat_error(void);

/*
 * The rest is no interface for programs. It is what a marked file and the tools that watch it
 * agree on, so a change to it needs a new version and new names.
 */

enum {
	REGIONSTAT_LAYOUT_VERSION = 1,
	REGIONSTAT_LOG_SIZE = 256,
	REGIONSTAT_MARK_BITS = 20,
	REGIONSTAT_PLACE_SHIFT = 4,
	REGIONSTAT_HAND_OVER_NS = 1000000
};

/* One begin or end. The kernel raises the two semaphores while a uprobe names them. */
struct regionstat_mark_v1 {
	unsigned short probed; /* that of its USDT note */
	unsigned short logged; /* makes it write to the log */
	unsigned short version, is_end;
	int stub, name; /* each counts from its own address */
};

struct regionstat_record_v1 {
	unsigned long long ns; /* CLOCK_MONOTONIC */
	/* The stack pointer, above the mark's distance from the file's anchor; both shifted. */
	unsigned long long place;
};

/*
 * A ring for each thread and file. The thread hands it over, by calling a function that a tool
 * has probed, before it overwrites a record and at the first begin of each millisecond.
 */
struct regionstat_log_v1 {
	unsigned long long handed, handed_ns; /* `count` and the time at the last hand-over */
	unsigned long long writer;	      /* the stack pointer of a marker in mid-write */
	/* For the marker alone: the time-stamp counter and the clock at two moments. */
	unsigned long long first_ticks, first_ns, last_ticks, last_ns, tick_ns, ticks_ahead;
	unsigned long long unused;
	unsigned long long born_ns; /* tells it from a log that had its address before */
	unsigned long long count;
	struct regionstat_record_v1 records[REGIONSTAT_LOG_SIZE];
};

/* The assembly below has this size as a number. */
typedef char regionstat_log_size_v1[sizeof(struct regionstat_log_v1) == 4192 ? 1 : -1];

#if defined(REGIONSTAT_DISABLE) || !defined(__GNUC__) || !defined(__linux__) ||                    \
	!defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))

#define REGIONSTAT_BEGIN(name) ((void)sizeof("" name))
#define REGIONSTAT_END(name) ((void)sizeof("" name))
#define REGIONSTAT_SCOPE(name) ((void)sizeof("" name))

#else

/* The assembly is longer than C99 promises, and the casts serve C too. */
#pragma GCC system_header

/* clang-format off */
#ifdef __x86_64__
#define REGIONSTAT_LANDING_ ".byte 0xf3, 0x0f, 0x1e, 0xfa\n" /* endbr64 */
/* Every kernel emulates the first nop. The newest turn a probe on the second into a call. */
#define REGIONSTAT_NOPS_ "nop\n.byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"
#define REGIONSTAT_JUMP_(to) ".byte 0xe9\n.long " to " - . - 4\n"
#define REGIONSTAT_ADDRESS_(of) "{lea " of "(%%rip), %0|lea %0, [rip + " of "]}\n"
#else
#define REGIONSTAT_LANDING_ "hint 34\n" /* bti c */
#define REGIONSTAT_NOPS_ "nop\n"
#define REGIONSTAT_JUMP_(to) "b " to "\n"
#define REGIONSTAT_ADDRESS_(of) "adrp %0, " of "\nadd %0, %0, :lo12:" of "\n"
#endif

#define REGIONSTAT_NOTE_(name, site, semaphore) \
	".balign 4\n.4byte 8, 98f - 97f, 3\n.asciz \"stapsdt\"\n" \
	"97: .8byte " site ", _.stapsdt.base, " semaphore "\n.asciz \"regionstat\"\n" \
	name ".byte 0, 0\n98: .balign 4\n"

/* Opens a section of which the linker keeps one copy, and defines a symbol there. */
#define REGIONSTAT_ONCE_(section, group, align, symbol, kind) \
	".pushsection " section ", " group ", comdat\n.balign " align "\n" \
	".weak " symbol "\n.hidden " symbol "\n.type " symbol ", %" kind "\n" symbol ":\n"

/*
 * The anchor puts the semaphores on a page of their own. The kernel would look for them in the
 * wrong mapping if the linker let two segments share that page.
 */
__asm__(".ifndef _.stapsdt.base\n"
	REGIONSTAT_ONCE_(".stapsdt.base, \"aG\", %progbits", ".stapsdt.base", "1",
			 "_.stapsdt.base", "object")
	".space 1\n.size _.stapsdt.base, 1\n.popsection\n.endif\n"
	".ifndef regionstat_anchor_v1\n"
	REGIONSTAT_ONCE_(".probes, \"awG\", %progbits", "regionstat_v1", "4096",
			 "regionstat_anchor_v1", "object")
	".2byte 0, 0, 1, 0\n.4byte 0, 0\n.popsection\n"
	REGIONSTAT_ONCE_(".tbss.regionstat, \"awTG\", %nobits", "regionstat_v1", "16",
			 "regionstat_thread_log_v1", "tls_object")
	".space 4192\n.size regionstat_thread_log_v1, 4192\n.popsection\n"
	REGIONSTAT_ONCE_(".text.regionstat_hand_over, \"axG\", %progbits", "regionstat_v1", "16",
			 "regionstat_hand_over_v1", "function")
	".cfi_startproc\n" REGIONSTAT_LANDING_ "92: " REGIONSTAT_NOPS_ "ret\n.cfi_endproc\n"
	".size regionstat_hand_over_v1, . - regionstat_hand_over_v1\n.popsection\n"
	".pushsection .note.stapsdt, \"G\", %note, regionstat_v1, comdat\n"
	REGIONSTAT_NOTE_(".ascii \"hand_over\"\n", "92b", "regionstat_anchor_v1")
	".popsection\n.endif\n");

/*
 * A mark, with its name and its stub. The stub's last nop never runs: a uprobe there only raises
 * `logged`. The word after it keeps a linker from folding two stubs into one. With "?" these
 * sections are dropped along with a duplicate of an inline function.
 */
#define REGIONSTAT_MARK_(label, literal, side, is_end) \
	".pushsection .rodata.regionstat, \"a?\", %%progbits\n" \
	"93: .ascii " literal "\n.byte 0\n.popsection\n" \
	".pushsection .text.regionstat, \"ax?\", %%progbits\n.balign 8\n" \
	"94: " REGIONSTAT_LANDING_ "92: " REGIONSTAT_NOPS_ REGIONSTAT_JUMP_("regionstat_watched_v1") \
	"nop\n.4byte " label "f - .\n.popsection\n" \
	".pushsection .probes, \"aw?\", %%progbits\n.balign 16\n" \
	label ": .2byte 0, 0, 1, " is_end "\n.4byte 94b - .\n.4byte 93b - .\n.popsection\n" \
	".pushsection .note.stapsdt, \"?\", %%note\n" \
	REGIONSTAT_NOTE_(".ascii " literal "\n.ascii \"__" side "\"\n", "92b", label "b") \
	".popsection\n"
/* clang-format on */

#define REGIONSTAT_HIDDEN_ __attribute__((__visibility__("hidden")))
#define REGIONSTAT_ALWAYS_                                                                         \
	extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__))
#ifdef __clang__
#define REGIONSTAT_UNCHECKED_ __attribute__((no_sanitize("undefined", "cfi")))
#else
#define REGIONSTAT_UNCHECKED_
#endif
/* Without `inline`, gcc would take a marked function for a large one. */
#if __GNUC__ >= 9 || __clang_major__ >= 11
#define REGIONSTAT_ASM_ __asm__ __volatile__ __inline__
#else
#define REGIONSTAT_ASM_ __asm__ __volatile__
#endif

typedef const volatile struct regionstat_mark_v1 *regionstat_at_v1;

extern REGIONSTAT_HIDDEN_ const char regionstat_anchor_v1[];
extern REGIONSTAT_HIDDEN_ __thread volatile struct regionstat_log_v1 regionstat_thread_log_v1;

/* `place` is 0, or a record that could not be written. */
REGIONSTAT_HIDDEN_ void regionstat_hand_over_v1(volatile struct regionstat_log_v1 *log,
						unsigned long long place);
REGIONSTAT_HIDDEN_ void regionstat_watched_v1(regionstat_at_v1 mark);

/* Defined if libregionstat is loaded. */
__attribute__((__weak__, __visibility__("default"))) void
regionstat_library_v1(regionstat_at_v1 mark, unsigned long stack_pointer);

/* Under a name of its own, since strict C does not declare it. */
__attribute__((__visibility__("default"))) int
regionstat_clock_v1(int clock, long time[2]) __asm__("clock_gettime");

REGIONSTAT_ALWAYS_ unsigned long long regionstat_clock_ns_v1(void)
{
	long time[2] = {0, 0};

	regionstat_clock_v1(1 /* CLOCK_MONOTONIC */, time);
	return (unsigned long long)(time[0] * 1000000000 + time[1]);
}

#ifdef __x86_64__

/*
 * The time-stamp counter costs half of what the clock does, so it stands in for a millisecond
 * after each reading. `tick_ns` has 32 bits of fraction.
 */
REGIONSTAT_ALWAYS_ unsigned long long regionstat_now_v1(volatile struct regionstat_log_v1 *log)
{
	unsigned long long ticks = __builtin_ia32_rdtsc(), ns, took;

	if (__builtin_expect(ticks - log->last_ticks < log->ticks_ahead, 1))
		return log->last_ns + ((ticks - log->last_ticks) * log->tick_ns >> 32);
	ns = regionstat_clock_ns_v1();
	took = __builtin_ia32_rdtsc() - ticks;
	/* The clock is this quick only if nothing came between, and the kernel trusts the counter.
	 */
	if (took > 300)
		return ns;
	log->last_ticks = ticks += took / 2;
	log->last_ns = ns;
	log->ticks_ahead = 0;
	if ((ns - log->first_ns) >> 32 || ticks <= log->first_ticks) {
		log->first_ticks = ticks;
		log->first_ns = ns;
	} else if (ns - log->first_ns >= REGIONSTAT_HAND_OVER_NS) {
		log->tick_ns = ((ns - log->first_ns) << 32) / (ticks - log->first_ticks);
		log->ticks_ahead =
			((unsigned long long)REGIONSTAT_HAND_OVER_NS << 32) / (log->tick_ns + 1);
	}
	return ns;
}

#else
#define regionstat_now_v1(log) regionstat_clock_ns_v1()
#endif

REGIONSTAT_ALWAYS_ void regionstat_write_v1(regionstat_at_v1 mark, unsigned long stack_pointer)
{
	volatile struct regionstat_log_v1 *log = &regionstat_thread_log_v1;
	unsigned long distance = (unsigned long)mark - (unsigned long)regionstat_anchor_v1;
	unsigned long long place =
		stack_pointer >> REGIONSTAT_PLACE_SHIFT << REGIONSTAT_MARK_BITS |
		(distance >> REGIONSTAT_PLACE_SHIFT & ((1UL << REGIONSTAT_MARK_BITS) - 1));
	unsigned long long ns, count;

	/* A signal has interrupted a marker. One at this very depth was left by siglongjmp. */
	if (log->writer && log->writer != stack_pointer) {
		regionstat_hand_over_v1(log, place);
		return;
	}
	log->writer = stack_pointer;
	ns = regionstat_now_v1(log);
	count = log->count;
	if (count - log->handed >= REGIONSTAT_LOG_SIZE ||
	    (!mark->is_end && ns - log->handed_ns >= REGIONSTAT_HAND_OVER_NS)) {
		/* Whatever page faults the log causes come now, not in the region. */
		log->records[REGIONSTAT_LOG_SIZE / 2].ns += 0;
		log->records[REGIONSTAT_LOG_SIZE - 1].place += 0;
		log->born_ns = log->born_ns ? log->born_ns : ns;
		log->handed = count;
		log->handed_ns = ns;
		regionstat_hand_over_v1(log, 0);
		ns = mark->is_end ? ns : regionstat_now_v1(log);
	}
	log->records[count % REGIONSTAT_LOG_SIZE].ns = ns;
	log->records[count % REGIONSTAT_LOG_SIZE].place = place;
	log->count = count + 1;
	log->writer = 0;
}

/* Every stub jumps here. */
__attribute__((__weak__, __used__, __no_instrument_function__)) REGIONSTAT_UNCHECKED_ void
regionstat_watched_v1(regionstat_at_v1 mark)
{
	unsigned long stack_pointer = (unsigned long)__builtin_dwarf_cfa();

	if (mark->logged)
		regionstat_write_v1(mark, stack_pointer);
	if (regionstat_library_v1)
		regionstat_library_v1(mark, stack_pointer);
}

REGIONSTAT_ALWAYS_ REGIONSTAT_UNCHECKED_ void regionstat_pass_v1(regionstat_at_v1 mark)
{
	typedef unsigned __attribute__((__may_alias__)) semaphores;
	typedef void stub(regionstat_at_v1);

	if (__builtin_expect((*(const volatile semaphores *)mark |
			      (unsigned long)regionstat_library_v1) != 0,
			     0)) {
		((stub *)((long)&mark->stub + mark->stub))(mark);
		__asm__ __volatile__(""); /* a tail call would move the stack pointer */
	}
}

REGIONSTAT_ALWAYS_ void regionstat_leave_v1(const regionstat_at_v1 *begin)
{
	regionstat_pass_v1(*begin + 1);
}

#define REGIONSTAT_PASS_(name, marks)                                                              \
	__extension__({                                                                            \
		regionstat_at_v1 regionstat_mark_;                                                 \
		(void)sizeof("" name);                                                             \
		REGIONSTAT_ASM_(REGIONSTAT_ADDRESS_("91f") marks : "=r"(regionstat_mark_));        \
		regionstat_pass_v1(regionstat_mark_);                                              \
		regionstat_mark_;                                                                  \
	})
#define REGIONSTAT_TEXT_(name) #name
#define REGIONSTAT_PASTE_(left, right) left##right
#define REGIONSTAT_SCOPE_NAME_(number) REGIONSTAT_PASTE_(regionstat_scope_, number)

#define REGIONSTAT_BEGIN(name)                                                                     \
	((void)REGIONSTAT_PASS_(name, REGIONSTAT_MARK_("91", REGIONSTAT_TEXT_(name), "begin", "0")))
#define REGIONSTAT_END(name)                                                                       \
	((void)REGIONSTAT_PASS_(name, REGIONSTAT_MARK_("91", REGIONSTAT_TEXT_(name), "end", "1")))
#define REGIONSTAT_SCOPE(name)                                                                     \
	__attribute__((__cleanup__(regionstat_leave_v1), __unused__)) const regionstat_at_v1       \
	REGIONSTAT_SCOPE_NAME_(__COUNTER__) = REGIONSTAT_PASS_(                                    \
		name, REGIONSTAT_MARK_("91", REGIONSTAT_TEXT_(name), "begin", "0")                 \
			      REGIONSTAT_MARK_("95", REGIONSTAT_TEXT_(name), "end", "1"))

#endif

#ifdef __cplusplus
}
#endif

#endif
