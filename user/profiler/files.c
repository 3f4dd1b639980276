#include "profiler/files.h"

#include "base/cleanup.h"
#include "binaries/identity.h"
#include "stacks/unwind_rules.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	RULE_PAGE_SIZE = 1 << RULE_PAGE_BITS,
	/* No one file may take the room of all. */
	NEW_RULES_MOST = RULE_LIMIT / 8,
	FILE_BLOCKS_MOST = RULE_BLOCK_LIMIT / 4,
	UNKNOWN_RULE = 1, /* its number */
};

/* Cuts a file's rows into blocks. */
struct packer {
	struct profile_files *files;
	struct rule_block_key key;
	struct rule_block block;
	unsigned count;
	uint32_t rule_limit;
};

static int number_rule(struct profile_files *files, const struct unwind_rule *rule, uint32_t limit,
		       size_t *index)
{
	*index = UNKNOWN_RULE;
	if (lookup_find(&files->rules, rule, sizeof(*rule), index) || files->rule_count >= limit)
		return 0;
	*index = files->rule_count;
	return stack_sampler_set_rule(files->stack_sampler, files->rule_count++, rule)
		       ?: lookup_set(&files->rules, rule, sizeof(*rule), *index);
}

static int send_block(struct packer *packer, uint32_t end)
{
	unsigned count = TAKE_OR(packer->count, 0);

	if (!count)
		return 0;
	if (packer->files->by_id.items[packer->key.file].blocks.count == FILE_BLOCKS_MOST)
		return -ENOSPC;
	packer->block.end = end;
	memset(packer->block.rows + count, 0xff,
	       (RULE_BLOCK_ROWS - count) * sizeof(struct rule_row));
	return ARRAY_ADD(&packer->files->by_id.items[packer->key.file].blocks, packer->key)
		       ?: stack_sampler_set_block(packer->files->stack_sampler, &packer->key,
						  &packer->block);
}

/* From `start` in the current page on, `rule` holds. */
static int add_start(struct packer *packer, uint32_t start, uint16_t rule)
{
	struct rule_row *rows = packer->block.rows;
	int status = 0;

	if (packer->count && rows[packer->count - 1].start == start)
		packer->count--;
	if (packer->count && rows[packer->count - 1].rule == rule)
		return 0;
	if (packer->count == RULE_BLOCK_ROWS) {
		status = send_block(packer, start);
		packer->key.part++;
	}
	rows[packer->count++] = (struct rule_row){start, rule};
	return status;
}

static int add_row(struct packer *packer, const struct unwind_row *row, uint64_t offset)
{
	uint64_t end = MIN(offset + row->range.size, UINT32_MAX);
	size_t rule;
	int status = number_rule(packer->files, &row->rule, packer->rule_limit, &rule);

	for (uint64_t at = offset; !status && at < end; at = (at | (RULE_PAGE_SIZE - 1)) + 1) {
		if (!packer->count || packer->key.page != at >> RULE_PAGE_BITS) {
			status = send_block(packer, RULE_PAGE_SIZE)
					 ?: add_start(packer, 0, RULE_FRAME_POINTER);
			packer->key.page = at >> RULE_PAGE_BITS;
			packer->key.part = 0;
		}
		status = status ?: add_start(packer, at % RULE_PAGE_SIZE, rule);
		if (!status && end >> RULE_PAGE_BITS == packer->key.page)
			status = add_start(packer, end % RULE_PAGE_SIZE, RULE_FRAME_POINTER);
	}
	return status;
}

static void forget_blocks(const struct profile_files *files, struct profile_file *file)
{
	ARRAY_EACH(key, &file->blocks)
		stack_sampler_forget_block(files->stack_sampler, key);
	ARRAY_FREE(&file->blocks);
}

/* Stacks are cut at a file whose table does not fit. */
static int load_table(struct profile_files *files, uint32_t id, struct elf_file *elf)
{
	CLEANUP(unwind_table_free) struct unwind_table table = {};
	struct packer packer = {.files = files,
				.key.file = id,
				.rule_limit = MIN(files->rule_count + NEW_RULES_MOST, RULE_LIMIT)};
	int status =
		unwind_rules_make(elf, &table) ?: runtime_frames_see_file(files->runtimes, id, elf);
	uint64_t offset;

	if (status)
		return status;
	ARRAY_EACH(row, &table.rows)
		if (!status && elf_file_offset(elf, row->range.address, &offset))
			status = add_row(&packer, row, offset);
	status = status ?: send_block(&packer, RULE_PAGE_SIZE);
	if (!status && id != CODE_VDSO)
		status = stack_sampler_identify(files->stack_sampler, elf_file_fd(elf), true, &id);
	if (status)
		forget_blocks(files, &files->by_id.items[packer.key.file]);
	files->tables_unfit += status != 0;
	return 0;
}

static struct profile_file *file_numbered(struct profile_files *files, uint32_t id)
{
	while (files->by_id.count <= id)
		if (!ARRAY_PUSH(&files->by_id))
			return nullptr;
	return &files->by_id.items[id];
}

static struct timespec modified(int fd)
{
	struct stat about = {};

	fstat(fd, &about);
	return about.st_mtim;
}

/* Code in what is no ELF file, as a JIT's memfd, is left to frame pointers. */
static int open_code(struct profile_files *files, uint32_t id, int fd, const char *path, int root,
		     bool needs_table)
{
	struct profile_file *file = file_numbered(files, id);
	char *copy = file && !file->elf ? strdup(path) : nullptr;
	struct error ignored;

	if (!copy)
		return file && file->elf ? 0 : -ENOMEM;
	free(file->path);
	file->path = copy;
	file->was_sought = true;
	file->modified = modified(fd);
	if (elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, root, &file->elf, &ignored) ==
	    -ENOEXEC)
		stack_sampler_identify(files->stack_sampler, fd, true, &id);
	return file->elf && needs_table ? load_table(files, id, file->elf) : 0;
}

/* Every 64-bit process has the same one as the tool. Its section headers come last. */
static int open_vdso(struct profile_files *files)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	AUTO_CLOSE int copy = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (copy < 0 ||
	    write(copy, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0)
		return 0;
	return open_code(files, CODE_VDSO, copy, "[vdso]", -1, true);
}

int profile_files_open(struct profile_files *files)
{
	size_t first;

	return number_rule(files, &(struct unwind_rule){.kind = RULE_FRAME_POINTER}, RULE_LIMIT, &first) ?: number_rule(files, &(struct unwind_rule){.kind = RULE_UNKNOWN}, RULE_LIMIT, &first)
		       ?: runtime_frames_open(files->binaries, files->stack_sampler, &files->runtimes) ?: open_vdso(files);
}

static struct file *binary_with(const struct profile_files *files, struct file_id id)
{
	size_t index;

	return lookup_find(&files->binaries->file_index, &id, sizeof(id), &index)
		       ? files->binaries->files.items[index]
		       : nullptr;
}

struct file *profile_files_binary(const struct profile_files *files, uint32_t id)
{
	const struct profile_file *file = profile_files_find(files, id);
	struct file *binary = binary_with(files, file->id);

	return binary && (files->keeps_files || binary->serial == file->serial) ? binary : nullptr;
}

static void forget_if_gone(struct profile_files *files, uint32_t id)
{
	struct profile_file *file = &files->by_id.items[id];

	if (!file->serial || profile_files_binary(files, id))
		return;
	stack_sampler_forget_file(files->stack_sampler, file->id);
	runtime_frames_see_file(files->runtimes, id, nullptr);
	forget_blocks(files, file);
	lookup_remove(&files->seen, &file->id, sizeof(file->id));
	*file = (struct profile_file){};
}

static int add_binary(struct profile_files *files, const struct mapping *mapping)
{
	struct file *binary = binary_with(files, mapping->id);
	uint32_t id;

	if (!binary || !binary->elf ||
	    stack_sampler_identify(files->stack_sampler, elf_file_fd(binary->elf), false, &id))
		return 0;
	if (!file_numbered(files, id))
		return -ENOMEM;
	files->by_id.items[id].id = mapping->id;
	files->by_id.items[id].serial = binary->serial;
	return load_table(files, id, binary->elf)
		       ?: lookup_set(&files->seen, &mapping->id, sizeof(mapping->id), id);
}

static int add_kept(struct profile_files *files, const struct mappings *mappings,
		    const struct mapping *mapping)
{
	AUTO_CLOSE int root = mappings_open_root(mappings),
		       fd = identity_open(files->kernel, mappings, mapping);
	uint32_t id;

	if (fd < 0 || stack_sampler_identify(files->stack_sampler, fd, false, &id))
		return 0;
	if (!file_numbered(files, id))
		return -ENOMEM;
	files->by_id.items[id].id = mapping->id;
	return open_code(files, id, fd, mapping->path, root, true)
		       ?: lookup_set(&files->seen, &mapping->id, sizeof(mapping->id), id);
}

int profile_files_add(struct profile_files *files, const struct mappings *mappings)
{
	int status = runtime_frames_see_process(files->runtimes, mappings);

	ARRAY_EACH(mapping, &mappings->files) {
		size_t id;

		if (lookup_find(&files->seen, &mapping->id, sizeof(mapping->id), &id))
			forget_if_gone(files, id);
		if (!status && !lookup_find(&files->seen, &mapping->id, sizeof(mapping->id), &id))
			status = files->keeps_files ? add_kept(files, mappings, mapping)
						    : add_binary(files, mapping);
	}
	return status;
}

static char *path_of(const struct mapped_file *listed)
{
	size_t length = MIN(listed->length, sizeof(listed->names)), left = length;
	char *path = calloc(length + 1, 1);

	for (const char *name = listed->names; path && left;) {
		size_t size = strnlen(name, left - 1);

		left -= size + 1;
		path[left] = '/';
		memcpy(path + left + 1, name, size);
		name += size + 1;
	}
	return path;
}

/* The path was the target's. What it leads to here is read only if it is that very file. */
static int seek_code(struct profile_files *files, uint32_t wanted, const char *path,
		     bool needs_table)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC),
		       handle = open(path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int fd = -1;
	struct stat about;
	uint32_t id;

	if (handle < 0 || fstat(handle, &about) || !(about.st_mode & S_IROTH))
		return 0;
	fd = safe_reopen(handle);
	if (fd < 0 || stack_sampler_identify(files->stack_sampler, fd, false, &id) || id != wanted)
		return 0;
	return open_code(files, id, fd, path, root, needs_table);
}

struct catching_up {
	struct profile_files *files;
	bool is_last;
};

static int take_listed(void *context, const void *key, const void *value)
{
	const struct catching_up *look = context;
	const struct mapped_file *listed = value;
	struct profile_file *file = file_numbered(look->files, listed->id);
	AUTO_FREE char *path = nullptr;

	(void)key;
	if (!file)
		return -ENOMEM;
	if (file->was_sought || !listed->length)
		return VISIT_KEEP;
	free(file->path);
	file->path = path_of(listed);
	path = path_of(listed);
	if (!file->path || !path)
		return -ENOMEM;
	file->was_sought = listed->has_code;
	return listed->has_code ? seek_code(look->files, listed->id, path, !look->is_last)
				: VISIT_KEEP;
}

int profile_files_catch_up(struct profile_files *files, bool is_last)
{
	uint32_t listed = stack_sampler_control(files->stack_sampler)->files_seen;

	for (uint32_t id = 0; !files->keeps_files && id < files->by_id.count; id++)
		forget_if_gone(files, id);
	if (!files->keeps_files || (listed == TAKE_OR(files->listed, listed) && !is_last))
		return 0;
	return stack_sampler_scan(files->stack_sampler, STACK_FILES, take_listed,
				  &(struct catching_up){files, is_last});
}

void profile_files_drop_changed(struct profile_files *files)
{
	ARRAY_EACH(file, &files->by_id) {
		struct timespec now = file->elf ? modified(elf_file_fd(file->elf)) : file->modified;

		if (now.tv_sec == file->modified.tv_sec && now.tv_nsec == file->modified.tv_nsec)
			continue;
		elf_file_close(TAKE(file->elf));
		files->overwritten++;
	}
}

const struct profile_file *profile_files_find(const struct profile_files *files, uint32_t id)
{
	static const struct profile_file UNKNOWN;

	return id < files->by_id.count ? &files->by_id.items[id] : &UNKNOWN;
}

void profile_files_close(struct profile_files *files)
{
	ARRAY_EACH(file, &files->by_id) {
		free(file->path);
		elf_file_close(file->elf);
		ARRAY_FREE(&file->blocks);
	}
	ARRAY_FREE(&files->by_id);
	lookup_free(&files->seen);
	lookup_free(&files->rules);
	runtime_frames_close(TAKE(files->runtimes));
}
