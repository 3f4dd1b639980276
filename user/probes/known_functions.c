#include "probes/known_functions.h"

#include "base/array.h"

#include <string.h>

enum {
	SHORTEST_NAME = 3
};

/* A list is names with a space after each. One that ends in * is a prefix. */
static bool is_listed(const char *list, const char *symbol)
{
	char start[SHORTEST_NAME + 1] = "";

	if (!symbol)
		return false;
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

/* Also matches glibc's internal aliases. For the lists on which a false match is only cautious. */
static bool is_alias_listed(const char *list, const char *symbol)
{
	if (symbol && !strncmp(symbol, "__GI_", strlen("__GI_")))
		symbol += strlen("__GI_");
	return symbol && is_listed(list, symbol + strspn(symbol, "_"));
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
		{"Builtins_* ", "it is a builtin of V8, which may copy it with its breakpoints"},
	};

	if (symbol && !strcmp(symbol, "_start"))
		return "it is where the program starts: nothing calls it, and it never returns";
	if (known_cold_part(symbol))
		return "it is the cold part of a function, which is jumped to and not called";
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (is_alias_listed(kinds[i].names, symbol))
			return kinds[i].reason;
	return nullptr;
}

bool known_never_returns(const char *symbol)
{
	/* Only names that the standards reserve: a program may have an `err` of its own. */
	return is_listed("abort exit _exit _Exit quick_exit pthread_exit __assert_fail "
			 "__stack_chk_fail __stack_chk_fail_local __chk_fail __fortify_fail "
			 "__libc_fatal longjmp _longjmp siglongjmp __longjmp_chk __libc_longjmp "
			 "__libc_siglongjmp _Unwind_Resume __cxa_throw __cxa_rethrow "
			 "__cxa_bad_cast __cxa_bad_typeid __cxa_throw_bad_array_new_length "
			 "__cxa_call_unexpected __cxa_call_terminate __clang_call_terminate "
			 "_ZSt9terminatev runtime.gopanic runtime.throw runtime.panicIndex* "
			 "runtime.panicSlice* runtime.panicdivide runtime.panicshift "
			 "runtime.panicdottype* ",
			 symbol) ||
	       (symbol && !strncmp(symbol, "_ZSt", 4) &&
		!strncmp(symbol + 4 + strspn(symbol + 4, "0123456789"), "__throw_", 8));
}

bool known_never_unwinds(const char *symbol)
{
	return is_listed(
		"malloc calloc realloc free cfree aligned_alloc posix_memalign __libc_malloc "
		"__libc_calloc __libc_realloc __libc_free _ZdlPv* _ZdaPv* "
		"memchr memcmp memcpy memmove mempcpy memrchr memset bcmp __memcpy_chk "
		"__memmove_chk __memset_chk stpcpy strcasecmp strcat strchr strcmp strcpy strcspn "
		"strdup strlen strncasecmp strncmp strncpy strnlen strrchr strspn strstr strtod "
		"strtol strtoll strtoul strtoull wcscmp wcslen wmemchr wmemcmp wmemcpy wmemmove "
		"wmemset tolower toupper __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc "
		"ceil cos exp floor fmod log log2 pow sin sqrt tan "
		"__errno_location __tls_get_addr __dynamic_cast __stack_chk_fail __assert_fail "
		"abort clock_gettime gettimeofday time getenv getpid getrusage madvise mmap munmap "
		"pthread_self pthread_getspecific pthread_mutex_lock pthread_mutex_trylock "
		"pthread_mutex_unlock pthread_mutex_destroy pthread_cond_signal "
		"pthread_cond_broadcast pthread_cond_destroy ",
		symbol);
}

bool known_inspects_caller(const char *symbol)
{
	return is_alias_listed(
		"dlopen dlmopen dlsym dlvsym dl_iterate_phdr backtrace Unwind_Backtrace "
		"mcount fentry__ ",
		symbol);
}

bool known_long_lived(const char *symbol)
{
	return is_listed("main __libc_start_main __libc_start_call_main start_thread ", symbol);
}

bool known_cold_part(const char *symbol)
{
	const char *suffix = symbol ? strstr(symbol, ".cold") : nullptr;

	return suffix && !suffix[5 + strspn(suffix + 5, ".0123456789")];
}

bool known_go_resumption(const char *symbol)
{
	return is_listed("runtime.deferreturn ", symbol);
}
