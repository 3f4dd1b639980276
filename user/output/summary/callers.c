#include "output/summary/callers.h"

#include "model/roles.h"
#include "output/text.h"

#include <stdio.h>

enum {
	FRAMES_SHOWN = 4
};

static const char *name_of(const struct profile *profile, uint32_t frame)
{
	return profile_location_of(profile, frame)->function;
}

/* The innermost frame that is most the program's own. */
struct own_frame {
	uint32_t frame, callee;
	size_t depth;
};

static struct own_frame find_own(const struct profile *profile, uint32_t frame)
{
	struct own_frame own = {}, at = {.frame = frame};

	for (unsigned best = 0; at.frame;
	     at = (struct own_frame){profile->frames.items[at.frame].caller, at.frame,
				     at.depth + 1}) {
		unsigned nearness = role_nearness(profile_location_of(profile, at.frame));

		if (nearness > best) {
			best = nearness;
			own = at;
		}
	}
	return own;
}

char *callers_line(const struct profile *profile, uint32_t frame)
{
	struct own_frame own = find_own(profile, frame);
	char *line = nullptr;
	FILE *stream;
	size_t size;

	if (own.depth >= FRAMES_SHOWN)
		return text_format("%s < ... < %s < %s", name_of(profile, frame),
				   name_of(profile, own.callee), name_of(profile, own.frame));
	stream = open_memstream(&line, &size);
	for (int i = 0; stream && frame && i < FRAMES_SHOWN; i++) {
		fprintf(stream, "%s%s", i ? " < " : "", name_of(profile, frame));
		frame = profile->frames.items[frame].caller;
	}
	if (stream)
		fclose(stream);
	return line;
}
