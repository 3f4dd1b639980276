#include "output/table/markdown.h"

#include <ctype.h>
#include <string.h>

static bool needs_escape(const char *text, const char *at)
{
	bool in_word = at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);

	if (*at == '_')
		return !in_word;
	if (*at == ':') /* a URL, or an emoji's name */
		return at[1] == '/' || (at > text && at[-1] == ' ');
	if (*at == '.')
		return at - text >= 3 && !strncasecmp(at - 3, "www", 3);
	return strchr("\\`*[]#|~$@", *at) ||
	       (at == text && strchr("+-", *at) && !isdigit((unsigned char)at[1]) && at[1]);
}

static void write_text(FILE *stream, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr("<>&", *at))
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stream);
		else
			fprintf(stream, needs_escape(text, at) ? "\\%c" : "%c", *at);
	}
}

static void write_table(FILE *stream, const struct block *table)
{
	ARRAY_EACH(column, &table->columns) {
		fputs("| ", stream);
		if (column->group) {
			write_text(stream, column->group);
			putc(' ', stream);
		}
		write_text(stream, column->title);
		putc(' ', stream);
	}
	fputs("|\n", stream);
	ARRAY_EACH(column, &table->columns)
		fputs(column->label ? "|:--" : "|--:", stream);
	for (size_t row = 0; row < table_rows(table); row++) {
		fputs("|\n", stream);
		ARRAY_EACH(column, &table->columns) {
			fputs("| ", stream);
			for (unsigned i = 0; i < column->cells.items[row].indent; i++)
				fputs("&emsp;", stream);
			write_text(stream, column->cells.items[row].text);
			putc(' ', stream);
		}
	}
	putc('|', stream);
}

int markdown_write(FILE *stream, const struct document *document)
{
	static const char *const leads[] = {
		[BLOCK_TITLE] = "## ", [BLOCK_HEADING] = "### ",   [BLOCK_LINE] = "",
		[BLOCK_ITEM] = "- ",   [BLOCK_COMMAND] = "      ", [BLOCK_TABLE] = "",
		[BLOCK_FOOTER] = "",   [BLOCK_CHART] = "",
	};

	if (document->failed)
		return -ENOMEM;
	ARRAY_EACH(block, &document->blocks) {
		if (block > document->blocks.items &&
		    (block->kind != BLOCK_ITEM || block[-1].kind != BLOCK_ITEM))
			putc('\n', stream);
		fputs(leads[block->kind], stream);
		if (block->kind == BLOCK_TABLE)
			write_table(stream, block);
		else if (block->kind ==
			 BLOCK_COMMAND) /* indented code, in which nothing is markup */
			fputs(block->text, stream);
		else
			write_text(stream, block->text);
		putc('\n', stream);
	}
	return 0;
}
