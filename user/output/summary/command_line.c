/* Command lines, quoted so that they can be pasted into a shell. */
#include "base/cleanup.h"
#include "output/summary/parts.h"

#include <string.h>

static constexpr size_t LONGEST_COMMAND = 200;

void summary_extend_quoted(struct document *document, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	static const char escaped_quote[] = "'\\''";
	AUTO_FREE char *quoted = nullptr;
	char *end;

	if (*word && !word[strspn(word, plain)]) {
		document_extend(document, "%s", word);
		return;
	}
	end = quoted = calloc(strlen(word) + 1, sizeof(escaped_quote));
	for (; quoted && *word; word++)
		end = *word == '\'' ? stpcpy(end, escaped_quote) : mempcpy(end, word, 1);
	document->failed |= !quoted;
	document_extend(document, "'%s'", quoted ?: "");
}

void summary_extend_command(struct document *document, const struct snapshot *snapshot,
			    const char *instead)
{
	size_t fitting = 0, length = 0;

	while (fitting < snapshot->command.count &&
	       (length += strlen(snapshot->command.items[fitting]) + 1) <= LONGEST_COMMAND)
		fitting++;
	if (instead && fitting < snapshot->command.count) {
		document_extend(document, "%s", instead);
		return;
	}
	for (size_t i = 0; i < fitting; i++) {
		document_extend(document, "%s", i ? " " : "");
		summary_extend_quoted(document, snapshot->command.items[i]);
	}
	if (fitting < snapshot->command.count)
		document_extend(document, " ...");
}
