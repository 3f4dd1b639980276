/* What is known of the C, C++ and Go runtimes' functions by name alone. Names may be NULL. */
#pragma once

/* Why no placement can measure the function, or NULL. */
const char *known_unmeasurable(const char *symbol);

bool known_never_returns(const char *symbol);

/* Its runtime may run a copy of it, in memory that no file backs. */
bool known_may_be_copied(const char *symbol);

bool known_returns_twice(const char *symbol);

/*
 * Whether calling this libc function lets a program interrupt a running call, as with a signal
 * handler or by cancelling a thread, or load code that could.
 */
bool known_interrupter(const char *symbol);

/* What it does depends on its return address. */
bool known_inspects_caller(const char *symbol);

/* If it names a cold part: where its function's name ends. Else null. */
const char *known_cold_part(const char *symbol);

/* The runtime's function that a Go function resumes at after a recovered panic. */
bool known_go_resumption(const char *symbol);
