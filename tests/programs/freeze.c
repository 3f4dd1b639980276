/* freeze TID: stops that one thread of its process, says so, and lets it go on at a line of input.
 */
#include "truth.h"

#include <sys/ptrace.h>

int main(int argc, char **argv)
{
	pid_t tid;

	CHECK(argc == 2);
	tid = (pid_t)strtol(argv[1], NULL, 10);
	CHECK(!ptrace(PTRACE_SEIZE, tid, NULL, NULL) && !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL));
	CHECK(waitpid(tid, NULL, __WALL) == tid);
	gate();
	return 0;
}
