/* What a frame's name and file say about whose code it is, and how -r would name it. */
#pragma once

#include "model/profile.h"

/* A stack's events are charged to its functions with the last of these. */
enum role {
	ROLE_RUNTIME,  /* the C library, an interpreter or a collector; never chosen */
	ROLE_ENTRY,    /* where a program or a thread begins */
	ROLE_STANDARD, /* a language's standard library */
	ROLE_PACKAGE,  /* somebody else's, from a package manager */
	ROLE_OWN,
};

enum role role_of(const struct profile_location *location);

/* Higher for code that is more the program's own, and 0 for a runtime's. */
unsigned role_nearness(const struct profile_location *location);

/* The prefix of its kind of region, as "py:"; NULL for a function of an ELF file. */
const char *role_prefix(const struct profile_location *location);

/* Whether it is known only by its file and where it starts. */
bool role_is_nameless(const struct profile_location *location);

/* Whether what it calls is a thread's first function. */
bool role_starts_threads(const struct profile_location *location);

/* Whether a thread that waits in it is waiting for work. */
bool role_is_idle(const struct profile_location *location);

/* Whether a thread that waits in it is waiting for another to release a lock. */
bool role_takes_lock(const struct profile_location *location);

/* The text for -r; NULL without memory. A program's function has a FILE only `with_program`. */
char *role_region(const struct profile_location *location, bool with_program);
