/*
 * The page faults of three ways to read a file, from the disk and from the page cache.
 *
 *	REGIONSTAT_OUTPUT=- ./file_faults FILE		or	regionstat stat -- ./file_faults
 *FILE
 */
#include <regionstat.h>

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	STRIDE = 4096
};

static unsigned sum_by_read(int fd)
{
	static unsigned char buffer[16 * STRIDE];
	unsigned sum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, buffer, sizeof(buffer), at)) > 0; at += size)
		for (ssize_t i = 0; i < size; i += STRIDE)
			sum += buffer[i];
	return sum;
}

static unsigned sum_by_mmap(int fd, size_t size, int flags)
{
	const unsigned char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | flags, fd, 0);
	unsigned sum = 0;

	if (bytes == MAP_FAILED)
		err(1, "mmap");
	for (size_t i = 0; i < size; i += STRIDE)
		sum += bytes[i];
	munmap((void *)bytes, size);
	return sum;
}

/* Needs no privilege, but does nothing to a file on tmpfs. */
static void evict(int fd)
{
	fdatasync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

#define MEASURE(name, sum)                                                                         \
	do {                                                                                       \
		unsigned cold, warm;                                                               \
		evict(fd);                                                                         \
		REGIONSTAT_BEGIN(name ", cold");                                                   \
		cold = sum;                                                                        \
		REGIONSTAT_END(name ", cold");                                                     \
		REGIONSTAT_BEGIN(name ", warm");                                                   \
		warm = sum;                                                                        \
		REGIONSTAT_END(name ", warm");                                                     \
		printf("%s: %u %u\n", name, cold, warm);                                           \
	} while (0)

int main(int argc, char **argv)
{
	struct stat file;
	int fd;

	if (argc != 2)
		errx(2, "usage: file_faults FILE");
	fd = open(argv[1], O_RDONLY);
	if (fd < 0 || fstat(fd, &file))
		err(1, "%s", argv[1]);
	MEASURE("read", sum_by_read(fd));
	MEASURE("mmap", sum_by_mmap(fd, file.st_size, 0));
	MEASURE("MAP_POPULATE", sum_by_mmap(fd, file.st_size, MAP_POPULATE));
	return 0;
}
