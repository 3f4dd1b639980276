/* The few kernel types that a BPF object relocates against. */
#pragma once

#include <bpf/btf.h>

/*
 * Writes raw BTF to `fd`, for libbpf's btf_custom_path: each type of `kernel` that has a namesake
 * in `object`, and what those hold by value. Every pointer becomes a pointer to void.
 */
int core_types_write(const struct btf *kernel, const struct btf *object, int fd);
