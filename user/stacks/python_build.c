#include "stacks/python_build.h"

#include "base/array.h"

#include <string.h>

enum {
	OLDEST_MINOR = 11,
	RELEASE_CANDIDATE = 0xc, /* from this level on, a version's structures stay as they are */
	TABLE_WORDS = 96,
	STRING_HEADER_MOST = 56,
	OFFSET_LIMIT = 1 << 20,
	/* In _Py_DebugOffsets, after its cookie. */
	TABLE_VERSION = 1,
	TABLE_IS_FREE_THREADED = 2,
};

/* The versions that have no table of their own, in 64-bit builds without Py_TRACE_REFS. */
static const struct python_layout FIXED_LAYOUTS[] = {
	/* 3.11 */
	{
		.first_interpreter = 40,
		.first_thread = 16,
		.thread = {.next = 8, .id = 152, .frame = 56},
		.c_frame = {.frame = 8, .previous = 16},
		.frame = {.previous = 48,
			  .code = 32,
			  .instruction = 56,
			  .owner = 69,
			  .is_entry = 68},
		.code = {.name = 128, .file = 112, .lines = 136, .first_line = 72, .bytecode = 184},
		.bytes = {.size = 16, .data = 32},
		.string = {.length = 16,
			   .state = 32,
			   .kind_shift = 2,
			   .ascii_data = 48,
			   .other_data = 72},
		.has_c_frames = true,
	},
	/* 3.12 */
	{
		.first_interpreter = 40,
		.first_thread = 72,
		.thread = {.next = 8, .id = 136, .frame = 56},
		.c_frame = {.frame = 0, .previous = 8},
		.frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70},
		.code = {.name = 128, .file = 112, .lines = 136, .first_line = 68, .bytecode = 192},
		.bytes = {.size = 16, .data = 32},
		.string = {.length = 16,
			   .state = 32,
			   .kind_shift = 2,
			   .ascii_data = 40,
			   .other_data = 56},
		.has_c_frames = true,
	},
};

/* _Py_DebugOffsets does not describe itself: these are indexes of its words, in each version. */
static const struct table_shape {
	uint8_t thread, thread_id, frame, code, bytes, string;
	bool has_bytecode_copies; /* if it is free-threaded */
} TABLE_SHAPES[] = {
	{19, 24, 28, 34, 64, 67, false}, /* 3.13 */
	{22, 27, 31, 39, 74, 77, true},	 /* 3.14 */
	{22, 30, 39, 47, 86, 89, true},	 /* 3.15 */
};

static constexpr unsigned NEWEST_MINOR =
	OLDEST_MINOR + LENGTH(FIXED_LAYOUTS) + LENGTH(TABLE_SHAPES) - 1;

static bool read_words(struct elf_file *file, const char *symbol, uint64_t offset, uint64_t *words,
		       size_t count)
{
	uint64_t address;
	const uint8_t *bytes =
		elf_file_symbol_address(file, symbol, &address)
			? elf_file_bytes(file, address + offset, count * sizeof(*words))
			: nullptr;

	return bytes && memcpy(words, bytes, count * sizeof(*words));
}

static struct python_layout layout_in_table(const uint64_t *table, const struct table_shape *shape)
{
	const uint64_t *thread = table + shape->thread, *frame = table + shape->frame,
		       *code = table + shape->code, *bytes = table + shape->bytes,
		       *string = table + shape->string;
	bool has_copies = table[TABLE_IS_FREE_THREADED] && shape->has_bytecode_copies;

	return (struct python_layout){
		.first_interpreter = table[5],
		.next_interpreter = table[8],
		.first_thread = table[9],
		.thread = {.next = thread[2], .frame = thread[4], .id = table[shape->thread_id]},
		.frame = {.previous = frame[1],
			  .code = frame[2],
			  .instruction = frame[3],
			  .owner = frame[5],
			  .copy_index = has_copies ? frame[7] : 0},
		.code = {.file = code[1],
			 .name = code[3],
			 .lines = code[4],
			 .first_line = code[5],
			 .bytecode = code[9],
			 .copies = has_copies ? code[10] : 0},
		.bytes = {.size = bytes[1], .data = bytes[2]},
		/* Those same builds give a str's first field a whole byte. */
		.string = {.state = string[1],
			   .length = string[2],
			   .kind_shift = has_copies ? 8 : 2,
			   .ascii_data = string[3],
			   .other_data = string[3] + 2 * sizeof(uint64_t)},
	};
}

/* The types in the file say how large their objects are, and so confirm the layout. */
static bool agrees_with_types(struct elf_file *file, const struct python_layout *layout)
{
	/* tp_basicsize follows ob_size and tp_name. */
	uint64_t at = layout->bytes.size + 2 * sizeof(uint64_t), code, bytes, string;

	return read_words(file, "PyCode_Type", at, &code, 1) && code == layout->code.bytecode &&
	       read_words(file, "PyBytes_Type", at, &bytes, 1) && bytes == layout->bytes.data + 1 &&
	       read_words(file, "PyUnicode_Type", at, &string, 1) &&
	       string == layout->string.other_data + sizeof(uint64_t);
}

/* BPF reads each object up to its last field that is needed. */
static bool fits_in_heads(const struct python_layout *layout)
{
	return layout->thread.frame < layout->thread.id &&
	       layout->thread.next < layout->thread.id && layout->thread.id < PYTHON_HEAD_SIZE &&
	       layout->frame.size <= PYTHON_HEAD_SIZE &&
	       layout->frame.instruction < layout->frame.size &&
	       layout->frame.copy_index < layout->frame.size &&
	       layout->string.ascii_data <= STRING_HEADER_MOST &&
	       layout->code.bytecode <= PYTHON_HEAD_SIZE &&
	       layout->first_interpreter < OFFSET_LIMIT && layout->first_thread < OFFSET_LIMIT;
}

static bool find_layout(struct elf_file *file, uint64_t version, unsigned minor,
			struct python_layout *layout)
{
	size_t index = minor - OLDEST_MINOR;
	uint64_t table[TABLE_WORDS];

	if (index < LENGTH(FIXED_LAYOUTS))
		*layout = FIXED_LAYOUTS[index];
	else if (read_words(file, "_PyRuntime", 0, table, TABLE_WORDS) &&
		 memcmp(table, "xdebugpy", sizeof(*table)) == 0 && table[TABLE_VERSION] == version)
		*layout = layout_in_table(table, &TABLE_SHAPES[index - LENGTH(FIXED_LAYOUTS)]);
	else
		return false;
	layout->frame.size = layout->frame.owner + 1;
	/* The table leaves out co_version, which is the sixth int after co_firstlineno. */
	layout->code.version = index ? layout->code.first_line + 6 * sizeof(int32_t) : 0;
	return fits_in_heads(layout) && agrees_with_types(file, layout);
}

int python_build_read(struct elf_file *file, struct python_layout *layout, struct error *error)
{
	uint64_t loop, runtime, offset, version;
	unsigned major, minor;

	if (!elf_file_exports(file, "_PyEval_EvalFrameDefault") &&
	    !(elf_file_facts(file)->is_program &&
	      elf_file_defines(file, "_PyEval_EvalFrameDefault")))
		return -ENOENT;
	if (!read_words(file, "Py_Version", 0, &version, 1))
		return error_set(error, -ENOTSUP, "it is older than Python 3.%d", OLDEST_MINOR);
	major = version >> 24 & 0xff;
	minor = version >> 16 & 0xff;
	if (major != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR)
		return error_set(error, -ENOTSUP,
				 "it is Python %u.%u, and regionstat knows 3.%d to 3.%u", major,
				 minor, OLDEST_MINOR, NEWEST_MINOR);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return error_set(error, -ENOTSUP, "it is an alpha or beta of Python 3.%u", minor);
	if (!find_layout(file, version, minor, layout) ||
	    !elf_file_symbol_address(file, "_PyEval_EvalFrameDefault", &loop) ||
	    !elf_file_symbol_address(file, "_PyRuntime", &runtime) ||
	    !elf_file_offset(file, loop, &offset))
		return error_set(
			error, -ENOTSUP,
			"this build of Python 3.%u has a layout that regionstat does not know",
			minor);
	layout->loop_offset = offset;
	layout->runtime_from_loop = runtime - loop;
	return 0;
}
