/*
 * What is mapped at an address of a process. This reads the kernel's own tree of
 * mappings, so it is right from a process's first instruction, and after every mmap.
 */
#pragma once

#include "bpf/base/state.h"
#include "bpf/base/vma.h"
#include "bpf/profile_shared.h"

enum {
	AREAS_KEPT = 8,
	PATH_DEPTH_LIMIT = 64
};

struct area {
	__u64 start, end, offset;
	__u64 backing; /* see owner_block_key */
	__u32 file;    /* a mapped_file's ID, or one of CODE_* */
	__u8 memory;   /* enum memory, but a thread's stack is anonymous here */
	bool is_code, is_shared, has_table;
};

/* The areas that were last looked up on a CPU. */
struct areas {
	struct areas_age {
		__u64 memory, program;
		__u32 changes, tables;
	} age;
	__u64 count, place;
	struct tree_copy copy;
	struct kept_area {
		struct area area;
		__u64 vma;		/* 0 if it cannot be checked again */
		__u32 changed, checked; /* when, as in `age.changes` */
	} kept[AREAS_KEPT];
	struct area found;
};

const volatile struct profile_settings profile_settings;
struct profile_control profile_control;

HASH(mapped_files, struct file_id, struct mapped_file, MAPPED_FILE_LIMIT);

static __always_inline bool area_holds(const struct area *area, __u64 address)
{
	return address - area->start < area->end - area->start;
}

static __always_inline bool dates_mappings(void)
{
	return bpf_core_field_exists(((struct vm_area_struct___locked *)0)->vm_lock_seq);
}

/* Tells apart processes, and the programs that one runs. */
static __always_inline __u64 program_of(const struct task_struct *task, __u32 tgid)
{
	return ((const struct task_struct___memory *)task)->self_exec_id << 32 | tgid;
}

/*
 * Forgets the areas of another program. Those of this one are checked when they are used. Here and
 * in the other hot paths a task's pointers are read directly, which is slow to verify and fast to
 * run.
 */
static __always_inline void refresh_areas(struct areas *areas, struct task_struct *task)
{
	const void *memory = task->mm;
	const struct mm_struct___sequenced *sequenced = memory;
	const struct mm_struct___counted *counted = memory;
	struct areas_age age = {
		.memory = (__u64)memory,
		.program = program_of(task, task->tgid),
		.tables = profile_control.tables_loaded,
	};

	if (bpf_core_field_exists(sequenced->mm_lock_seq))
		age.changes = sequenced->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(counted->mm_lock_seq))
		age.changes = counted->mm_lock_seq;
	if (!dates_mappings() || age.memory != areas->age.memory ||
	    age.program != areas->age.program || age.tables != areas->age.tables)
		areas->count = 0;
	areas->age = age;
}

struct path_walk {
	struct mapped_file *file;
	const struct dentry *entry;
	const struct mount *mount;
};

LOOP_BODY(add_name, __u32 step, struct path_walk *walk)
{
	const struct dentry *entry = walk->entry, *parent = BPF_CORE_READ(entry, d_parent);
	const struct mount *mount = walk->mount;
	__u64 length = walk->file->length;
	long added;

	if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->entry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		return walk->mount == mount;
	}
	/* A memfd has a name and no parent. */
	if ((entry == parent && step) || !BELOW(length, PATH_ROOM))
		return 1;
	added = bpf_probe_read_kernel_str(walk->file->names + length, NAME_ROOM,
					  BPF_CORE_READ(entry, d_name.name));
	if (added <= 0)
		return 1;
	walk->file->length = length + added;
	walk->entry = parent;
	return 0;
}

/* The path is taken now, since the file may be gone before user space looks. */
static __always_inline struct mapped_file *list_file(const struct file *file)
{
	struct file_id key = file_id_of(file);
	struct mapped_file *listed = find_or_create(&mapped_files, &key);
	struct path_walk walk = {.file = listed};
	__u32 id;

	if (!listed || listed->id)
		return listed;
	id = CODE_FIRST_FILE + __sync_fetch_and_add(&profile_control.files_seen, 1);
	if (__sync_val_compare_and_swap(&listed->id, 0, id))
		return listed;
	walk.entry = BPF_CORE_READ(file, f_path.dentry);
	walk.mount =
		(void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(walk.mount->mnt);
	LOOP(PATH_DEPTH_LIMIT, add_name, &walk);
	return listed;
}

/* Inline, since Linux 6.1 allows a depth of only eight calls. */
static __always_inline void describe_file(struct area *area, const struct file *file)
{
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct mapped_file *listed;
	struct file_id key;

	/* The kernel's own files stand behind shared anonymous memory and System V segments. */
	if (BPF_CORE_READ(inode, i_flags) & S_PRIVATE) {
		area->memory = MEMORY_SHARED;
		return;
	}
	/* Only a profile names files that user space has not opened. */
	key = file_id_of(file);
	listed = profile_settings.profiled ? list_file(file)
					   : bpf_map_lookup_elem(&mapped_files, &key);
	area->memory = MEMORY_FILE;
	area->file = listed ? listed->id : CODE_UNLISTED;
	area->has_table = listed && listed->has_table;
	if (listed && area->is_code)
		listed->has_code = true;
}

static __always_inline void describe_fileless(struct area *area, const struct vm_area_struct *vma,
					      const struct mm_struct___layout *memory)
{
	if (vma->vm_ops) {
		area->memory = MEMORY_OTHER;
		area->file = area->start == (__u64)BPF_CORE_READ(memory, context.vdso) ? CODE_VDSO
										       : CODE_PROBE;
		area->offset = 0;
	} else if (area->start < BPF_CORE_READ(memory, brk) &&
		   area->end > BPF_CORE_READ(memory, start_brk)) {
		area->memory = MEMORY_HEAP;
	} else if (area_holds(area, BPF_CORE_READ(memory, start_stack))) {
		area->memory = MEMORY_STACK;
	}
}

/* Of the mapping in `copy`. */
static __always_inline __u32 last_change_of(const struct tree_copy *copy)
{
	return dates_mappings() ? ((const struct vm_area_struct___locked *)copy)->vm_lock_seq : 0;
}

/* After any mmap or munmap, one read tells this. A new search of the tree would take ten. */
static __always_inline bool is_unchanged(struct areas *areas, const struct kept_area *kept)
{
	const struct vm_area_struct *vma = (void *)&areas->copy;

	return kept->vma &&
	       !bpf_probe_read_kernel(&areas->copy, sizeof(areas->copy), (void *)kept->vma) &&
	       (__u64)vma->vm_mm == areas->age.memory && vma->vm_start == kept->area.start &&
	       vma->vm_end == kept->area.end && last_change_of(&areas->copy) == kept->changed;
}

/* Searches the tree, and keeps what it finds. */
static __always_inline bool load_area(struct areas *areas, struct kept_area *kept, __u64 address)
{
	const struct vm_area_struct *vma = search_tree(&areas->copy, areas->age.memory, address);
	struct area *area = &areas->found;
	__u64 flags;

	kept->area.end = kept->area.start;
	kept->vma = (__u64)vma;
	if (!vma || bpf_probe_read_kernel(&areas->copy, sizeof(areas->copy), vma))
		return false;
	vma = (void *)&areas->copy;
	if ((__u64)vma->vm_mm != areas->age.memory)
		return false;
	flags = vma->vm_flags;
	*area = (struct area){
		.start = vma->vm_start,
		.end = vma->vm_end,
		.offset = vma->vm_pgoff << profile_settings.page_bits,
		.backing = (__u64)vma->vm_file ?: (__u64)vma->anon_vma,
		.memory = MEMORY_ANONYMOUS,
		.is_code = flags & VM_EXEC,
		.is_shared = flags & VM_SHARED,
		.has_table = true,
	};
	if (!area_holds(area, address))
		return false;
	if (vma->vm_file)
		describe_file(area, vma->vm_file);
	else
		describe_fileless(area, vma, (void *)areas->age.memory);
	kept->area = *area;
	kept->checked = areas->age.changes;
	kept->changed = last_change_of(&areas->copy);
	/* It may be changing now, and would not be dated again. */
	if ((__s32)(kept->checked - kept->changed) <= 0)
		kept->vma = 0;
	return true;
}

/* Sets areas->found. False if nothing is mapped there. */
GLOBAL find_area(struct areas *areas, __u64 address)
{
	struct kept_area *kept;
	__u64 at = 0;

	REQUIRE(areas);
	while (at < AREAS_KEPT && at < areas->count && !area_holds(&areas->kept[at].area, address))
		at++;
	areas->place = at < AREAS_KEPT && at < areas->count ? at : AREAS_KEPT;
	/* Read back, or the verifier would check the rest once for each place. */
	at = FRESH(areas->place);
	kept = &areas->kept[(at < AREAS_KEPT ? at : areas->count++) % AREAS_KEPT];
	if (at >= AREAS_KEPT || (kept->checked != areas->age.changes && !is_unchanged(areas, kept)))
		return load_area(areas, kept, address);
	kept->checked = areas->age.changes;
	areas->found = kept->area;
	return true;
}
