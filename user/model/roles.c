#include "model/roles.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Each list is of globs with spaces between them. */

/* Also any with a colon, such as a memfd, which -r could not name. */
static const char RUNTIME_FILES[] =
	"[[]* *:* ld-* libc.so* libc-[0-9]* libc.musl* libpthread[.-]* libm.so* libm-[0-9]* libmvec.* "
	"librt[.-]* libdl[.-]* libgcc_s.* libstdc++.* libc++* libgomp.* libomp.* libunwind* "
	"libjemalloc* libtcmalloc* libmimalloc* python python[0-9]* libpython* "
	"java libjvm.so libjava.so libjli.so libjimage.so libnio.so libnet.so libzip.so "
	"node nodejs libnode.* libv8* libuv.*";

/* For what is linked statically. C reserves names with a leading underscore for its library. */
static const char RUNTIME_FUNCTIONS[] =
	"[[]* _[_A-Z]* _start _int_* _dl_* malloc calloc realloc free cfree sysmalloc je_* "
	"mem[cms][mpoe][pyvt]* start_thread clone clone3 runtime.* runtime/* internal/* syscall.* "
	"aeshashbody cmpbody countbody indexbody indexbytebody memeqbody gcWriteBarrier gogo";

static const char RUNTIME_STUBS[] =
	"[[]* Interpreter StubRoutines* *adapters* ?table?chunks *Blob *_stub *Runtime1?stub *_Java resolve_*_call g1_*_slow jni_fast_* "
	"RegExp[.:]* Builtin:* BytecodeHandler:* Stub:*";

static const char ENTRY_FUNCTIONS[] = "main *.main *::main MAIN__ *<module>";

static const char STANDARD_NAMESPACES[] =
	"std::* __gnu_cxx::* core::* alloc::* hashbrown::* java.* javax.* jdk.* sun.* com.sun.* kotlin.* scala.*";
static const char STANDARD_GO_PACKAGES[] =
	"archive bufio bytes cmp compress container context crypto database encoding errors fmt "
	"hash html image io iter log maps math mime net os path reflect regexp slices sort "
	"strconv strings sync text time unicode unique vendor";
static const char STANDARD_SOURCES[] = "/usr/include/* /rustc/* */lib/python[0-9]* <frozen* node:*";
static const char PACKAGE_SOURCES[] = "*/site-packages/* */dist-packages/* */node_modules/* "
				      "*/.cargo/registry/* */pkg/mod/* *@v[0-9]*.go";

static const char THREAD_STARTERS[] = "start_thread execute_native_thread_routine";

static const char IDLE_FUNCTIONS[] =
	"epoll_*wait* io_uring_*wait* accept accept4 *.[Aa]ccept pause sigsuspend sigwait* "
	"*sigtimedwait wait wait[34] waitpid waitid *.serve_forever";

/* The JVM's stubs for a monitor that is taken, and java.util.concurrent's locks. */
static const char LOCK_FUNCTIONS[] = "_complete_monitor_locking_Java monitorenter* "
				     "InterpreterRuntime::monitorenter* Reentrant*Lock*.lock*";

static bool is_among(const char *text, const char *globs)
{
	char glob[64];

	for (int length; text && sscanf(globs, "%63s%n", glob, &length) == 1; globs += length)
		if (fnmatch(glob, text, 0) == 0)
			return true;
	return false;
}

static const char *file_name(const struct profile_location *location)
{
	return basename(location->file ?: "[unknown]");
}

const char *role_prefix(const struct profile_location *location)
{
	if (strcmp(file_name(location), "[python]") == 0)
		return "py:";
	return strcmp(file_name(location), "[jit]") == 0 ? "jit:" : nullptr;
}

bool role_is_nameless(const struct profile_location *location)
{
	size_t length = strlen(file_name(location));

	return strncmp(location->function, file_name(location), length) == 0 &&
	       strncmp(location->function + length, "+0x", 3) == 0;
}

/* Past a return type, and the bracket that begins a Rust trait's method. */
static const char *qualified_part(const char *name)
{
	const char *start = name + (*name == '<');
	const char *space = memrchr(start, ' ', strcspn(start, "<("));

	return space && *name != '<' ? space + 1 : start;
}

/* A stripped program has no sources. In C, only a compiler's clones have a dot in their names. */
static bool is_go(const struct profile_location *location)
{
	if (location->source || role_prefix(location))
		return is_among(location->source, "*.go");
	return strchr(location->function, '.') && !role_is_nameless(location) &&
	       !is_among(location->function, "*.cold *.[0-9]* *::*");
}

static bool is_standard(const struct profile_location *location)
{
	char package[32];

	if (is_go(location))
		return sscanf(location->function, "%31[^./]", package) == 1 &&
		       is_among(package, STANDARD_GO_PACKAGES);
	/* A Java method has its package for a source. */
	return is_among(location->source, STANDARD_SOURCES) ||
	       (role_prefix(location) && is_among(location->source, STANDARD_NAMESPACES)) ||
	       is_among(qualified_part(location->function), STANDARD_NAMESPACES);
}

static bool is_runtime(const struct profile_location *location)
{
	if (role_prefix(location))
		return location->source
			       ? is_among(location->source, "<frozen?importlib*") ||
					 is_among(location->function, "*<*comp> *<genexpr>")
			       : is_among(location->function, RUNTIME_STUBS);
	/* Go's assembly has names without a package. */
	return is_among(file_name(location), RUNTIME_FILES) ||
	       is_among(location->function, RUNTIME_FUNCTIONS) ||
	       is_among(location->source, "*runtime/*.s *internal/*.s");
}

enum role role_of(const struct profile_location *location)
{
	if (profile_is_in_kernel(location) || is_runtime(location))
		return ROLE_RUNTIME;
	if (is_among(location->function, ENTRY_FUNCTIONS))
		return ROLE_ENTRY;
	if (is_among(location->source, PACKAGE_SOURCES))
		return ROLE_PACKAGE;
	return is_standard(location) ? ROLE_STANDARD : ROLE_OWN;
}

static bool is_in_library(const struct profile_location *location)
{
	return !role_prefix(location) && strstr(file_name(location), ".so");
}

unsigned role_nearness(const struct profile_location *location)
{
	enum role role = role_of(location);

	if (role == ROLE_RUNTIME)
		return 0;
	if (role_prefix(location))
		return role == ROLE_OWN || role == ROLE_ENTRY ? 4 : 3;
	return (role == ROLE_OWN || role == ROLE_ENTRY) && !is_in_library(location) ? 2 : 1;
}

bool role_starts_threads(const struct profile_location *location)
{
	return is_among(location->function, THREAD_STARTERS);
}

bool role_is_idle(const struct profile_location *location)
{
	const char *name = location->function;

	/* The C library's own symbols are spelt as __GI___wait4 or __libc_accept. */
	if (is_among(name, "__GI_* __libc_*"))
		name = strchr(name + 2, '_');
	return role_of(location) != ROLE_OWN && is_among(name + strspn(name, "_"), IDLE_FUNCTIONS);
}

bool role_takes_lock(const struct profile_location *location)
{
	return is_among(location->function, LOCK_FUNCTIONS);
}

char *role_region(const struct profile_location *location, bool with_program)
{
	const char *file = file_name(location), *name = location->function;
	char *text;
	int length;

	if (role_prefix(location))
		length = asprintf(&text, "%s%s", role_prefix(location), name);
	else if (role_is_nameless(location))
		length = asprintf(&text, "%s:%s", location->file, name + strlen(file) + 1);
	else if (with_program || is_in_library(location))
		length = asprintf(&text, "%s:%s", file, name);
	else
		length = asprintf(&text, "%s", name);
	return length < 0 ? nullptr : text;
}
