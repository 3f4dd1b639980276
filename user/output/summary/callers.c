#include "output/summary/callers.h"

#include "model/roles.h"
#include "output/text.h"

#include <stdio.h>

enum {
	FRAMES_SHOWN = 4
};

/* Two arguments, for "%s%s". */
#define NAME_OF(profile, frame)                                                                    \
	profile_location_of(profile, frame)->function,                                             \
		profile_suffix_of(profile_location_of(profile, frame))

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
		return text_format("%s%s < ... < %s%s < %s%s", NAME_OF(profile, frame),
				   NAME_OF(profile, own.callee), NAME_OF(profile, own.frame));
	stream = open_memstream(&line, &size);
	for (int i = 0; stream && frame && i < FRAMES_SHOWN; i++) {
		fprintf(stream, "%s%s%s", i ? " < " : "", NAME_OF(profile, frame));
		frame = profile->frames.items[frame].caller;
	}
	if (stream)
		fclose(stream);
	return line;
}
