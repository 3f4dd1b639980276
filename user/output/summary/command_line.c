/* Command lines, quoted so that they can be pasted into a shell. */
#include "base/cleanup.h"
#include "base/shell.h"
#include "output/summary/parts.h"

#include <string.h>

static constexpr size_t LONGEST_COMMAND = 200;

void summary_extend_quoted(struct document *document, const char *word)
{
	AUTO_FREE char *quoted = shell_quote(word);

	document->failed |= !quoted;
	document_extend(document, "%s", quoted ?: "");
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
