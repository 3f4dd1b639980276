/* Addresses -> safe, cheap sites. Reads files only; it knows neither processes nor the kernel. */
#pragma once

#include "base/array.h"
#include "bpf/site.h"
#include "symbols/region_match.h"

/* What is known of one file's code. It keeps analyses for later plans, and borrows the ELF. */
struct code_file;

int code_file_open(struct elf_file *elf, struct code_file **opened);
void code_file_close(struct code_file *file);

/*
 * From now on no probe is to go on a call instruction. The kernel would leave its
 * return address off a shadow stack, and the return would then kill the process.
 */
void code_file_avoid_calls(struct code_file *file);

/*
 * Frees the decoded functions, which are most of its memory. A later plan decodes them again. The
 * index of references takes a scan of all the code, so it goes only after `idle_ns` with no use.
 */
void code_file_trim(struct code_file *file, uint64_t now_ns, uint64_t idle_ns);

/* A uretprobe replaces a return address, which harms a program that relies on it. */
enum uretprobe_policy {
	URETPROBES_NEVER,
	URETPROBES_ON_LEAVES, /* see process_is_safe_for_uretprobes */
	URETPROBES_ASKED,     /* wherever it is not certain to crash the program */
};

/*
 * Whether nothing in these files, which are all that a process maps, can install a signal handler,
 * cancel a thread or load code. Only then is a leaf function sure to return as it was called.
 * Never so on arm64, where the kernel emulates a return and a uretprobe would save nothing.
 */
bool process_is_safe_for_uretprobes(struct elf_file *const *files, size_t count);

struct plan_options {
	enum uretprobe_policy uretprobes;
	/*
	 * The most return sites for a function: if it needs them, and if they only save a single
	 * step.
	 */
	size_t caller_limit, cheap_caller_limit;
	int split_argument; /* N of --split argN, or negative */
	bool split_string;
	bool light_markers, has_fast_nop;
	bool calibrates;  /* it may be counted in windows, and a site more costs little */
	bool only_counts; /* a function gets only entries */
	/* The process's files, in any order, where callers may be. */
	struct code_file *const *files;
	size_t file_count;
};

struct site {
	struct code_file *file;	   /* a return site may be in another file */
	uint64_t address;	   /* ELF */
	uint64_t offset;	   /* in the file */
	uint64_t semaphore_offset; /* in the file, or 0 */
	struct site_action action;
	struct return_site returned; /* of a SITE_RETURNED */
	char instruction[16];	     /* its mnemonic, for --dry-run */
};

struct hits {
	uint32_t emulated, stepped;
};

struct call_cost {
	struct hits least, most;
};

#define DELETED_CALLS_ADVICE                                                                       \
	"compilers delete the calls of an empty function even with noinline, so declare it "       \
	"__attribute__((noinline)) and give it the body { asm volatile(\"\"); }"

struct plan {
	ARRAY(struct site) sites; /* none if refused */
	char *refusal;		  /* why it cannot be measured safely and rightly */
	char *missing;		  /* optional: which calls the sites will not see, and the fix */
	char *extra;		  /* optional: which other calls they will see */
	const char *why;	  /* for --dry-run: why its returns are probed this way */
	struct call_cost cost;
	bool asks_for_return_sites; /* at run time: to add unknown callers, or drop idle sites */
	bool is_leaf;		    /* it runs no other function */
};

struct elf_file *code_file_elf(const struct code_file *file);

/* Fails only without memory. */
int plan_region(struct code_file *file, const struct region_match *match,
		const struct plan_options *options, struct plan *plan);

/* The site that sees calls come back to an address, if there can be one. */
int plan_return_site(struct code_file *file, uint64_t return_address, bool is_go,
		     struct plan *plan);
void plan_free(struct plan *plan);
