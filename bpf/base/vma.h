/*
 * Finds a mapping in the kernel's own tree, without a lock. bpf_find_vma would fail whenever
 * another thread maps memory, and works once per interrupt.
 */
#pragma once

#include "bpf/base/functions.h"
#include "bpf/file_id.h"
#include "vmlinux/memory.h"

#include <bpf/bpf_core_read.h>

enum {
	TREE_HEIGHT_LIMIT = 8
};

/* Room for a node or a mapping: one read costs less than several. */
struct tree_copy {
	__u64 words[32];
};

/* A node is its parent, the last address of each child but the last, and the children. */
GLOBAL_OF(__u64) child_holding(struct tree_copy *copy, __u64 node, __u64 address)
{
	__u64 pivots = MAPLE_TYPE_OF(node) == MAPLE_ARANGE_64 ? MAPLE_ARANGE64_PIVOTS
							      : MAPLE_RANGE64_PIVOTS;
	__u64 at = 1;

	REQUIRE(copy);
	bpf_probe_read_kernel(copy, sizeof(*copy), (void *)(node & ~MAPLE_NODE_MASK));
	while (at <= pivots && copy->words[at] < address && copy->words[at])
		at++;
	return copy->words[pivots + at];
}

/* The tree may change meanwhile, so the caller checks the answer. */
static __always_inline const struct vm_area_struct *search_tree(struct tree_copy *copy, __u64 mm,
								__u64 address)
{
	const struct mm_struct___layout *memory = (void *)mm;
	__u64 node = (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);

	for (int height = 0; node && height < TREE_HEIGHT_LIMIT; height++) {
		bool is_leaf = MAPLE_TYPE_OF(node) == MAPLE_LEAF_64;

		node = child_holding(copy, node, address);
		if (is_leaf)
			return (void *)node;
	}
	return NULL;
}

/* `file` is a mapping's, and may be NULL. Only there has overlayfs put the layer's own file. */
static __always_inline struct file_id file_id_of(const struct file *file)
{
	const struct inode *inode = BPF_CORE_READ(file, f_inode);

	return (struct file_id){(__u64)inode, BPF_CORE_READ(inode, i_ino),
				BPF_CORE_READ(inode, i_generation)};
}
