#include "output/table/terminal.h"

#include "output/table/shorten.h"
#include "output/table/terminal_table.h"

#include <locale.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
	WIDEST = 10000,
	PIPED_WIDTH = 160
};

unsigned terminal_width(FILE *stream)
{
	struct winsize size = {};
	long width;

	if (ioctl(fileno(stream), TIOCGWINSZ, &size))
		width = strtol(getenv("COLUMNS") ?: "", nullptr, 10);
	else
		width = size.ws_col ?: 80; /* a serial line does not know its size */
	if (width <= 0)
		return 0;
	return width < TERMINAL_NARROWEST ? TERMINAL_NARROWEST : width > WIDEST ? WIDEST : width;
}

/* Breaks at spaces where it can. */
static void write_sentence(FILE *stream, const char *lead, const char *text, unsigned width)
{
	for (; *text; lead = "  ") {
		size_t length = width ? text_fitting(text, width - strlen(lead)) : strlen(text);
		const char *space = text[length] ? memrchr(text, ' ', length + 1) : nullptr;

		if (space)
			length = space - text;
		fprintf(stream, "%s%.*s\n", lead, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

/* The bytes up to the first space that a shell would split at. */
static size_t word_length(const char *text)
{
	bool quoted = false;
	size_t length = 0;

	for (; text[length] && (quoted || text[length] != ' '); length++) {
		if (!quoted && text[length] == '\\' && text[length + 1])
			length++;
		else
			quoted ^= text[length] == '\'';
	}
	return length;
}

/* An option stays with its value. */
static size_t phrase_length(const char *text)
{
	size_t length = word_length(text);
	bool has_value = text[0] == '-' && strncmp(text, "-- ", 3) != 0 && text[length] &&
			 text[length + 1] != '-';

	return has_value ? length + 1 + word_length(text + length + 1) : length;
}

/* Continued with backslashes, so that it can be pasted. */
static void write_command(FILE *stream, const char *text, unsigned width)
{
	for (const char *lead = "    ";; lead = "      ") {
		size_t room =
			width ? text_fitting(text, width - strlen(lead) - strlen(" \\")) : SIZE_MAX;
		size_t length = phrase_length(text);

		while (text[length] && length + 1 + phrase_length(text + length + 1) <= room)
			length += 1 + phrase_length(text + length + 1);
		fprintf(stream, "%s%.*s%s\n", lead, (int)length, text, text[length] ? " \\" : "");
		if (!text[length])
			return;
		text += length + 1;
	}
}

static int write_block(FILE *stream, const struct block *block, unsigned width,
		       struct footnotes *footnotes)
{
	if (block->kind == BLOCK_TABLE)
		return terminal_table_write(stream, block, width ?: PIPED_WIDTH, footnotes);
	if (block->kind == BLOCK_COMMAND)
		write_command(stream, block->text, width);
	else
		write_sentence(stream, block->kind == BLOCK_ITEM ? "- " : "", block->text, width);
	return 0;
}

int terminal_write(FILE *stream, const struct document *document, unsigned width)
{
	/* Text is UTF-8 whatever the user's locale is, and only this thread needs to know. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
	struct footnotes footnotes = {};
	int status = document->failed ? -ENOMEM : 0;

	ARRAY_EACH(block, &document->blocks) {
		if (status)
			break;
		if (block > document->blocks.items &&
		    (block->kind == BLOCK_HEADING || block->kind == BLOCK_FOOTER ||
		     (block->kind == BLOCK_TABLE && block[-1].kind != BLOCK_HEADING)))
			putc('\n', stream);
		status = write_block(stream, block, width, &footnotes);
	}
	if (footnotes.names.count)
		fputs("\nIn full\n", stream);
	ARRAY_EACH(name, &footnotes.names) {
		char mark[32];

		snprintf(mark, sizeof(mark), "[%td] ", name - footnotes.names.items + 1);
		write_sentence(stream, mark, *name, width);
	}
	ARRAY_FREE(&footnotes.names);
	lookup_free(&footnotes.numbers);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return status;
}
