/* A dump's lines to a profile's samples. */
#pragma once

#include "simulate/scope.h"

enum {
	COMM_SIZE = 16
};

/* The name that the kernel would give a process with this command line. Returns `comm`. */
char *command_comm(const char *command, char comm[COMM_SIZE]);

/* Adds the sum of these kinds of cost: all of it, or with -r what lies in a region. */
int stacks_add(struct profile *profile, unsigned kinds, const struct scope *scope,
	       const struct dump *dump);
