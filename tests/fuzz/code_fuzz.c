/*
 * Plans every shape of region in hostile code. An input that is an ELF file is taken as it is.
 * Any other becomes the code of a small one, so that mutations land on instructions.
 */
#include "base/cleanup.h"
#include "probes/plan.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
	FUNCTIONS = 4,
	MATCHES_LIMIT = 64,
};

enum section {
	TEXT = 1,
	SYMBOLS,
	NAMES,
	SECTIONS
};

#define NAME_TABLE "\0.text\0.symtab\0.strtab\0f\0f.cold\0g\0h"

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	Elf64_Shdr sections[SECTIONS];
	Elf64_Sym symbols[1 + FUNCTIONS];
	char names[(sizeof(NAME_TABLE) + 15) / 16 * 16];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void write_headers(int fd, bool is_arm64, size_t size)
{
	static const unsigned names[FUNCTIONS] = {23, 25, 32, 34};
	size_t share = size / FUNCTIONS & ~(size_t)3, whole = sizeof(struct headers) + size;
	struct headers headers = {
		.file = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
			 .e_type = ET_DYN,
			 .e_machine = is_arm64 ? EM_AARCH64 : EM_X86_64,
			 .e_version = EV_CURRENT,
			 .e_phoff = offsetof(struct headers, segment),
			 .e_shoff = offsetof(struct headers, sections),
			 .e_ehsize = sizeof(Elf64_Ehdr),
			 .e_phentsize = sizeof(Elf64_Phdr),
			 .e_phnum = 1,
			 .e_shentsize = sizeof(Elf64_Shdr),
			 .e_shnum = SECTIONS,
			 .e_shstrndx = NAMES},
		.segment = {.p_type = PT_LOAD,
			    .p_flags = PF_R | PF_X,
			    .p_filesz = whole,
			    .p_memsz = whole},
		.sections[TEXT] = {.sh_name = 1,
				   .sh_type = SHT_PROGBITS,
				   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
				   .sh_addr = sizeof(headers),
				   .sh_offset = sizeof(headers),
				   .sh_size = size},
		.sections[SYMBOLS] = {.sh_name = 7,
				      .sh_type = SHT_SYMTAB,
				      .sh_link = NAMES,
				      .sh_offset = offsetof(struct headers, symbols),
				      .sh_size = sizeof(headers.symbols),
				      .sh_entsize = sizeof(Elf64_Sym)},
		.sections[NAMES] = {.sh_name = 15,
				    .sh_type = SHT_STRTAB,
				    .sh_offset = offsetof(struct headers, names),
				    .sh_size = sizeof(headers.names)},
		.names = NAME_TABLE,
	};

	for (size_t i = 0; i < FUNCTIONS; i++)
		headers.symbols[1 + i] =
			(Elf64_Sym){names[i], ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0,
				    TEXT,     sizeof(headers) + i * share,	   share};
	require(write(fd, &headers, sizeof(headers)) == sizeof(headers));
}

static void check_plan(struct code_file *file, const struct region_match *match,
		       const struct plan_options *options)
{
	struct plan plan;

	require(!plan_region(file, match, options, &plan));
	require(!plan.refusal == !!plan.sites.count && (plan.refusal || plan.why));
	ARRAY_EACH(site, &plan.sites) {
		require(elf_file_bytes(code_file_elf(site->file), site->address, 1));
		require(site->action.condition <= CONDITION_ALWAYS);
		if (site->action.role == SITE_URETPROBE)
			require(options->uretprobes != URETPROBES_NEVER &&
				!site->action.stack_moved &&
				site->action.condition == CONDITION_ALWAYS);
	}
	plan_free(&plan);
}

static void check_shapes(struct code_file *file, struct region_match match, const uint8_t *choices,
			 char *note)
{
	struct plan_options options = {.caller_limit = 8,
				       .cheap_caller_limit = 4,
				       .split_argument = choices[0] % 12 - 1,
				       .split_string = choices[0] & 16,
				       .files = &file,
				       .file_count = 1};
	struct code_point begin = match.begins.items[0],
			  end = {.address = begin.address + choices[1]};
	struct code_range ranges[] = {{begin.address + choices[1] % 32, choices[2] % 32},
				      {begin.address + choices[2], choices[3]}};
	struct plan returned;
	struct address_ranges instance = {
		begin.address, {ranges, LENGTH(ranges), LENGTH(ranges)}, nullptr};

	for (options.uretprobes = URETPROBES_NEVER; options.uretprobes <= URETPROBES_ASKED;
	     options.uretprobes++)
		check_plan(file, &match, &options);
	options.uretprobes = URETPROBES_NEVER;
	require(!plan_return_site(file, end.address, false, &returned));
	plan_free(&returned);
	begin.arguments = note;
	begin.is_resolver = choices[0] & 128;
	match = (struct region_match){.is_go = choices[0] & 32,
				      .begins = {&begin, 1, 1},
				      .ends = {&end, 1, 1},
				      .instances = {&instance, 1, 1}};
	for (match.shape = SHAPE_FUNCTION; match.shape <= SHAPE_LINES; match.shape++)
		check_plan(file, &match, &options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum {
		CHOICES = 4,
		NOTE = 24
	};
	AUTO_CLOSE int root = open("/", O_PATH);
	AUTO_FREE char *note = nullptr;
	struct region_matches matches = {};
	struct region_spec spec;
	struct code_file *file;
	struct elf_file *elf;
	struct error error;
	int fd;

	if (size < CHOICES + NOTE)
		return 0;
	fd = memfd_create("code", 0);
	if (memcmp(data, ELFMAG, SELFMAG) != 0)
		write_headers(fd, data[size - CHOICES] & 64, size);
	require(write(fd, data, size) == (ssize_t)size);
	if (elf_file_open(fd, "/code", root, &elf, &error))
		return 0;
	note = strndup((const char *)data + size - CHOICES - NOTE, NOTE);
	process_is_safe_for_uretprobes(&elf, 1);
	require(!code_file_open(elf, &file) && !region_spec_parse("*", &spec, &error));
	region_match_find(elf, &spec, nullptr, &matches);
	for (size_t i = 0; i < matches.all.count && i < MATCHES_LIMIT; i++)
		if (matches.all.items[i].begins.count)
			check_shapes(file, matches.all.items[i], data + size - CHOICES, note);
	region_matches_free(&matches);
	region_spec_free(&spec);
	code_file_close(file);
	elf_file_close(elf);
	return 0;
}
