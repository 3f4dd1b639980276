#include "model/profile.h"

#include "base/cleanup.h"
#include "base/optional.h"
#include "model/sum.h"

#include <math.h>
#include <string.h>

const char *const profile_tag_words[TAG_COUNT] = {"region", "comm", "kind", "access",
						  "memory", "mode", "cut"};

enum item_kind {
	ITEM_LOCATION,
	ITEM_FRAME,
	ITEM_SAMPLE
};

struct item_numbers {
	uint64_t kind, first, second;
};

/* Finds an item's index. A new item gets the one in `*index`. */
static int find_item(struct profile *profile, struct item_numbers numbers, char *const *texts,
		     size_t text_count, size_t *index)
{
	return lookup_intern(&profile->index, &numbers, sizeof(numbers), (const char *const *)texts,
			     text_count, index);
}

int profile_begin(struct profile *profile, const char *event, unsigned unit)
{
	profile->unit = unit;
	return ARRAY_PUSH(&profile->frames) ? optional_copy(&profile->event, event) : -ENOMEM;
}

int profile_add_location(struct profile *profile, const struct profile_location *location,
			 uint32_t *index)
{
	char *const texts[] = {location->function, location->file, location->build_id,
			       location->source};
	struct item_numbers numbers = {ITEM_LOCATION, location->address,
				       (uint64_t)location->line << 1 | location->inlined};
	size_t found = profile->locations.count;
	struct profile_location *copy;
	int status = find_item(profile, numbers, texts, LENGTH(texts), &found);

	*index = found;
	if (status || found < profile->locations.count)
		return status;
	copy = ARRAY_PUSH(&profile->locations);
	if (!copy)
		return -ENOMEM;
	*copy = (struct profile_location){
		.address = location->address, .line = location->line, .inlined = location->inlined};
	return optional_copy(&copy->function, location->function)
		?: optional_copy(&copy->file, location->file)
		?: optional_copy(&copy->build_id, location->build_id)
		?: optional_copy(&copy->source, location->source);
}

int profile_descend(struct profile *profile, uint32_t *frame, uint32_t location)
{
	struct profile_frame callee = {*frame, location};
	size_t found = profile->frames.count;
	int status = find_item(profile, (struct item_numbers){ITEM_FRAME, *frame, location},
			       nullptr, 0, &found);

	*frame = found;
	return status || found < profile->frames.count ? status
						       : ARRAY_ADD(&profile->frames, callee);
}

int profile_add_sample(struct profile *profile, const struct profile_sample *sample)
{
	size_t found = profile->samples.count;
	struct profile_sample *sum;
	int status = find_item(profile, (struct item_numbers){ITEM_SAMPLE, sample->frame, 0},
			       sample->tags, TAG_COUNT, &found);

	if (status || (found == profile->samples.count && !ARRAY_PUSH(&profile->samples)))
		return -ENOMEM;
	sum = &profile->samples.items[found];
	sum->frame = sample->frame;
	sum_add(&sum->observed, sample->observed);
	sum_add(&sum->value, sample->value);
	sum_add(&sum->time_ns, sample->time_ns);
	sum->noise = hypot(sum->noise, sample->noise);
	sum->estimated |= sample->estimated;
	sum->at_least |= sample->at_least;
	for (int tag = 0; !status && tag < TAG_COUNT; tag++)
		status = optional_copy(&sum->tags[tag], sample->tags[tag]);
	return status;
}

int profile_merge(struct profile *into, const struct profile *from, bool is_first)
{
	AUTO_FREE uint32_t *locations = calloc(from->locations.count + 1, sizeof(*locations));
	AUTO_FREE uint32_t *frames = calloc(from->frames.count + 1, sizeof(*frames));
	int status = locations && frames ? 0 : -ENOMEM;

	if (!status && is_first && from->event)
		status = profile_begin(into, from->event, from->unit);
	if (status || optional_compare(into->event, from->event) || into->unit != from->unit)
		return status ?: -EDOM;
	for (size_t i = 0; !status && i < from->locations.count; i++)
		status = profile_add_location(into, &from->locations.items[i], &locations[i]);
	for (size_t i = 1; !status && i < from->frames.count; i++) {
		frames[i] = frames[from->frames.items[i].caller];
		status = profile_descend(into, &frames[i],
					 locations[from->frames.items[i].location]);
	}
	for (size_t i = 0; !status && i < from->samples.count; i++) {
		struct profile_sample sample = from->samples.items[i];

		sample.frame = frames[sample.frame];
		status = profile_add_sample(into, &sample);
	}
	return status;
}

int profile_check(const struct profile *profile, struct error *error)
{
	AUTO_FREE unsigned *depths = calloc(profile->frames.count + 1, sizeof(*depths));

	if (!depths)
		return -ENOMEM;
	if (!profile->event != !profile->frames.count)
		return error_set(error, -EBADMSG, "damaged: %s is missing",
				 profile->event ? "frames" : "profile");
	for (size_t i = 1; i < profile->frames.count; i++) {
		const struct profile_frame *frame = &profile->frames.items[i];

		if (frame->caller >= i || frame->location >= profile->locations.count)
			return error_set(error, -EBADMSG,
					 "damaged: frames[%zu] has no such caller or place", i);
		depths[i] = depths[frame->caller] + 1;
		if (depths[i] > PROFILE_DEPTH_LIMIT)
			return error_set(error, -E2BIG, "it has a stack of more than %d frames",
					 PROFILE_DEPTH_LIMIT);
	}
	ARRAY_EACH(sample, &profile->samples)
		if (sample->frame >= profile->frames.count)
			return error_set(error, -EBADMSG, "damaged: samples[%td] has no such frame",
					 sample - profile->samples.items);
	return 0;
}

const char *profile_sole_region(const struct profile *profile)
{
	const char *region =
		profile->samples.count ? profile->samples.items->tags[TAG_REGION] : nullptr;

	ARRAY_EACH(sample, &profile->samples)
		if (optional_compare(sample->tags[TAG_REGION], region))
			return nullptr;
	return region;
}

void profile_free(struct profile *profile)
{
	ARRAY_EACH(location, &profile->locations) {
		free(location->function);
		free(location->file);
		free(location->build_id);
		free(location->source);
	}
	ARRAY_EACH(sample, &profile->samples)
		for (int tag = 0; tag < TAG_COUNT; tag++)
			free(sample->tags[tag]);
	ARRAY_FREE(&profile->locations);
	ARRAY_FREE(&profile->frames);
	ARRAY_FREE(&profile->samples);
	lookup_free(&profile->index);
	free(TAKE(profile->event));
}
