#include "output/document.h"

#include "base/cleanup.h"
#include "output/text.h"
#include "output/units.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define LAST(array) (&(array)->items[(array)->count - 1])

/* Notes a failure, and gives back what it was given. */
static void *checked(struct document *document, void *made)
{
	document->failed |= !made;
	return made;
}

void document_add(struct document *document, enum block_kind kind, const char *format, ...)
{
	struct block *block = checked(document, ARRAY_PUSH(&document->blocks));
	va_list arguments;

	if (!block)
		return;
	va_start(arguments, format);
	*block = (struct block){.kind = kind,
				.text = checked(document, text_vprintable(format, arguments))};
	va_end(arguments);
}

void document_extend(struct document *document, const char *format, ...)
{
	AUTO_FREE char *more = nullptr;
	va_list arguments;
	char *longer;
	size_t length;

	va_start(arguments, format);
	more = checked(document, text_vprintable(format, arguments));
	va_end(arguments);
	if (document->failed)
		return;
	length = strlen(LAST(&document->blocks)->text);
	longer = checked(document,
			 realloc(LAST(&document->blocks)->text, length + strlen(more) + 1));
	if (!longer)
		return;
	memcpy(longer + length, more, strlen(more) + 1);
	LAST(&document->blocks)->text = longer;
}

void document_fold(struct document *document)
{
	if (!document->failed)
		LAST(&document->blocks)->is_folded = true;
}

void document_table(struct document *document)
{
	document_add(document, BLOCK_TABLE, "%s", "");
}

static void add_column(struct document *document, const char *group, const char *title, bool label)
{
	struct column *column;

	if (document->failed)
		return;
	column = checked(document, ARRAY_PUSH(&LAST(&document->blocks)->columns));
	if (!column)
		return;
	column->group = group ? checked(document, text_printable(group)) : nullptr;
	column->title = checked(document, text_printable(title));
	column->label = label;
}

void document_label_column(struct document *document, const char *title)
{
	add_column(document, nullptr, title, true);
}

void document_column(struct document *document, const char *group, const char *title)
{
	add_column(document, group, title, false);
}

static void add_cell(struct document *document, struct cell cell)
{
	if (document->failed || ARRAY_ADD(&LAST(&LAST(&document->blocks)->columns)->cells, cell)) {
		document->failed = true;
		free(cell.text);
	}
}

void document_label(struct document *document, unsigned indent, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_cell(document,
		 (struct cell){checked(document, text_vprintable(format, arguments)), NAN, indent});
	va_end(arguments);
}

void document_cell(struct document *document, double value, const char *text)
{
	document->has_estimates |= strchr(text, '~') != nullptr;
	document->has_errors |= strstr(text, PLUS_MINUS) != nullptr;
	document->has_limits |= text[0] == '<' && strcmp(text, "<0.01%") != 0;
	document->has_bounds |= text[0] == '>';
	document->has_unknowns |= text[0] == '?';
	add_cell(document, (struct cell){checked(document, text_printable(text)), value, 0});
}

void document_bar(struct document *document, double value, const char *format, ...)
{
	struct cell bar = {.value = value};
	va_list arguments;

	va_start(arguments, format);
	bar.text = checked(document, text_vprintable(format, arguments));
	va_end(arguments);
	if (document->failed || ARRAY_ADD(&LAST(&document->blocks)->bars, bar)) {
		document->failed = true;
		free(bar.text);
	}
}

void document_axis(struct document *document, const char *left, const char *right)
{
	if (document->failed)
		return;
	LAST(&document->blocks)->axis[0] = checked(document, text_printable(left));
	LAST(&document->blocks)->axis[1] = checked(document, text_printable(right));
}

size_t table_group_end(const struct block *table, size_t first)
{
	const char *group = table->columns.items[first].group;
	size_t end = first + 1;

	while (group && end < table->columns.count &&
	       !strcmp(group, table->columns.items[end].group ?: ""))
		end++;
	return end;
}

void document_free(struct document *document)
{
	ARRAY_EACH(block, &document->blocks) {
		ARRAY_EACH(bar, &block->bars)
			free(bar->text);
		ARRAY_FREE(&block->bars);
		free(block->axis[0]);
		free(block->axis[1]);
		ARRAY_EACH(column, &block->columns) {
			ARRAY_EACH(cell, &column->cells)
				free(cell->text);
			ARRAY_FREE(&column->cells);
			free(column->group);
			free(column->title);
		}
		ARRAY_FREE(&block->columns);
		free(block->text);
	}
	ARRAY_FREE(&document->blocks);
}
