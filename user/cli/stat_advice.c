#include "cli/stat_advice.h"

#include "base/cleanup.h"
#include "base/shell.h"
#include "simulate/events.h"
#include "simulate/regions.h"

static void write_word(FILE *stream, const char *before, const char *word)
{
	AUTO_FREE char *quoted = shell_quote(word);

	fprintf(stream, "%s%s", before, quoted ?: "");
}

char *stat_simulating_command(const struct request *request, const char *events)
{
	char *text = nullptr;
	FILE *stream;
	size_t size;

	ARRAY_EACH(spec, &request->regions)
		if (!simulated_regions_take(spec->kind))
			return nullptr;
	/* Without its --user, the command would run as root. */
	if (!request->command || request->user || !(stream = open_memstream(&text, &size)))
		return nullptr;
	fprintf(stream, "regionstat %s --simulate", request->profile ? "profile" : "stat");
	write_word(stream, " -e ", events);
	ARRAY_EACH(spec, &request->regions)
		write_word(stream, " -r ", spec->text);
	for (char *const *word = request->command; *word; word++)
		write_word(stream, word == request->command ? " -- " : " ", *word);
	fclose(stream);
	return text;
}

/* The hardware events that are unavailable for `reason`, or else those that can be simulated. */
static char *list_events(const struct snapshot *snapshot, const char *reason)
{
	char *text = nullptr;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return nullptr;
	ARRAY_EACH(event, &snapshot->events)
		if (reason ? !optional_compare(event->reason, reason)
			   : event->reason && simulated_event_exists(event->name))
			fprintf(stream, "%s%s",
				!ftell(stream) ? ""
				: reason       ? ", "
					       : ",",
				event->name);
	fclose(stream);
	return text;
}

int stat_advise_simulation(const struct request *request, struct snapshot *snapshot)
{
	static const char CACHE_SET[] =
		"L1D-accesses,L1D-misses,L2-accesses,L2-misses,L3-accesses,L3-misses";

	ARRAY_EACH(event, &snapshot->events) {
		if (snapshot->simulated || !event->reason || !simulated_event_exists(event->name))
			continue;

		AUTO_FREE char *lacking = list_events(snapshot, event->reason);
		AUTO_FREE char *wanted = list_events(snapshot, nullptr);

		if (!lacking || !wanted)
			return -ENOMEM;

		AUTO_FREE char *command = stat_simulating_command(
			request, strcmp(wanted, CACHE_SET) ? wanted : "cache");

		return !command ? 0
				: snapshot_add_note(snapshot,
						    "%s %s unavailable: %s" SIMULATE_ADVICE "%s",
						    lacking, strchr(lacking, ',') ? "are" : "is",
						    event->reason, command);
	}
	return 0;
}
