/* Words that can be pasted into a shell. */
#pragma once

/* The word as it is, or in quotes if it needs them. NULL without memory. */
char *shell_quote(const char *word);
