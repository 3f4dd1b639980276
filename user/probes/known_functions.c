#include "probes/known_functions.h"

#include "base/array.h"

#include <string.h>

enum {
	SHORTEST_NAME = 3
};

/*
 * A list is names with a space after each. One that ends in * is a prefix. Leading underscores
 * are left out, so that glibc's internal aliases match too.
 */
static bool is_listed(const char *list, const char *symbol)
{
	char start[SHORTEST_NAME + 1] = "";

	if (!symbol)
		return false;
	symbol += strspn(symbol, "_");
	strncat(start, symbol, SHORTEST_NAME);
	for (const char *name = list; *start && (name = strstr(name, start)); name++) {
		size_t length = 0;

		if (name != list && name[-1] != ' ')
			continue;
		while (symbol[length] && symbol[length] == name[length])
			length++;
		if (name[length] == '*' ||
		    (name[length] == ' ' && (!symbol[length] || symbol[length] == '@')))
			return true;
	}
	return false;
}

const char *known_unmeasurable(const char *symbol)
{
	static const struct {
		const char *names, *reason;
	} kinds[] = {
		{"setjmp sigsetjmp getcontext vfork libc_vfork ", "it returns twice"},
		{"clone clone3 ", "it returns on two stacks"},
		{"swapcontext setcontext start_context longjmp siglongjmp longjmp_chk "
		 "libc_longjmp libc_siglongjmp jump_fcontext ontop_fcontext Unwind_RaiseException "
		 "Unwind_Resume Unwind_Resume_or_Rethrow Unwind_ForcedUnwind ",
		 "it does not return to its caller"},
		{"restore_rt kernel_rt_sigreturn ",
		 "it is the signal trampoline, which nothing calls"},
		{"dl_runtime_resolve* dl_runtime_profile* dl_tlsdesc_* dl_start_user ",
		 "it is a trampoline of the loader, which is not called as a function"},
	};

	if (symbol && !strcmp(symbol, "_start"))
		return "it is where the program starts: nothing calls it, and it never returns";
	if (known_cold_part(symbol))
		return "it is the cold part of a function, which is jumped to and not called";
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (is_listed(kinds[i].names, symbol))
			return kinds[i].reason;
	return NULL;
}

bool known_never_returns(const char *symbol)
{
	/* Only names that the standards reserve: a program may have an `err` of its own. */
	return is_listed(
		       "abort exit Exit quick_exit stack_chk_fail stack_chk_fail_local assert_fail "
		       "chk_fail fortify_fail libc_fatal longjmp siglongjmp longjmp_chk "
		       "pthread_exit Unwind_Resume cxa_throw cxa_rethrow cxa_bad_cast "
		       "cxa_bad_typeid cxa_throw_bad_array_new_length cxa_call_unexpected "
		       "cxa_call_terminate clang_call_terminate ZSt9terminatev "
		       "runtime.gopanic runtime.throw runtime.panicIndex* runtime.panicSlice* "
		       "runtime.panicdivide runtime.panicshift runtime.panicdottype* ",
		       symbol) ||
	       (symbol && !strncmp(symbol, "_ZSt", 4) &&
		!strncmp(symbol + 4 + strspn(symbol + 4, "0123456789"), "__throw_", 8));
}

bool known_never_unwinds(const char *symbol)
{
	return is_listed(
		"malloc calloc realloc free cfree aligned_alloc posix_memalign libc_malloc "
		"libc_calloc libc_realloc libc_free ZdlPv* ZdaPv* "
		"memchr memcmp memcpy memmove mempcpy memrchr memset bcmp memcpy_chk memmove_chk "
		"memset_chk stpcpy strcasecmp strcat strchr strcmp strcpy strcspn strdup strlen "
		"strncasecmp strncmp strncpy strnlen strrchr strspn strstr strtod strtol strtoll "
		"strtoul strtoull wcscmp wcslen wmemchr wmemcmp wmemcpy wmemmove wmemset "
		"tolower toupper ctype_b_loc ctype_tolower_loc ctype_toupper_loc "
		"ceil cos exp floor fmod log log2 pow sin sqrt tan "
		"errno_location tls_get_addr dynamic_cast stack_chk_fail assert_fail abort "
		"clock_gettime gettimeofday time getenv getpid getrusage madvise mmap munmap "
		"pthread_self pthread_getspecific pthread_mutex_lock pthread_mutex_trylock "
		"pthread_mutex_unlock pthread_mutex_destroy pthread_cond_signal "
		"pthread_cond_broadcast pthread_cond_destroy ",
		symbol);
}

bool known_inspects_caller(const char *symbol)
{
	return is_listed("dlopen dlmopen dlsym dlvsym dl_iterate_phdr backtrace Unwind_Backtrace "
			 "mcount fentry__ ",
			 symbol);
}

bool known_cold_part(const char *symbol)
{
	const char *suffix = symbol ? strstr(symbol, ".cold") : NULL;

	return suffix && !suffix[5 + strspn(suffix + 5, ".0123456789")];
}

bool known_go_resumption(const char *symbol)
{
	return is_listed("runtime.deferreturn ", symbol);
}
