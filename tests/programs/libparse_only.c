/* With LD_PRELOAD, ends a program as soon as argp has judged its command line: 0 if it is good. */
#include <argp.h>
#include <dlfcn.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
error_t argp_parse(const struct argp *parser, int argc, char **argv, unsigned flags, int *end,
		   void *input)
{
	__typeof__(argp_parse) *real = dlsym(RTLD_NEXT, "argp_parse");

	exit(real(parser, argc, argv, flags, end, input) ? 2 : 0);
}
