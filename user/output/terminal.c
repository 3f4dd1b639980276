#include "output/terminal.h"

#include "output/shorten.h"
#include "output/terminal_sheet.h"

#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
	NARROWEST = 40,
	WIDEST = 10000,
	PIPED_WIDTH = 160
};

unsigned terminal_width(FILE *stream)
{
	struct winsize size = {0};
	long width;

	if (ioctl(fileno(stream), TIOCGWINSZ, &size))
		width = strtol(getenv("COLUMNS") ?: "", NULL, 10);
	else
		width = size.ws_col ?: 80; /* a serial line does not know its size */
	if (width <= 0)
		return 0;
	return width < NARROWEST ? NARROWEST : width > WIDEST ? WIDEST : width;
}

/* Breaks only at spaces, so that names and paths can be copied. */
static void write_sentence(FILE *stream, const char *lead, const char *text, unsigned width)
{
	for (; *text; lead = "  ") {
		size_t length = width ? text_fitting(text, width - strlen(lead)) : strlen(text);

		if (text[length]) {
			const char *space = memrchr(text, ' ', length + 1);

			length = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		fprintf(stream, "%s%.*s\n", lead, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

static int write_block(FILE *stream, const struct block *block, unsigned width,
		       struct footnotes *footnotes)
{
	if (block->kind == BLOCK_SHEET)
		return terminal_sheet_write(stream, block, width ?: PIPED_WIDTH, footnotes);
	if (block->kind == BLOCK_COMMAND)
		fprintf(stream, "    %s\n", block->text);
	else
		write_sentence(stream, block->kind == BLOCK_ITEM ? "- " : "", block->text, width);
	return 0;
}

int terminal_write(FILE *stream, const struct document *document, unsigned width)
{
	/* Text is UTF-8 whatever the user's locale is, and only this thread needs to know. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
	struct footnotes footnotes = {0};
	int status = document->failed ? -ENOMEM : 0;

	ARRAY_EACH(block, &document->blocks) {
		if (status)
			break;
		if (block > document->blocks.items &&
		    (block->kind == BLOCK_HEADING || block->kind == BLOCK_FOOTER ||
		     (block->kind == BLOCK_SHEET && block[-1].kind != BLOCK_HEADING)))
			putc('\n', stream);
		status = write_block(stream, block, width, &footnotes);
	}
	if (footnotes.names.count)
		fputs("\nIn full\n", stream);
	ARRAY_EACH(name, &footnotes.names)
		fprintf(stream, "[%td] %s\n", name - footnotes.names.items + 1, *name);
	ARRAY_FREE(&footnotes.names);
	lookup_free(&footnotes.numbers);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return status;
}
