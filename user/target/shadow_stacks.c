#include "target/shadow_stacks.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <string.h>

bool shadow_stacks_are_possible(pid_t pid)
{
	AUTO_FREE char *host = proc_take_field(fopen("/proc/cpuinfo", "re"), "flags");
	AUTO_FREE char *own = proc_take_field(proc_fopen(pid, "status"), "x86_Thread_features:");

	return (host && strstr(host, " user_shstk")) || (own && strstr(own, "shstk"));
}
