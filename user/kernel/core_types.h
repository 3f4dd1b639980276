/* The few kernel types that a BPF object relocates against. */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

/*
 * Writes raw BTF to `fd`, for libbpf's btf_custom_path: each type of `kernel` that has a namesake
 * in `object`, and what those hold by value. Every pointer becomes a pointer to void.
 */
int core_types_write(const struct btf *kernel, const struct btf *object, int fd);

/* Open an object with `options`, fill this for that object, and keep it until that is loaded. */
struct core_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options;
};

int core_types_open(struct core_types *types);
int core_types_fill(const struct core_types *types, const struct bpf_object *object);
void core_types_close(struct core_types *types);
