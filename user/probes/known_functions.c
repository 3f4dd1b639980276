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

/*
 * Also matches glibc's internal aliases. Only for lists where a false match errs on the safe side.
 */
static bool is_alias_listed(const char *list, const char *symbol)
{
	if (symbol && !strncmp(symbol, "__GI_", strlen("__GI_")))
		symbol += strlen("__GI_");
	return symbol && is_listed(list, symbol + strspn(symbol, "_"));
}

static const char RETURNS_TWICE[] = "setjmp sigsetjmp getcontext vfork libc_vfork ";

bool known_returns_twice(const char *symbol)
{
	return is_alias_listed(RETURNS_TWICE, symbol);
}

static const char MAY_BE_COPIED[] = "Builtins_* ";

bool known_may_be_copied(const char *symbol)
{
	return is_alias_listed(MAY_BE_COPIED, symbol);
}

const char *known_unmeasurable(const char *symbol)
{
	static const struct {
		const char *names, *reason;
	} kinds[] = {
		{RETURNS_TWICE, "it returns twice"},
		{"clone clone3 ", "it returns on two stacks"},
		{"swapcontext setcontext start_context longjmp siglongjmp longjmp_chk "
		 "libc_longjmp libc_siglongjmp jump_fcontext ontop_fcontext Unwind_RaiseException "
		 "Unwind_Resume Unwind_Resume_or_Rethrow Unwind_ForcedUnwind ",
		 "it does not return to its caller"},
		{"restore_rt kernel_rt_sigreturn ",
		 "it is the signal trampoline, which nothing calls"},
		{"dl_runtime_resolve* dl_runtime_profile* dl_tlsdesc_* dl_start_user ",
		 "it is a trampoline of the loader, which is not called as a function"},
		{MAY_BE_COPIED, "it is a builtin of V8, which may copy it with its breakpoints"},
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

bool known_interrupter(const char *symbol)
{
	return is_alias_listed(
		/* signal handlers */
		"sigaction libc_sigaction signal bsd_signal sysv_signal ssignal sigset sigvec "
		"profil sprofil monstartup moncontrol syscall "
		/* cancellation, and other threads of control */
		"pthread_cancel clone clone3 ptrace "
		/* new code, also behind the name service and character sets */
		"execl* execv* fexecve dlopen dlmopen dlsym dlvsym mprotect pkey_mprotect iconv_open getaddrinfo* "
		"getnameinfo getpw* getgr* getsp* getsg* gethost* getnet* getserv* getproto* getrpc* "
		"getalias* ether_* initgroups getlogin* glob glob64 wordexp backtrace pthread_exit ",
		symbol);
}

bool known_inspects_caller(const char *symbol)
{
	return is_alias_listed(
		"dlopen dlmopen dlsym dlvsym dl_iterate_phdr backtrace Unwind_Backtrace "
		"mcount fentry__ ",
		symbol);
}

const char *known_cold_part(const char *symbol)
{
	const char *suffix = symbol ? strstr(symbol, ".cold") : nullptr;

	return suffix && !suffix[5 + strspn(suffix + 5, ".0123456789")] ? suffix : nullptr;
}

bool known_go_resumption(const char *symbol)
{
	return is_listed("runtime.deferreturn ", symbol);
}
