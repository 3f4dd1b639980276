/* What is known of the C, C++ and Go runtimes' functions by name alone. Names may be NULL. */
#pragma once

/* Why no placement can measure the function, or NULL. */
const char *known_unmeasurable(const char *symbol);

bool known_never_returns(const char *symbol);

/* No exception or cancellation leaves it, and it calls nothing of the program's. */
bool known_never_unwinds(const char *symbol);

/* What it does depends on its return address. */
bool known_inspects_caller(const char *symbol);

/* Since Linux 6.13, a call that lasts under a uretprobe can stall the removal of any uprobe. */
bool known_long_lived(const char *symbol);

bool known_cold_part(const char *symbol);

/* The runtime's function that a Go function resumes at after a recovered panic. */
bool known_go_resumption(const char *symbol);
