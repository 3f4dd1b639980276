/*
 * One file that callgrind wrote: what a process, or one of its threads, used since the dump before.
 * The target can write to these files, so nothing in them is trusted.
 */
#pragma once

#include "base/array.h"
#include "simulate/context.h"
#include "simulate/cost.h"

#include <stdint.h>
#include <sys/types.h>

/* Calls from one instruction to one function. A call that began before this dump has a count of 0.
 */
struct dump_call {
	const char *caller, *callee; /* contexts */
	const char *object;	     /* the callee's file */
	uint64_t address, count;
	struct cost cost; /* with all that the callee called */
};

/* Consecutive instructions of one source line. */
struct dump_line {
	const char *context, *object, *source;
	uint64_t address, executions; /* of the first instruction */
	uint32_t line;
	struct cost cost;
};

/* Every string lies in `text`, or is empty. Addresses are those of the ELF file. */
struct dump {
	char *text;
	pid_t pid;
	unsigned thread; /* callgrind's number for it, which is used again; 0 for all threads */
	const char *command;
	const char *trigger;		  /* the symbol at whose entry it was written */
	bool is_last;			  /* it was written as the process ended */
	uint64_t first_block, last_block; /* callgrind's clock, which a fork inherits */
	struct cost total;
	ARRAY(struct dump_call) calls;
	ARRAY(struct dump_line) lines;
};

/* Takes over `text`. Gives -EBADMSG if it is malformed or cut short. Free the dump in any case. */
int dump_parse(char *text, struct dump *dump);

/* The same, for a file. Gives -ENODATA if it is empty. */
int dump_read(int folder_fd, const char *name, struct dump *dump);
void dump_free(struct dump *dump);
