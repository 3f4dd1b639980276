/* The kernel types of mappings and files. A ___suffix adds fields to a type of types.h. */
#pragma once

#include "vmlinux/registers.h"

#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define VM_MAYSHARE 0x80
#define S_PRIVATE 0x200
#define MIGRATE_MOVABLE 1
#define TASK_RSS_EVENTS_THRESH 64

enum {
	MM_FILEPAGES,
	MM_ANONPAGES,
	MM_SWAPENTS,
	MM_SHMEMPAGES,
	NR_MM_COUNTERS
};

/* A pointer to a node of a maple tree carries the node's type in its low byte. */
#define MAPLE_NODE_MASK 0xffULL
#define MAPLE_TYPE_OF(pointer) ((pointer) >> 3 & 0xf)

enum {
	MAPLE_LEAF_64 = 1,
	MAPLE_RANGE_64,
	MAPLE_ARANGE_64,
	MAPLE_RANGE64_PIVOTS = 15,
	MAPLE_ARANGE64_PIVOTS = 9,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct maple_tree {
	void *ma_root;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct inode {
	unsigned int i_flags;
	unsigned long i_ino;
	__u32 i_generation;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	const struct vm_operations_struct *vm_ops;
	struct file *vm_file;
	struct anon_vma *anon_vma;
};

/* From 6.4: the mm_lock_seq at which the mapping was last made, changed or removed. */
struct vm_area_struct___locked {
	unsigned vm_lock_seq;
};

typedef struct {
	void *vdso;
} mm_context_t;

struct mm_struct___layout {
	struct maple_tree mm_mt;
	unsigned long start_code, start_brk, brk, start_stack;
	mm_context_t context;
};

/* From 6.4 to 6.12. */
struct mm_struct___counted {
	int mm_lock_seq;
};

struct mm_struct___sequenced {
	struct seqcount {
		unsigned sequence;
	} mm_lock_seq;
};

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task___steps {
	unsigned long vaddr;
	struct uprobe *active_uprobe;
	struct return_instance *return_instances;
};

/* Up to 6.1, a thread keeps its changes to the process's page counts to itself for a while. */
struct task_rss_stat {
	int events, count[NR_MM_COUNTERS];
};

struct task_struct___memory {
	__u64 self_exec_id;
	int *clear_child_tid;
	unsigned long numa_faults_locality[3];
	struct task_rss_stat rss_stat;
};

struct pt_regs___arm64 {
	__s32 syscallno;
};

#pragma clang attribute pop

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task_vma {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct vm_area_struct *vma;
};
