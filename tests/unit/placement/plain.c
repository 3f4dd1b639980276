/* A C program. With HANDLER, one that could install a signal handler. */
#include <signal.h>

int main(void)
{
#ifdef HANDLER
	return signal(SIGINT, SIG_DFL) == SIG_ERR;
#else
	return 0;
#endif
}
