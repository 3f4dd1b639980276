/* Addresses -> safe, cheap sites. Reads files only; it knows neither processes nor the kernel. */
#pragma once

#include "base/array.h"
#include "bpf/site.h"
#include "symbols/region_match.h"

/* What is known of one file's code. It keeps analyses for later plans, and borrows the ELF. */
struct code_file;

int code_file_open(struct elf_file *elf, struct code_file **opened);
void code_file_close(struct code_file *file);

/* Frees the decoded functions, which are most of its memory. A later plan decodes them again. */
void code_file_forget_flows(struct code_file *file);

/* What a process can do that makes it unsafe to replace a return address. */
enum hazard {
	HAZARD_MOVES_STACKS = 1 << 0,	 /* a runtime that moves or walks stacks: Go, a JIT */
	HAZARD_SWITCHES_STACKS = 1 << 1, /* swapcontext, fibers, sigaltstack */
	HAZARD_UNWINDS = 1 << 2,	 /* exceptions or panics */
	HAZARD_SECCOMP = 1 << 3,	 /* a filter, on a kernel whose uretprobe it kills */
	HAZARD_FORBIDDEN = 1 << 4,	 /* --returns exits */
	HAZARD_STRANGERS = 1 << 5,	 /* programs that nobody has judged will run this code */
	HAZARD_CANCELS = 1 << 6, /* it ends threads, which only the C library's cleanups mind */
	HAZARD_YIELDS = 1 << 7,	 /* it has coroutines; comes with one of the first two */
	/* No harm, but a uretprobe has kept the host's links from closing. */
	HAZARD_LONG_CALL = 1 << 8,
};

/*
 * The hazards that follow from the files that a process maps, its executable first. Cheap: it
 * decodes no code. A library that is only mapped, as libstdc++ through jemalloc, adds none.
 */
unsigned hazards_of_files(struct elf_file *const *files, size_t count);

struct plan_options {
	unsigned hazards;   /* enum hazard */
	int split_argument; /* N of --split argN, or negative */
	bool split_string;
	bool light_markers, has_fast_nop;
	/* The process's files, in any order, to follow a tail call through the PLT. */
	struct code_file *const *files;
	size_t file_count;
};

struct site {
	struct code_file *file;	   /* a tail call may end in another file */
	uint64_t address;	   /* ELF */
	uint64_t offset;	   /* in the file */
	uint64_t semaphore_offset; /* in the file, or 0 */
	struct site_action action;
	char instruction[16]; /* its mnemonic, for --dry-run */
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
	bool is_leaf;		  /* it runs no other function */
};

struct elf_file *code_file_elf(const struct code_file *file);

/* Fails only without memory. */
int plan_region(struct code_file *file, const struct region_match *match,
		const struct plan_options *options, struct plan *plan);
void plan_free(struct plan *plan);
