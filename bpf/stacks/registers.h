/* Where a thread's registers are: in pt_regs, and above the stack pointer of a signal's return. */
#pragma once

#include "bpf/base/state.h"
#include "bpf/unwind_rule.h"

#if defined(__TARGET_ARCH_x86)

#define SYSTEM_CALL(registers) ((__s32)(registers)->others[13])
#define KEPT_NUMBERS X86_64_KEPT

enum {
	SP_NUMBER = X86_64_SP,
	SIGNAL_PC_AT = 168,
};

/* A hexadecimal digit for each register, from DWARF's number 0 on the right. */
static __always_inline __u64 digit_of(__u64 digits, __u32 number)
{
	return digits >> number % 16 * 4 & 0xf;
}

/* Not for the stack pointer. */
static __always_inline __u64 offset_in_registers(__u32 number)
{
	return digit_of(0x0123678904ed5bca, number) * sizeof(__u64);
}

static __always_inline __u64 offset_in_signal(__u32 number)
{
	return 40 + digit_of(0x76543210fa89becd, number) * sizeof(__u64);
}

#else

#define SYSTEM_CALL(registers) (((const struct pt_regs___arm64 *)(registers))->syscallno)
#define KEPT_NUMBERS ARM64_KEPT

enum {
	SP_NUMBER = ARM64_SP,
	SIGNAL_PC_AT = 568,
};

static __always_inline __u64 offset_in_registers(__u32 number)
{
	return number % 32 * sizeof(__u64);
}

static __always_inline __u64 offset_in_signal(__u32 number)
{
	return 312 + offset_in_registers(number);
}

#endif

enum {
	RESULT_NUMBER = 0 /* rax or x0 */
};

static __always_inline __u32 kept_number(enum kept_register kept)
{
	const __u32 numbers[KEPT_COUNT] = KEPT_NUMBERS;

	return numbers[kept];
}
