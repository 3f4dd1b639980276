/* The register that points to a thread's TLS, as the kernel has saved it. */
#pragma once

#include "vmlinux/types.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___tls {
	unsigned long fsbase;
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___tls {
	struct thread_struct___tls thread;
};

#pragma clang attribute pop

#if defined(__TARGET_ARCH_x86)

#define THREAD_POINTER fsbase
enum {
	PTHREAD_DISTANCE_LIMIT = 0, /* how far below it glibc and musl put a pthread_t */
	THREAD_POINTER_LAGS = false
};

#else

#define THREAD_POINTER uw.tp_value
enum {
	PTHREAD_DISTANCE_LIMIT = 3072,
	THREAD_POINTER_LAGS = true /* a program sets its first itself, and a switch saves that */
};

#endif

static inline __attribute__((always_inline)) __u64 thread_pointer_of(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___tls *)task, thread.THREAD_POINTER);
}
