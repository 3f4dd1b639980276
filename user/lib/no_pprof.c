/* The library makes no profiles. This keeps the one writer that needs protobuf out of it. */
#include "output/profile/formats.h"

int pprof_write(FILE *stream, const struct snapshot *snapshot)
{
	(void)stream, (void)snapshot;
	return -ENOTSUP;
}
