/* Resources that are released when their variable goes out of scope. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(release) __attribute__((cleanup(release)))
#define AUTO_FREE CLEANUP(cleanup_memory)
#define AUTO_CLOSE CLEANUP(cleanup_fd)
#define AUTO_FCLOSE CLEANUP(cleanup_stream)
#define AUTO_CLOSEDIR CLEANUP(cleanup_directory)

/* Moves a resource out of its variable, leaving `empty` behind. */
#define TAKE_OR(variable, empty)                                                                   \
	({                                                                                         \
		typeof(variable) taken_ = (variable);                                              \
		(variable) = (empty);                                                              \
		taken_;                                                                            \
	})
#define TAKE(pointer) TAKE_OR(pointer, nullptr)
#define TAKE_FD(fd) TAKE_OR(fd, -1)

static inline void cleanup_memory(void *pointer_address)
{
	free(*(void **)pointer_address);
}

static inline void cleanup_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void cleanup_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}
