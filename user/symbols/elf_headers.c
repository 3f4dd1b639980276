#include "symbols/elf_headers.h"

#include "base/cleanup.h"
#include "symbols/dynamic.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	MOST_SEGMENTS = 1024,
	MOST_SECTIONS = 1 << 18,
	LARGEST_NAMES_AND_NOTES = 1 << 26,
};

static constexpr uint64_t LARGEST_FILE = UINT64_C(64) << 30;

static bool is_within(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->cache.size && size <= file->cache.size - offset;
}

static int report_truncated(const struct elf_file *file, struct error *error)
{
	return error_set(error, -ENOEXEC, "%s is cut short: its headers point past its end",
			 file->path);
}

/* libelf treats truncated header tables as absent, so their bounds are checked here first. */
static int check_header(struct elf_file *file, Elf64_Ehdr *header, struct error *error)
{
	ssize_t got = pread(file->cache.fd, header, sizeof(*header), 0);
	Elf64_Shdr first = {};

	if (got < 0)
		return error_system(error, -errno, "cannot read %s", file->path);
	if (got < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return error_set(error, -ENOEXEC, "%s is not an ELF file", file->path);
	if (got < (ssize_t)sizeof(*header))
		return report_truncated(file, error);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
		return error_set(error, -ENOEXEC, "%s is not a 64-bit ELF file for x86-64 or arm64",
				 file->path);
	if (!file->is_debug && header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_set(error, -ENOEXEC,
				 "%s is neither an executable nor a shared library", file->path);
	if (!is_within(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
	    !is_within(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
		return report_truncated(file, error);
	/* A count too large for the header is kept in the first section. */
	if (header->e_shoff && !header->e_shnum &&
	    pread(file->cache.fd, &first, sizeof(first), header->e_shoff) != sizeof(first))
		return report_truncated(file, error);
	if (file->cache.size > LARGEST_FILE || header->e_phnum > MOST_SEGMENTS ||
	    first.sh_size > MOST_SECTIONS)
		return error_set(error, -EFBIG,
				 "%s is past the limits of 64 GiB, %d segments and %d sections",
				 file->path, MOST_SEGMENTS, MOST_SECTIONS);
	return 0;
}

static int read_segments(struct elf_file *file, const Elf64_Ehdr *header, struct error *error)
{
	bool has_interpreter = false;
	GElf_Phdr segment, dynamic = {};
	int status;

	for (int i = 0; i < header->e_phnum; i++) {
		if (!gelf_getphdr(file->elf, i, &segment))
			return error_set(error, -ENOEXEC, "%s is damaged: %s", file->path,
					 elf_errmsg(-1));
		has_interpreter |= segment.p_type == PT_INTERP;
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment.p_type != PT_LOAD || !segment.p_filesz)
			continue;
		if (!is_within(file, segment.p_offset, segment.p_filesz))
			return report_truncated(file, error);
		if (ARRAY_ADD(&file->segments, segment))
			return -ENOMEM;
	}
	status = dynamic_read(file, &dynamic);
	/* libc is runnable and has an interpreter too, but only a library has a soname. */
	file->facts.is_program = header->e_type == ET_EXEC ||
				 (dynamic_value(file, DT_FLAGS_1) & DF_1_PIE) ||
				 (has_interpreter && !file->facts.soname);
	file->facts.is_static = file->facts.is_program && !has_interpreter;
	return status;
}

/* libelf copies a whole section to look at any of it, and every file has its notes looked at. */
static int check_tables(struct elf_file *file, struct error *error)
{
	uint64_t room = LARGEST_NAMES_AND_NOTES;
	size_t names = 0;
	GElf_Phdr segment;
	GElf_Shdr header;

	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (elf_ndxscn(section) == names && (header.sh_flags & SHF_COMPRESSED)))
			return error_set(error, -ENOEXEC,
					 "%s is damaged: section %zu has a bad header", file->path,
					 elf_ndxscn(section));
		if (header.sh_type == SHT_NOTE || elf_ndxscn(section) == names)
			room -= MIN(room, header.sh_size);
	}
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			room -= MIN(room, segment.p_filesz);
	return room ? 0
		    : error_set(error, -EFBIG,
				"%s is past the limit of 64 MiB of notes and section names",
				file->path);
}

static void read_section_names(struct elf_file *file)
{
	GElf_Shdr header;
	size_t index;

	if (!elf_getshdrstrndx(file->elf, &index) && index &&
	    gelf_getshdr(elf_getscn(file->elf, index), &header))
		file->section_names =
			strings_of(file_cache_read(&file->cache, header.sh_offset, header.sh_size),
				   header.sh_size);
}

char *build_id_text(const uint8_t *id, size_t size, char text[2 * LONGEST_BUILD_ID + 1])
{
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
	return text;
}

static void read_build_id(struct elf_file *file)
{
	const uint8_t *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, (const void **)&id);

	if (size > 0 && size <= LONGEST_BUILD_ID)
		file->facts.build_id = build_id_text(id, size, file->build_id);
}

static int read_headers(struct elf_file *file, struct error *error)
{
	Elf64_Ehdr header;
	GElf_Shdr section;
	struct stat about;
	int status;

	if (fstat(file->cache.fd, &about))
		return error_system(error, -errno, "cannot read %s", file->path);
	if (!S_ISREG(about.st_mode))
		return error_set(error, -ENOEXEC, "%s is not a regular file", file->path);
	file->cache.size = about.st_size;
	status = check_header(file, &header, error);
	if (status)
		return status;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->cache.fd, ELF_C_READ, nullptr);
	if (!file->elf)
		return error_set(error, -ENOEXEC, "%s is damaged: %s", file->path, elf_errmsg(-1));
	status = check_tables(file, error);
	if (status)
		return status;
	read_section_names(file);
	file->facts.path = file->path;
	file->facts.machine = header.e_machine == EM_X86_64 ? MACHINE_X86_64 : MACHINE_ARM64;
	file->facts.is_stripped = !elf_section_of_type(file, SHT_SYMTAB, &section);
	file->facts.is_go = elf_section_named(file, ".go.buildinfo", &section) ||
			    elf_section_named(file, ".note.go.buildid", &section) ||
			    elf_section_named(file, ".gopclntab", &section);
	read_build_id(file);
	return file->is_debug ? 0 : read_segments(file, &header, error);
}

int elf_headers_open(int fd, const char *path, int root_fd, bool is_debug, struct elf_file **file,
		     struct error *error)
{
	struct elf_file *opened = calloc(1, sizeof(*opened));
	int status;

	*file = nullptr;
	if (!opened) {
		close(fd);
		return -ENOMEM;
	}
	opened->cache.fd = fd;
	opened->is_debug = is_debug;
	opened->root_fd = root_fd < 0 ? -1 : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
	if (root_fd >= 0 && opened->root_fd < 0)
		status = error_system(error, -errno, "cannot open %s", path);
	else
		status = (opened->path = strdup(path)) ? read_headers(opened, error) : -ENOMEM;
	if (status)
		elf_headers_close(opened);
	else
		*file = opened;
	return status;
}

int elf_headers_open_debug(int fd, const char *path, struct elf_file **file, struct error *error)
{
	return elf_headers_open(fd, path, -1, true, file, error);
}

void elf_headers_close(struct elf_file *file)
{
	if (!file)
		return;
	dynamic_free(file);
	ARRAY_FREE(&file->segments);
	elf_end(file->elf);
	file_cache_free(&file->cache);
	cleanup_fd(&file->cache.fd);
	cleanup_fd(&file->root_fd);
	free(file->path);
	free(file);
}

int elf_file_fd(const struct elf_file *file)
{
	return file->cache.fd;
}

const struct elf_facts *elf_file_facts(const struct elf_file *file)
{
	return &file->facts;
}
