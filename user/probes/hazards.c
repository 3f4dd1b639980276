#include "probes/hazards.h"

#include <string.h>

/* A file has the hazard if it imports the symbol, or brings its own. */
static const struct {
	const char *symbol;
	unsigned hazards;
} telltales[] = {
	{"JNI_CreateJavaVM", HAZARD_MOVES_STACKS},
	{"_ZN2v87Isolate10GetCurrentEv", HAZARD_MOVES_STACKS},
	{"_Z13JS_NewContextjP9JSRuntime", HAZARD_MOVES_STACKS},
	{"JSGlobalContextCreate", HAZARD_MOVES_STACKS},
	{"luaJIT_setmode", HAZARD_MOVES_STACKS},
	{"coreclr_initialize", HAZARD_MOVES_STACKS},
	{"mono_jit_init", HAZARD_MOVES_STACKS},
	{"pypy_main_startup", HAZARD_MOVES_STACKS},
	{"jl_gc_collect", HAZARD_MOVES_STACKS},
	{"caml_call_gc", HAZARD_MOVES_STACKS},
	{"enif_alloc", HAZARD_MOVES_STACKS},
	{"hs_init", HAZARD_MOVES_STACKS},
	{"PyInit__greenlet", HAZARD_MOVES_STACKS | HAZARD_YIELDS},
	{"sigaltstack", HAZARD_SWITCHES_STACKS},
	{"makecontext", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"swapcontext", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"jump_fcontext", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"co_switch", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"coro_transfer", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"rb_fiber_resume", HAZARD_SWITCHES_STACKS | HAZARD_YIELDS},
	{"__splitstack_getcontext", HAZARD_SWITCHES_STACKS},
	{"__cxa_throw", HAZARD_UNWINDS},
	{"__cxa_begin_catch", HAZARD_UNWINDS},
	{"_Unwind_RaiseException", HAZARD_UNWINDS},
	{"rust_eh_personality", HAZARD_UNWINDS},
	{"pthread_cancel", HAZARD_CANCELS},
	{"pthread_exit", HAZARD_CANCELS},
};

/* The C library defines the means for every hazard, and uses none of them unasked. */
static const char *const c_libraries[] = {"libc.so", "libc.musl-", "ld-linux", "ld-musl-", nullptr};

/*
 * These throw or switch stacks only for a caller that shows the hazard itself, or only around
 * their own code: operator new in the allocators, asynchronous jobs in libcrypto.
 */
static const char *const passive_libraries[] = {
	"libstdc++.so", "libc++.so",   "libc++abi.so", "libgcc_s.so",  "libunwind",
	"libjemalloc",	"libtcmalloc", "libmimalloc",  "libcrypto.so", nullptr,
};

static bool is_among(struct elf_file *file, const char *const *prefixes)
{
	const char *soname = elf_file_facts(file)->soname;

	for (; soname && *prefixes; prefixes++)
		if (!strncmp(soname, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

static bool uses(struct elf_file *file, const char *symbol)
{
	return elf_file_imports(file, symbol) || elf_file_defines(file, symbol);
}

static bool has_exception_tables(struct elf_file *file)
{
	struct code_range range;

	return elf_file_section(file, ".gcc_except_table", &range);
}

static unsigned hazards_shown(struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	unsigned hazards = 0;

	if (facts->is_go)
		return HAZARD_MOVES_STACKS;
	if (facts->is_static && facts->is_stripped)
		return HAZARD_SWITCHES_STACKS | HAZARD_UNWINDS; /* nothing shows what it links */
	for (size_t i = 0; i < LENGTH(telltales); i++)
		if (telltales[i].hazards & ~hazards && uses(file, telltales[i].symbol))
			hazards |= telltales[i].hazards;
	/* A static C program has the unwinder and a few tables from the C library's cleanups. */
	if (facts->is_static && !uses(file, "__gxx_personality_v0") &&
	    !uses(file, "rust_eh_personality") && !(hazards & HAZARD_CANCELS))
		return hazards & ~HAZARD_UNWINDS;
	return facts->is_program && has_exception_tables(file) ? hazards | HAZARD_UNWINDS : hazards;
}

unsigned hazards_of_files(struct elf_file *const *files, size_t count)
{
	unsigned hazards = 0;

	for (size_t i = 0; i < count; i++)
		if (!is_among(files[i], c_libraries) && !is_among(files[i], passive_libraries))
			hazards |= hazards_shown(files[i]);
	return hazards;
}

unsigned hazards_inside(struct elf_file *file)
{
	if (is_among(file, c_libraries))
		return 0;
	return hazards_shown(file) |
	       (!elf_file_facts(file)->is_program && has_exception_tables(file) ? HAZARD_UNWINDS
										: 0);
}

unsigned hazards_for_code(struct elf_file *file, unsigned hazards)
{
	/* The unwinder stops at a uretprobe, so fgets would never unlock its stream. */
	if (hazards & HAZARD_CANCELS && is_among(file, c_libraries))
		hazards |= HAZARD_UNWINDS;
	return hazards & ~(HAZARD_CANCELS | HAZARD_LONG_CALL);
}

const char *hazards_text(unsigned hazards)
{
	static const struct {
		enum hazard hazard;
		const char *text;
	} texts[] = {
		{HAZARD_FORBIDDEN, "--returns exits was given"},
		{HAZARD_MOVES_STACKS, "the process has a runtime that moves or walks stacks"},
		{HAZARD_SWITCHES_STACKS, "the process may switch stacks"},
		{HAZARD_SECCOMP, "this kernel's uretprobe can kill a process under seccomp"},
		{HAZARD_STRANGERS, "programs that were not examined may run this code"},
	};

	for (size_t i = 0; i < LENGTH(texts); i++)
		if (hazards & texts[i].hazard)
			return texts[i].text;
	return "an exception may pass through it";
}
