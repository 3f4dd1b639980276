#include "symbols/language_engines.h"

#include "base/array.h"

#include <fnmatch.h>
#include <string.h>

const struct engine_info ENGINES[ENGINE_COUNT] = {
	[ENGINE_CPYTHON] = {{"python3*", "libpython3*"}, .kind = REGION_PYTHON},
	[ENGINE_GO] = {.function_prefix = "runtime.", .has_collected_heap = true},
	[ENGINE_HOTSPOT] = {{"libjvm.so*"}, .kind = REGION_JIT, .has_collected_heap = true},
	[ENGINE_NODE] = {{"node", "nodejs", "libnode.so*"},
			 .kind = REGION_JIT,
			 .has_collected_heap = true},
	[ENGINE_OTHER_JIT] = {{"\\[jit]"}, .kind = REGION_JIT, .has_collected_heap = true},
};

static bool is_of(const struct engine_info *engine, const char *path, const char *function)
{
	for (size_t i = 0; path && i < LENGTH(engine->files) && engine->files[i]; i++)
		if (fnmatch(engine->files[i], basename(path), 0) == 0)
			return true;
	return function && engine->function_prefix &&
	       strncmp(function, engine->function_prefix, strlen(engine->function_prefix)) == 0;
}

enum engine engine_of(const char *path, const char *function)
{
	for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
		if (is_of(&ENGINES[engine], path, function))
			return engine;
	return ENGINE_NONE;
}
