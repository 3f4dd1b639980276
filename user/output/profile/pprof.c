#include "output/profile/formats.h"

#include "base/cleanup.h"
#include "output/text.h"

#include <pprof.pb-c.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	DEFAULT_MEMORY_LEVEL = 8
};

/* Encoded messages merge when they follow each other, so each item is written as its own. */
struct encoder {
	ProtobufCBuffer buffer;
	FILE *stream;
	z_stream zip;
	const struct profile *profile;
	struct numbering {
		struct lookup index;
		size_t count;
	} strings, mappings, functions, locations;
	bool has_times, failed;
};

static void compress_bytes(struct encoder *encoder, const uint8_t *bytes, size_t size, int flush)
{
	uint8_t out[1 << 12];

	encoder->zip.next_in = bytes;
	encoder->zip.avail_in = size;
	do {
		encoder->zip.next_out = out;
		encoder->zip.avail_out = sizeof(out);
		deflate(&encoder->zip, flush);
		fwrite(out, 1, sizeof(out) - encoder->zip.avail_out, encoder->stream);
	} while (!encoder->zip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	compress_bytes((struct encoder *)buffer, bytes, size, Z_NO_FLUSH);
}

#define MESSAGE(type, ...)                                                                         \
	{.base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__}
#define WRITE(encoder, ...)                                                                        \
	pprof__profile__pack_to_buffer(&(Pprof__Profile)MESSAGE(profile, __VA_ARGS__),             \
				       &(encoder)->buffer)
#define WRITE_ITEM(encoder, list, item)                                                            \
	WRITE(encoder, .n_##list = 1, .list = (typeof(item)[]){item})

/* Numbers keys from 1. True if this one is new. */
static bool number(struct encoder *encoder, struct numbering *numbering, const void *key,
		   size_t size, size_t *id)
{
	if (lookup_find(&numbering->index, key, size, id))
		return false;
	*id = ++numbering->count;
	encoder->failed |= lookup_set(&numbering->index, key, size, *id) != 0;
	return true;
}

/* pprof prints them on a terminal as they are. */
static int64_t string_of(struct encoder *encoder, const char *text)
{
	size_t id = 0;

	if (text && *text && number(encoder, &encoder->strings, text, strlen(text), &id)) {
		AUTO_FREE char *printable = text_printable(text);

		encoder->failed |= !printable;
		WRITE_ITEM(encoder, strings, printable);
	}
	return (int64_t)id;
}

static uint64_t mapping_of(struct encoder *encoder, const struct profile_location *location)
{
	int64_t key[] = {string_of(encoder, location->file),
			 string_of(encoder, location->build_id)};
	size_t id;

	/* Claim to have all symbol information, or pprof opens the file to look for more. */
	if (number(encoder, &encoder->mappings, key, sizeof(key), &id)) {
		Pprof__Mapping mapping =
			MESSAGE(mapping, .id = id, .memory_limit = INT64_MAX, .file = key[0],
				.build_id = key[1], .has_functions = true, .has_filenames = true,
				.has_line_numbers = true, .has_inline_frames = true);

		WRITE_ITEM(encoder, mappings, &mapping);
	}
	return id;
}

static uint64_t function_of(struct encoder *encoder, const struct profile_location *location)
{
	int64_t key[] = {string_of(encoder, location->function),
			 string_of(encoder, location->source)};
	size_t id;

	if (number(encoder, &encoder->functions, key, sizeof(key), &id)) {
		Pprof__Function function =
			MESSAGE(function, .id = id, .name = key[0], .source = key[1]);

		WRITE_ITEM(encoder, functions, &function);
	}
	return id;
}

/* A pprof location is one address: its function, and those that it was inlined into. */
static uint64_t location_of(struct encoder *encoder, const struct profile_location *const *chain,
			    size_t count)
{
	AUTO_FREE Pprof__Line *lines = calloc(count, sizeof(*lines));
	AUTO_FREE Pprof__Line **list = calloc(count, sizeof(Pprof__Line *));
	Pprof__Location location =
		MESSAGE(location, .address = chain[0]->address, .n_lines = count, .lines = list);

	encoder->failed |= !lines || !list;
	if (encoder->failed)
		return 0;
	for (size_t i = 0; i < count; i++) {
		lines[i] = (Pprof__Line)MESSAGE(line, .function_id = function_of(encoder, chain[i]),
						.line = chain[i]->line);
		list[i] = &lines[i];
	}
	location.id = ++encoder->locations.count;
	location.mapping_id = mapping_of(encoder, chain[0]);
	WRITE_ITEM(encoder, locations, &location);
	return location.id;
}

/*
 * A tag with no address, such as the reason for a truncated stack, becomes a function in brackets.
 */
static uint64_t location_of_tag(struct encoder *encoder, const char *prefix, const char *text)
{
	char name[128];
	size_t id;

	snprintf(name, sizeof(name), "[%s%s]", prefix, text);
	if (lookup_find(&encoder->locations.index, name, strlen(name), &id))
		return id;
	id = location_of(
		encoder,
		(const struct profile_location *[]){&(struct profile_location){.function = name}},
		1);
	encoder->failed |= lookup_set(&encoder->locations.index, name, strlen(name), id) != 0;
	return id;
}

/* Moves `*frame` on to the caller of the whole location. */
static uint64_t take_location(struct encoder *encoder, uint32_t *frame)
{
	const struct profile_location *chain[PROFILE_DEPTH_LIMIT];
	size_t count = 0, id;

	do {
		chain[count] = profile_location_of(encoder->profile, *frame);
		*frame = encoder->profile->frames.items[*frame].caller;
	} while (chain[count++]->inlined && *frame);
	if (lookup_find(&encoder->locations.index, chain, count * sizeof(void *), &id))
		return id;
	id = location_of(encoder, chain, count);
	encoder->failed |=
		lookup_set(&encoder->locations.index, chain, count * sizeof(void *), id) != 0;
	return id;
}

static void write_sample(struct encoder *encoder, const struct profile_sample *from)
{
	int64_t values[] = {(int64_t)MIN(from->value, INT64_MAX),
			    (int64_t)MIN(from->time_ns, INT64_MAX)};
	Pprof__Label labels[TAG_COUNT], *list[TAG_COUNT];
	uint64_t ids[PROFILE_DEPTH_LIMIT + 2];
	Pprof__Sample sample =
		MESSAGE(sample, .location_ids = ids, .n_values = 1 + encoder->has_times,
			.values = values, .labels = list);

	if (!from->frame)
		ids[sample.n_location_ids++] = location_of_tag(
			encoder, "", from->tags[TAG_MODE] ?: from->tags[TAG_KIND] ?: "unknown");
	for (uint32_t frame = from->frame; frame;)
		ids[sample.n_location_ids++] = take_location(encoder, &frame);
	if (from->tags[TAG_TRUNCATED])
		ids[sample.n_location_ids++] =
			location_of_tag(encoder, "cut: ", from->tags[TAG_TRUNCATED]);
	for (int i = 0; i < TAG_COUNT; i++) {
		if (!from->tags[i])
			continue;
		labels[i] = (Pprof__Label)MESSAGE(label,
						  .key = string_of(encoder, profile_tag_words[i]),
						  .text = string_of(encoder, from->tags[i]));
		list[sample.n_labels++] = &labels[i];
	}
	WRITE_ITEM(encoder, samples, &sample);
}

static void write_type(struct encoder *encoder, const char *name, enum unit unit)
{
	Pprof__ValueType type = MESSAGE(value_type, .type = string_of(encoder, name),
					.unit = string_of(encoder, unit == UNIT_NS ? "nanoseconds"
								   : unit == UNIT_BYTES ? "bytes"
											: "count"));

	WRITE_ITEM(encoder, sample_types, &type);
}

static void write_profile(struct encoder *encoder, const struct snapshot *snapshot)
{
	const struct profile *profile = encoder->profile;

	ARRAY_EACH(sample, &profile->samples)
		encoder->has_times |= sample->time_ns != 0;
	WRITE_ITEM(encoder, strings, (char *)"");
	write_type(encoder, profile->event, profile->unit);
	if (encoder->has_times)
		write_type(encoder, "fault-time", UNIT_NS);
	WRITE(encoder, .time_nanos = (int64_t)snapshot->started_unix_ns,
	      .duration_nanos = (int64_t)snapshot->elapsed_ns,
	      .default_sample_type = string_of(encoder, profile->event));
	ARRAY_EACH(note, &snapshot->notes)
		WRITE_ITEM(encoder, comments, string_of(encoder, *note));
	if (snapshot->simulated)
		WRITE_ITEM(encoder, comments, string_of(encoder, "The figures are simulated."));
	if (snapshot->killed_by) {
		char comment[64];

		snprintf(comment, sizeof(comment), "The command was killed by %s.",
			 snapshot->killed_by);
		WRITE_ITEM(encoder, comments, string_of(encoder, comment));
	}
	/* pprof takes the first mapping for the program, and stacks start in that. */
	ARRAY_EACH(sample, &profile->samples) {
		uint32_t frame = sample->tags[TAG_TRUNCATED] ? 0 : sample->frame;

		while (profile->frames.items[frame].caller)
			frame = profile->frames.items[frame].caller;
		if (frame && !strstr(profile_location_of(profile, frame)->file ?: ".so", ".so"))
			mapping_of(encoder, profile_location_of(profile, frame));
	}
	ARRAY_EACH(sample, &profile->samples)
		write_sample(encoder, sample);
}

int pprof_write(FILE *stream, const struct snapshot *snapshot)
{
	struct encoder encoder = {
		.buffer.append = append, .stream = stream, .profile = &snapshot->profile};

	if (deflateInit2(&encoder.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	write_profile(&encoder, snapshot);
	compress_bytes(&encoder, nullptr, 0, Z_FINISH);
	deflateEnd(&encoder.zip);
	lookup_free(&encoder.strings.index);
	lookup_free(&encoder.mappings.index);
	lookup_free(&encoder.functions.index);
	lookup_free(&encoder.locations.index);
	return encoder.failed ? -ENOMEM : 0;
}
