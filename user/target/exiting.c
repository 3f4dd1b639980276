#include "target/exiting.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <sys/syscall.h>

static long number_in(pid_t tid, const char *file, const char *field)
{
	AUTO_FREE char *text = proc_take_field(proc_fopen(tid, file), field);

	return text ? strtol(text, nullptr, 10) : 0;
}

pid_t exiting_process(pid_t tid)
{
	/* Any other way out is exit_group or a fatal signal. */
	if (number_in(tid, "syscall", "") == SYS_exit && number_in(tid, "status", "Threads:") > 1)
		return 0;
	return (pid_t)number_in(tid, "status", "Tgid:");
}
