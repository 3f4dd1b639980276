#include "target/ifunc.h"

#include "base/cleanup.h"
#include "target/proc.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <string.h>
#include <sys/uio.h>

struct process {
	const struct mappings *mappings;
	struct elf_file *const *files;
};

struct question {
	struct process *process;
	struct elf_file *file;
	uint64_t bias;
	const char *symbol;
	uint64_t resolver;
};

static const struct mapping *mapping_of(const struct process *process, const struct elf_file *file)
{
	for (size_t i = 0; i < process->mappings->files.count; i++)
		if (process->files[i] == file)
			return &process->mappings->files.items[i];
	return nullptr;
}

/* False until the loader has bound the slot: before that it holds what the file does. */
static bool read_slot(pid_t task, struct elf_file *importer, uint64_t bias, uint64_t slot,
		      uint64_t *value)
{
	const uint8_t *bytes = elf_file_bytes(importer, slot, sizeof(*value));
	struct iovec local = {value, sizeof(*value)},
		     remote = {(void *)(bias + slot), sizeof(*value)};
	uint64_t unbound = 0;

	if (bytes)
		memcpy(&unbound, bytes, sizeof(unbound));
	return process_vm_readv(task, &local, 1, &remote, 1, 0) == sizeof(*value) &&
	       *value != unbound && *value != unbound + bias;
}

/* A slot that names the symbol may be bound to an old version of it, which is a plain function. */
static bool is_old_version(const struct question *question, uint64_t address)
{
	struct function_bounds bounds;

	return elf_file_function_at(question->file, address, &bounds) && bounds.symbol &&
	       strcmp(bounds.symbol, question->symbol) == 0;
}

static bool from_slots(const struct question *question, struct elf_file *importer, uint64_t bias,
		       uint64_t *address)
{
	size_t count;
	const struct elf_slot *slots = elf_file_slots(importer, &count);
	uint64_t value, offset;

	for (size_t i = 0; i < count; i++) {
		bool is_wanted = slots[i].symbol ? strcmp(slots[i].symbol, question->symbol) == 0
						 : importer == question->file &&
							   slots[i].resolver == question->resolver;

		if (!is_wanted || !read_slot(question->process->mappings->task, importer, bias,
					     slots[i].address, &value))
			continue;
		*address = value - question->bias;
		if (elf_file_offset(question->file, *address, &offset) &&
		    !is_old_version(question, *address))
			return true;
	}
	return false;
}

static bool from_importers(const struct question *question, uint64_t *address)
{
	struct process *process = question->process;
	uint64_t bias;

	for (size_t i = 0; i < process->mappings->files.count; i++) {
		const struct mapping *mapping = &process->mappings->files.items[i];
		struct elf_file *file = process->files[i];

		if (file && elf_file_imports(file, question->symbol) &&
		    elf_file_load_bias(file, mapping->start, mapping->offset, &bias) &&
		    from_slots(question, file, bias, address))
			return true;
	}
	return false;
}

/* glibc's choice of implementation depends only on the CPU and on this variable. */
static bool has_our_tunables(pid_t task)
{
	static const char PREFIX[] = "GLIBC_TUNABLES=";
	const char *ours = getenv("GLIBC_TUNABLES");
	AUTO_FCLOSE FILE *environment = proc_fopen(task, "environ");
	AUTO_FREE char *entry = nullptr;
	size_t capacity = 0;

	while (environment && getdelim(&entry, &capacity, '\0', environment) > 0)
		if (strncmp(entry, PREFIX, strlen(PREFIX)) == 0)
			return ours && strcmp(entry + strlen(PREFIX), ours) == 0;
	return environment && !ferror(environment) && !ours;
}

struct own_copy {
	const uint8_t *note; /* the build ID's, of the target's file */
	size_t note_size;
	uint64_t bias;
};

static int find_own_copy(struct dl_phdr_info *library, size_t size, void *context)
{
	struct own_copy *own_copy = context;

	(void)size;
	own_copy->bias = library->dlpi_addr;
	for (int i = 0; i < library->dlpi_phnum; i++)
		if (library->dlpi_phdr[i].p_type == PT_NOTE &&
		    memmem((void *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr),
			   library->dlpi_phdr[i].p_memsz, own_copy->note, own_copy->note_size))
			return true;
	return false;
}

static uint64_t own_function(const char *soname, const char *symbol)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
	void *function = library ? dlsym(library, symbol) : nullptr;

	if (library)
		dlclose(library);
	return (uint64_t)function;
}

/*
 * A command is probed before its loader has run. If it has the same build of glibc as the tool,
 * it will choose what the tool's own copy chose.
 */
static bool from_own_glibc(const struct question *question, uint64_t *address)
{
	const struct elf_facts *facts = elf_file_facts(question->file);
	struct code_range section;
	struct own_copy own_copy = {};
	uint64_t offset;

	if (!facts->soname || !facts->build_id ||
	    (strcmp(facts->soname, LIBC_SO) != 0 && strcmp(facts->soname, LIBM_SO) != 0) ||
	    !elf_file_section(question->file, ".note.gnu.build-id", &section))
		return false;
	own_copy.note = elf_file_bytes(question->file, section.address, section.size);
	own_copy.note_size = section.size;
	if (!own_copy.note || own_copy.note_size <= sizeof(ElfW(Nhdr)) + 8 ||
	    !dl_iterate_phdr(find_own_copy, &own_copy) ||
	    !has_our_tunables(question->process->mappings->task))
		return false;
	*address = own_function(facts->soname, question->symbol) - own_copy.bias;
	return elf_file_offset(question->file, *address, &offset);
}

static bool resolve(void *context, struct elf_file *file, const char *symbol,
		    uint64_t resolver_address, uint64_t *address)
{
	struct question question = {
		.process = context, .file = file, .symbol = symbol, .resolver = resolver_address};
	const struct mapping *mapping = mapping_of(question.process, file);

	if (mapping && elf_file_load_bias(file, mapping->start, mapping->offset, &question.bias) &&
	    (from_slots(&question, file, question.bias, address) ||
	     from_importers(&question, address)))
		return true;
	return from_own_glibc(&question, address);
}

int ifunc_open(const struct mappings *mappings, struct elf_file *const *files,
	       struct ifunc_resolver *resolver)
{
	struct process *process = calloc(1, sizeof(*process));

	*resolver = (struct ifunc_resolver){process ? resolve : nullptr, process};
	if (!process)
		return -ENOMEM;
	*process = (struct process){mappings, files};
	return 0;
}

void ifunc_close(struct ifunc_resolver *resolver)
{
	free(resolver->context);
	*resolver = (struct ifunc_resolver){};
}
