/* What this host charges for the things that probes cause besides hits. Each is measured once. */
#pragma once

#include "budget/breakpoints.h"
#include "kernel/kernel.h"

/* Each includes undoing it. */
struct memory_prices {
	double mapping_ns; /* mapping a page of a file, and giving the process its own copy */
	double page_ns;	   /* the same for each further page */
};

/* Fill in `kernel`. The others are 0 until a function below is asked for them. */
struct prices {
	struct kernel *kernel;
	struct memory_prices memory;
	double write_ns, link_ns;
};

struct memory_prices prices_of_memory(struct prices *prices);

/* The first time, this attaches probes to the tool, which may wait for a grace period. */
struct breakpoint_prices prices_of_breakpoints(struct prices *prices);

/* Getting from a tracepoint into a hook and back, which the hook cannot time by itself. */
double prices_dispatch_ns(struct kernel *kernel);

/* Passing another process's link at a hit. `other` is any process but the tool. */
double prices_link_ns(struct prices *prices, pid_t other);
