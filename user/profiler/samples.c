/* The recorded stacks -> a profile's samples, with names for their code and tags. */
#include "profiler/recording.h"

#include "base/cleanup.h"
#include "profiler/kernel_frames.h"
#include "stacks/unwind_rules.h"
#include "symbols/source_points.h"
#include "symbols/symbol_name.h"
#include "target/system_calls.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const CAUSES[CAUSE_COUNT] = {
	[CAUSE_FIRST_TOUCH] = "first touch",
	[CAUSE_COPY] = "copy-on-write",
	[CAUSE_FILE_CACHED] = "file cached",
	[CAUSE_FILE_READ] = "file read from disk",
	[CAUSE_SWAP] = "swap",
	[CAUSE_OTHER] = "other",
	[CAUSE_BLOCKED] = "blocked",
	[CAUSE_PREEMPTED] = "preempted",
	[CAUSE_PARKED] = "parked",
	[CAUSE_RUNNABLE] = "runnable",
};
static const char *const ACCESSES[ACCESS_COUNT] = {[ACCESS_READ] = "read",
						   [ACCESS_WRITE] = "write",
						   [ACCESS_EXECUTE] = "execute",
						   [ACCESS_OTHER] = "other"};
static const char *const MEMORIES[MEMORY_COUNT] = {
	[MEMORY_HEAP] = "heap",	    [MEMORY_STACK] = "stack",	   [MEMORY_ANONYMOUS] = "anonymous",
	[MEMORY_SHARED] = "shared", [MEMORY_FILE] = "other files", [MEMORY_OTHER] = "other",
};
static const char *const TRUNCATIONS[TRUNCATED_COUNT] = {
	[TRUNCATED_DEPTH] = "too deep",
	[TRUNCATED_NO_TABLE] = "no table yet",
	[TRUNCATED_RULE] = "unknown rule",
	[TRUNCATED_UNREADABLE] = "unreadable stack",
	[TRUNCATED_NO_CODE] = "return to no code",
	[TRUNCATED_PYTHON] = "unreadable Python frame",
};

/* A point of code, and the profile's locations for it, from the outermost. */
struct named_code {
	struct code_location code;
	ARRAY(uint32_t) locations;
	bool is_no_call; /* so it cannot be a caller, unless a signal interrupted it */
	bool is_machinery;
};

struct naming {
	const struct recording *recording;
	struct snapshot *snapshot;
	struct profile *profile;
	ARRAY(struct named_code) codes; /* sorted before they are named */
	struct lookup noted;
	struct name name;
	struct kernel_frames kernel;
};

static int compare_codes(const void *left, const void *right)
{
	const struct code_location *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->offset, b->offset);
}

static int note_code(struct naming *naming, const struct code_location *code)
{
	size_t unused;

	if (lookup_find(&naming->noted, code, sizeof(*code), &unused))
		return 0;
	return lookup_set(&naming->noted, code, sizeof(*code), 0)
		       ?: ARRAY_ADD(&naming->codes, (struct named_code){.code = *code});
}

/* False if they did not fit in their table. */
static bool read_callers(const struct naming *naming, const struct tally_key *key,
			 struct callers *callers)
{
	callers->count = 0;
	return !key->callers ||
	       stack_sampler_callers(naming->recording->stack_sampler, key->callers, callers);
}

static int note_stack(struct naming *naming, const struct tally_key *key)
{
	struct callers callers;
	int status = key->flags & TALLY_HAS_LEAF ? note_code(naming, &key->leaf) : 0;

	read_callers(naming, key, &callers);
	for (size_t i = 0; !status && i < callers.count; i++)
		status = note_code(naming, &callers.locations[i]);
	return status;
}

static bool is_in_plt(struct elf_file *elf, uint64_t address)
{
	static const char *const SECTIONS[] = {".plt", ".plt.got", ".plt.sec"};
	struct code_range range;

	for (size_t i = 0; i < LENGTH(SECTIONS); i++)
		if (elf_file_section(elf, SECTIONS[i], &range) &&
		    address - range.address < range.size)
			return true;
	return false;
}

/* Code without a name is called by its file, and by where its function starts. */
static int name_point(struct naming *naming, const struct profile_file *file,
		      const struct source_point *point, struct named_code *code)
{
	const struct elf_facts *facts = file->elf ? elf_file_facts(file->elf) : nullptr;
	int status = 0;

	ARRAY_EACH(level, &point->levels) {
		struct profile_location location = {
			.function = naming->name.text,
			.file = file->path,
			.build_id = facts ? (char *)facts->build_id : nullptr,
			.source = (char *)level->source,
			.address = point->address,
			.line = level->line,
			.inlined = level > point->levels.items,
		};
		uint32_t index;

		if (level->symbol && facts)
			symbol_name(level->symbol, facts->is_go, FORM_FULL, &naming->name);
		else if (code->code.file == CODE_GENERATED)
			location.function = "[generated code]";
		else if (code->code.file == CODE_SIGNAL)
			location.function = "[signal]";
		else if (code->code.file == CODE_PROBE)
			location.function = "[probe]";
		else if (facts && is_in_plt(file->elf, point->address))
			location.function = "[PLT]";
		else
			snprintf(naming->name.text, sizeof(naming->name.text), "%s+0x%" PRIx64,
				 basename(file->path ?: "[unknown]"), point->function);
		status = status ?: profile_add_location(naming->profile, &location, &index) ?: ARRAY_ADD(&code->locations, index);
	}
	return status;
}

/* A file's segments lie in it in the order of their addresses, so the points stay sorted. */
static int name_file(struct naming *naming, struct named_code *codes, size_t count)
{
	const struct profile_files *files = naming->recording->files;
	const struct file *binary =
		files->keeps_files ? nullptr : profile_files_binary(files, codes->code.file);
	const struct profile_file *file =
		binary ? &(struct profile_file){binary->path, .elf = binary->elf}
		       : profile_files_find(files, codes->code.file);
	AUTO_FREE struct source_point *points = calloc(count, sizeof(*points));
	int status = 0;

	if (!points)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		points[i].address = points[i].function = codes[i].code.offset;
		if (file->elf)
			elf_file_address(file->elf, codes[i].code.offset, &points[i].address);
		else if (!ARRAY_PUSH(&points[i].levels))
			status = -ENOMEM;
	}
	if (file->elf)
		status = source_points_describe(file->elf, points, count);
	if (!status && file->elf && elf_file_unread_dwarf(file->elf))
		status = snapshot_add_note(
			naming->snapshot,
			"Lines and inlined functions may be missing from %s, since "
			"DWARF cannot be read: %s",
			basename(file->path), elf_file_unread_dwarf(file->elf));
	if (!status && file->elf && elf_file_unread_frames(file->elf))
		status = snapshot_add_note(naming->snapshot, "Stacks may be truncated in %s: %s",
					   basename(file->path), elf_file_unread_frames(file->elf));
	for (size_t i = 0; i < count; i++) {
		/* Go makes up the calls that start and interrupt its goroutines. */
		codes[i].is_no_call = file->elf && !elf_file_facts(file->elf)->is_go &&
				      !unwind_follows_call(file->elf, points[i].address + 1);
		codes[i].is_machinery =
			points[i].levels.count &&
			runtime_frames_is_machinery(files->runtimes, codes[i].code.file,
						    points[i].levels.items[0].symbol);
		status = status ?: name_point(naming, file, &points[i], &codes[i]);
		ARRAY_FREE(&points[i].levels);
	}
	return status;
}

static int name_runtime_frames(struct naming *naming, struct named_code *codes, size_t count)
{
	uint32_t index;
	int status = 0;

	for (size_t i = 0; !status && i < count; i++)
		status = runtime_frames_add_location(naming->recording->files->runtimes,
						     codes[i].code, naming->profile, &index)
				 ?: ARRAY_ADD(&codes[i].locations, index);
	return status;
}

static int name_codes(struct naming *naming)
{
	struct named_code *codes = naming->codes.items;
	int status = 0;

	ARRAY_SORT(&naming->codes, compare_codes);
	for (size_t first = 0, end = 0; !status && first < naming->codes.count; first = end) {
		while (end < naming->codes.count && codes[end].code.file == codes[first].code.file)
			end++;
		status = (is_runtime_location(codes[first].code) ? name_runtime_frames : name_file)(
			naming, codes + first, end - first);
	}
	return status;
}

static const struct named_code *find_code(const struct naming *naming,
					  const struct code_location *wanted)
{
	if (!naming->codes.count)
		return nullptr;
	return bsearch(wanted, naming->codes.items, naming->codes.count,
		       sizeof(*naming->codes.items), compare_codes);
}

/*
 * A wrong unwind table leads to words that only look like return addresses. Drops the callers from
 * the first that follows no call, and returns whether there was one.
 */
static bool drop_false_callers(const struct naming *naming, const struct tally_key *key,
			       struct callers *callers)
{
	for (size_t i = 0; i < callers->count; i++) {
		const struct code_location *callee = i ? &callers->locations[i - 1] : &key->leaf;
		const struct named_code *code = find_code(naming, &callers->locations[i]);

		if (code && code->is_no_call && callee->file != CODE_SIGNAL) {
			callers->count = i;
			return true;
		}
	}
	return false;
}

/* With `room` for so many more frames; inlined ones give way first. */
static int descend(struct naming *naming, uint32_t *frame, const struct code_location *wanted,
		   size_t *room, bool *is_in_runtime)
{
	const struct named_code *code = find_code(naming, wanted);
	int status = 0;

	*is_in_runtime |= is_runtime_location(*wanted);
	if (code && code->is_machinery && *is_in_runtime)
		return 0;
	for (size_t i = 0; code && !status && i < code->locations.count && (!i || *room); i++) {
		*room -= i > 0;
		status = profile_descend(naming->profile, frame, code->locations.items[i]);
	}
	return status;
}

static const char *mode_of(int doing, char *buffer, size_t size)
{
	if (doing == DOING_LAUNCH)
		return "launch";
	if (doing < 0)
		return doing == DOING_USER ? PROFILE_USER_MODE : "kernel";
	if (system_call_name(doing))
		snprintf(buffer, size, "%s()", system_call_name(doing));
	else
		snprintf(buffer, size, "system call %d", doing);
	return buffer;
}

static int add_sample(struct naming *naming, const struct recorded_stack *entry)
{
	const struct tally_key *key = &entry->key;
	char *path = key->memory_file
			     ? profile_files_find(naming->recording->files, key->memory_file)->path
			     : nullptr;
	char comm[sizeof(key->comm) + 1] = "", mode[48];
	size_t room = PROFILE_DEPTH_LIMIT - STACK_DEPTH_LIMIT - KERNEL_DEPTH_LIMIT - 1;
	struct callers callers;
	const char *truncation = !read_callers(naming, key, &callers) ? "too many stacks"
				 : drop_false_callers(naming, key, &callers)
					 ? "return to no call"
					 : TRUNCATIONS[key->truncation];
	struct profile_sample sample = {
		.tags =
			{
				[TAG_REGION] = entry->region,
				[TAG_COMM] = memcpy(comm, key->comm, sizeof(key->comm)),
				[TAG_KIND] = (char *)CAUSES[key->cause],
				[TAG_ACCESS] = (char *)ACCESSES[key->access],
				[TAG_MEMORY] = path ?: (char *)MEMORIES[key->memory],
				[TAG_MODE] = (char *)mode_of(key->doing, mode, sizeof(mode)),
				[TAG_TRUNCATED] = (char *)truncation,
			},
		.observed = entry->observed,
		.value = (uint64_t)entry->value,
		.time_ns = (uint64_t)entry->time_ns,
		.noise = 1.96 * sqrt(entry->variance),
		.estimated = entry->is_thinned ||
			     naming->recording->request->profile->kind == SAMPLER_COUNTER,
	};
	bool is_in_runtime = false;
	int status = 0;

	for (size_t i = callers.count; !status && i--;)
		status = descend(naming, &sample.frame, &callers.locations[i], &room,
				 &is_in_runtime);
	if (!status && key->flags & TALLY_HAS_LEAF)
		status = descend(naming, &sample.frame, &key->leaf, &room, &is_in_runtime);
	return status ?: kernel_frames_add(&naming->kernel, key, &sample) ?: profile_add_sample(naming->profile, &sample);
}

static void free_naming(struct naming *naming)
{
	ARRAY_EACH(code, &naming->codes)
		ARRAY_FREE(&code->locations);
	ARRAY_FREE(&naming->codes);
	lookup_free(&naming->noted);
	kernel_frames_close(&naming->kernel);
}

int recording_add_samples(const struct recording *recording, struct snapshot *snapshot)
{
	CLEANUP(free_naming)
	struct naming naming = {.recording = recording,
				.snapshot = snapshot,
				.profile = &snapshot->profile,
				.kernel = {recording->stack_sampler, .snapshot = snapshot}};
	int status = recording->request->profile->has_kernel_frames
			     ? kernel_frames_open(&naming.kernel)
			     : 0;

	ARRAY_EACH(stack, &recording->stacks)
		status = status ?: note_stack(&naming, &stack->key);
	status = status ?: name_codes(&naming);
	ARRAY_EACH(stack, &recording->stacks)
		status = status ?: add_sample(&naming, stack);
	return status;
}

int recording_name_wait(const struct recording *recording, const struct stack_wait *wait,
			struct long_wait *named)
{
	CLEANUP(snapshot_free) struct snapshot scratch = {};
	CLEANUP(free_naming)
	struct naming naming = {
		.recording = recording, .snapshot = &scratch, .profile = &scratch.profile};
	size_t runtime_frames_left = 0;
	int status = 0;

	ARRAY_EACH(code, &wait->stack) {
		runtime_frames_left += is_runtime_location(*code);
		status = status ?: note_code(&naming, code);
	}
	status = status ?: name_codes(&naming);
	ARRAY_EACH(location, &wait->stack) {
		const struct named_code *code = status ? nullptr : find_code(&naming, location);

		runtime_frames_left -= is_runtime_location(*location);
		if (code && code->is_machinery && runtime_frames_left)
			continue;
		for (size_t i = code ? code->locations.count : 0; !status && i--;) {
			char **name = ARRAY_PUSH(&named->stack);

			status = name ? optional_copy(name, scratch.profile.locations
								    .items[code->locations.items[i]]
								    .function)
				      : -ENOMEM;
		}
	}
	return status;
}
