#include "output/profile/formats.h"

#include "base/cleanup.h"
#include "output/csv/csv.h"

#include <inttypes.h>

static void write_callers(FILE *stream, const struct profile *profile, uint32_t frame)
{
	uint32_t caller = profile->frames.items[frame].caller;

	if (caller) {
		write_callers(stream, profile, caller);
		putc(';', stream);
	}
	fputs(profile_location_of(profile, frame)->function, stream);
	fputs(profile_suffix_of(profile_location_of(profile, frame)), stream);
}

static int write_stack(FILE *stream, const struct profile *profile, uint32_t frame)
{
	AUTO_FREE char *text = nullptr;
	size_t size;
	FILE *joined = open_memstream(&text, &size);

	if (!joined)
		return -ENOMEM;
	if (frame)
		write_callers(joined, profile, frame);
	return fclose(joined) ? -ENOMEM : csv_write_text(stream, text);
}

static int write_cell(FILE *stream, const char *text)
{
	int status = csv_write_text(stream, text);

	putc(',', stream);
	return status;
}

static int write_sample(FILE *stream, const struct snapshot *snapshot,
			const struct profile_sample *sample)
{
	const struct profile *profile = &snapshot->profile;
	const struct profile_location *location =
		sample->frame ? profile_location_of(profile, sample->frame)
			      : &(struct profile_location){};
	int status = write_cell(stream, profile->event);

	fprintf(stream, "%" PRIu64 ",%.0" PRIu64 ",%" PRIu64 ",%s,", sample->value, sample->time_ns,
		sample->observed,
		snapshot->simulated ? "simulated"
		: sample->at_least  ? "at least"
		: sample->estimated ? "estimate"
				    : "exact");
	for (int tag = 0; tag < TAG_COUNT; tag++)
		status = status ?: write_cell(stream, sample->tags[tag]);
	status = status ?: write_cell(stream, location->function) ?: write_cell(stream, location->source);
	fprintf(stream, "%.0" PRIu32 ",", location->line);
	status = status ?: write_stack(stream, profile, sample->frame);
	fputs("\r\n", stream);
	return status;
}

int profile_csv_write(FILE *stream, const struct snapshot *snapshot)
{
	int status = 0;

	fputs("event,value,time_ns,observed,accuracy,", stream);
	for (int tag = 0; tag < TAG_COUNT; tag++)
		fprintf(stream, "%s,", profile_tag_words[tag]);
	fputs("function,source,line,stack\r\n", stream);
	ARRAY_EACH(sample, &snapshot->profile.samples)
		status = status ?: write_sample(stream, snapshot, sample);
	if (status || !snapshot->killed_by)
		return status;
	fputs("killed_by,0,,0,exact,", stream);
	for (int tag = 0; tag < TAG_COUNT; tag++)
		putc(',', stream);
	status = write_cell(stream, snapshot->killed_by);
	fputs(",,\r\n", stream);
	return status;
}
