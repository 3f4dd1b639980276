/*
 * Loads libplugin.so, from beside the executable, unloads it, and loads it elsewhere. An argument
 * names another file for the second time.
 */
#include "truth.h"

#include <dlfcn.h>

enum {
	LOADS = 2,
	CALLS = 25,
	PAGES = 10
};
static const char PLUGIN[] = "$ORIGIN/libplugin.so";

int main(int argc, char **argv)
{
	long faults = 0;
	begin();
	for (int load = 0; load < LOADS; load++) {
		const char *path = load && argc > 1 ? argv[1] : PLUGIN;
		void *plugin = dlopen(path, RTLD_NOW);
		CHECK(plugin);
		void (*work)(char *, long) = dlsym(plugin, "plugin_work");
		CHECK(work);
		warm();
		for (int i = 0; i < CALLS; i++) {
			char *p = fresh_pages(PAGES);
			COUNT_FAULTS(faults, work(p, PAGES));
		}
		CHECK(dlclose(plugin) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
		/* Occupy the old address, so that the next load cannot reuse it. */
		CHECK(mmap((void *)((size_t)work & -PAGE), PAGE, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
	}
	fact("plugin_work", "calls", LOADS * CALLS);
	checked_fact("plugin_work", "total.minor-faults", LOADS * CALLS * PAGES, faults);
	return 0;
}
