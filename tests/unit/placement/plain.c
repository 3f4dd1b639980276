/* A C program. With ALTERNATE_STACK, one that may run its signal handlers on another stack. */
#include <signal.h>
#include <stddef.h>

int main(void)
{
#ifdef ALTERNATE_STACK
	return sigaltstack(NULL, NULL);
#else
	return 0;
#endif
}
