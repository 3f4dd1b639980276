/* Loads the library that is named twice, from two memfds with one name, and calls both copies. */
#include "truth.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>

enum {
	COPIES = 2,
	CALLS = 25
};

int main(int argc, char **argv)
{
	void (*work[COPIES])(char *, long);

	CHECK(argc == 2);
	for (int copy = 0; copy < COPIES; copy++) {
		int fd = memfd_create("plugin", 0);
		char path[32];

		CHECK(sendfile(fd, open(argv[1], O_RDONLY), NULL, 1 << 30) > 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		void *plugin = dlopen(path, RTLD_NOW);
		CHECK(plugin);
		work[copy] = dlsym(plugin, "plugin_work");
		CHECK(work[copy]);
	}
	begin();
	for (int i = 0; i < COPIES * CALLS; i++)
		work[i % COPIES](NULL, 0);
	fact("plugin_work", "calls", COPIES * CALLS);
	return 0;
}
