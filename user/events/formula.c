/* An event that is a sum of other events. */
#include "events/spelling.h"

#include <stdio.h>
#include <string.h>

int event_from_formula(const struct spelling_request *request, const char *formula,
		       struct event *event)
{
	char words[EVENT_NAME_LIMIT], *rest = words;
	struct spelling_request of_part = *request;
	bool alone = !strchr(formula, ' '), negative = false;

	snprintf(words, sizeof(words), "%s", formula);
	snprintf(event->counted, sizeof(event->counted), "%s", formula);
	while ((of_part.name = strsep(&rest, " "))) {
		struct event part = {};
		int code = request->resolve_part(&of_part, &part);

		if (code)
			return code;
		if (event->term_count + part.term_count > TERM_LIMIT)
			event_refuse(event, "it takes too many counters on this CPU");
		if (!event_available(&part))
			event_refuse(event, "%s", part.reason);
		for (unsigned i = 0; event_available(event) && i < part.term_count; i++) {
			part.terms[i].negative ^= negative;
			event->terms[event->term_count++] = part.terms[i];
		}
		if (alone) {
			event->meaning = part.meaning;
			event->resource = part.resource;
			if (part.counted[0])
				memcpy(event->counted, part.counted, sizeof(part.counted));
		}
		negative = rest && *strsep(&rest, " ") == '-';
	}
	return 0;
}
