/* The one rule for "the same file", and the mappings that are reported with it. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/*
 * The kernel's inode behind a mapping, which is what a uprobe binds to. No numbers that user space
 * can see will do: btrfs snapshots share theirs, and overlayfs gives one file several. All zero for
 * no file. It stays the same while anything maps the file or has it open.
 */
struct file_id {
	__u64 inode;		  /* its address in the kernel */
	__u32 number, generation; /* tell it from a later inode at that address */
};

/* A mapping of a file, or executable anonymous memory. */
struct mapped_area {
	__u64 start, end;
	__u64 backing, first_page; /* only for page_owners.h */
	struct file_id file;
	bool is_executable, is_writable, is_shared;
	bool is_of_target;
};

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.inode == b.inode && a.number == b.number && a.generation == b.generation;
}
