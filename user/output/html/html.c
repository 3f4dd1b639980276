#include "output/html/html.h"

#include <math.h>
#include <string.h>

static const char head[] =
	"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';"
	"style-src 'unsafe-inline';script-src 'unsafe-inline'\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--page:#fff;--ink:#1c2127;--faint:#5d6773;--rule:#d9dee4;"
	"--tint:#f2f5f8;--bar:#2f6fbf}\n"
	"@media(prefers-color-scheme:dark){:root{--page:#14171b;--ink:#e3e7ec;--faint:#9aa5b1;"
	"--rule:#343b44;--tint:#1f242a;--bar:#6aa6ee}}\n"
	"body{margin:0;padding:1rem min(2rem,3vw);font:14px/1.5 system-ui,sans-serif;"
	"background:var(--page);color:var(--ink);overflow-wrap:anywhere}\n"
	"h1{font-size:1.4rem;margin:0}h2{font-size:1.1rem;margin:1.8rem 0 .5rem}\n"
	"p{margin:.4rem 0}p,footer,small{color:var(--faint)}footer{margin-top:2rem}\n"
	".item{display:list-item;margin-left:1.2rem;color:inherit}\n"
	"pre{margin:.2rem 0 .8rem 1.2rem;padding:.4rem .6rem;background:var(--tint);"
	"white-space:pre-wrap}\n"
	".sheet{overflow:auto;max-height:85vh;margin-bottom:.6rem}\n"
	"table{border-collapse:separate;border-spacing:0;font-variant-numeric:tabular-nums}\n"
	"th,td{padding:.2rem .6rem;text-align:right;white-space:nowrap;background:var(--page)}\n"
	"td,tr:last-child th{border-bottom:1px solid var(--rule)}\n"
	"thead{position:sticky;top:0;z-index:1}tbody tr:hover td{background:var(--tint)}\n"
	".group{text-align:center;border-bottom:1px solid var(--rule);"
	"border-inline:.4rem solid var(--page)}\n"
	".label{text-align:left}.label:first-child{position:sticky;left:0}\n"
	".label div{width:max-content;max-width:min(32rem,38vw);white-space:normal;"
	"box-sizing:border-box;padding-left:calc(var(--depth,0)*1em)}\n"
	".sorted .label div{padding-left:0}\n"
	"summary{cursor:pointer;font-weight:600;margin:.3rem 0}\n"
	"body>input,details>input{display:block;margin:.4rem 0;padding:.2rem .5rem;font:inherit}\n"
	"button{all:unset;cursor:pointer}button:focus-visible{outline:2px solid var(--bar)}\n"
	"[aria-sort=descending] button:after{content:' \\25be'}"
	"[aria-sort=ascending] button:after{content:' \\25b4'}\n"
	"figure{display:inline-block;vertical-align:bottom;width:22rem;max-width:100%;"
	"margin:.5rem 1.5rem .5rem 0}\n"
	"figure svg{display:block;width:100%;height:5rem;fill:var(--bar);"
	"border-bottom:1px solid var(--faint)}\n"
	".unknown{fill:var(--tint)}small{display:flex;justify-content:space-between}\n"
	"</style>\n";

/* A third click brings back the first order, and with it the call tree. */
static const char script[] =
	"<script>\n"
	"for (const table of document.querySelectorAll('table')) {\n"
	"  const body = table.tBodies[0], original = [...body.rows];\n"
	"  const heads = [...table.tHead.lastElementChild.cells];\n"
	"  if (original.length > 15) {\n"
	"    const box = Object.assign(document.createElement('input'),\n"
	"      {type: 'search', placeholder: `Filter ${original.length} rows`, ariaLabel: 'Filter'});\n"
	"    const names = row => [...row.querySelectorAll('.label')].map(c => c.textContent).join(' ');\n"
	"    box.oninput = () => original.forEach(row =>\n"
	"      row.hidden = !names(row).toLowerCase().includes(box.value.toLowerCase()));\n"
	"    table.parentElement.before(box);\n"
	"  }\n"
	"  heads.forEach((head, column) => head.onclick = () => {\n"
	"    const label = head.classList.contains('label');\n"
	"    const turns = label ? ['ascending', 'descending'] : ['descending', 'ascending'];\n"
	"    const turn = turns[turns.indexOf(head.getAttribute('aria-sort')) + 1];\n"
	"    const sign = turn == 'ascending' ? 1 : -1, rows = [...original];\n"
	"    const value = cell => +(cell.dataset.value ?? sign * Number.MAX_VALUE);\n"
	"    const compare = (a, b) => label ? a.textContent.localeCompare(b.textContent)\n"
	"                                    : value(a) - value(b);\n"
	"    heads.forEach(other => other.removeAttribute('aria-sort'));\n"
	"    table.classList.toggle('sorted', !!turn);\n"
	"    if (turn) {\n"
	"      head.setAttribute('aria-sort', turn);\n"
	"      rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));\n"
	"    }\n"
	"    body.append(...rows);\n"
	"  });\n"
	"}\n"
	"</script>\n";

static void write_text(FILE *stream, const char *before, const char *text, const char *after)
{
	fputs(before, stream);
	for (; *text; text++) {
		if (strchr("<>&\"", *text))
			fputs(*text == '<'   ? "&lt;"
			      : *text == '>' ? "&gt;"
			      : *text == '&' ? "&amp;"
					     : "&quot;",
			      stream);
		else
			putc(*text, stream);
	}
	fputs(after, stream);
}

static void write_groups(FILE *stream, const struct block *table)
{
	bool any = false;

	ARRAY_EACH(column, &table->columns)
		any |= column->group != nullptr;
	if (!any)
		return;
	fputs("<tr>", stream);
	for (size_t first = 0, end; first < table->columns.count; first = end) {
		const struct column *column = &table->columns.items[first];

		end = table_group_end(table, first);
		fprintf(stream, "<th colspan=\"%zu\" class=\"%s\">", end - first,
			column->group	? "group"
			: column->label ? "label"
					: "");
		write_text(stream, "", column->group ?: "", "</th>");
	}
	fputs("</tr>\n", stream);
}

static void write_cell(FILE *stream, const struct column *column, const struct cell *cell)
{
	if (column->label)
		fprintf(stream, "<td class=\"label\"><div style=\"--depth:%u\">", cell->indent);
	else if (isfinite(cell->value))
		fprintf(stream, "<td data-value=\"%.15g\">", cell->value);
	else
		fputs("<td>", stream);
	write_text(stream, "", cell->text, column->label ? "</div></td>" : "</td>");
}

static void write_table(FILE *stream, const struct block *table)
{
	fputs("<div class=\"sheet\"><table>\n<thead>", stream);
	write_groups(stream, table);
	fputs("<tr>", stream);
	ARRAY_EACH(column, &table->columns)
		write_text(stream, column->label ? "<th class=\"label\"><button>" : "<th><button>",
			   column->title, "</button></th>");
	fputs("</tr></thead>\n<tbody>\n", stream);
	for (size_t row = 0; row < table_rows(table); row++) {
		fputs("<tr>", stream);
		ARRAY_EACH(column, &table->columns)
			write_cell(stream, column, &column->cells.items[row]);
		fputs("</tr>\n", stream);
	}
	fputs("</tbody></table></div>\n", stream);
}

static void write_chart(FILE *stream, const struct block *chart)
{
	double tallest = 0;

	ARRAY_EACH(bar, &chart->bars)
		tallest = fmax(tallest, bar->value);
	write_text(stream, "<figure><figcaption>", chart->text, "</figcaption>\n");
	fprintf(stream, "<svg viewBox=\"0 0 %zu 100\" preserveAspectRatio=\"none\" role=\"img\">\n",
		chart->bars.count * 10);
	ARRAY_EACH(bar, &chart->bars) {
		/* One slow call among millions must still be seen. */
		int height = isnan(bar->value) ? 100 : (int)ceil(3 + 97 * bar->value / tallest);

		if (!bar->value)
			continue;
		fprintf(stream, "<rect x=\"%td\" y=\"%d\" width=\"9\" height=\"%d\"%s>",
			(bar - chart->bars.items) * 10, 100 - height, height,
			isnan(bar->value) ? " class=\"unknown\"" : "");
		write_text(stream, "<title>", bar->text, "</title></rect>\n");
	}
	write_text(stream, "</svg><small><span>", chart->axis[0], "</span>");
	write_text(stream, "<span>", chart->axis[1], "</span></small></figure>");
}

int html_write(FILE *stream, const struct document *document)
{
	static const char *const tags[][2] = {
		[BLOCK_TITLE] = {"<h1>", "</h1>\n"},
		[BLOCK_HEADING] = {"<h2>", "</h2>\n"},
		[BLOCK_LINE] = {"<p>", "</p>\n"},
		[BLOCK_ITEM] = {"<p class=\"item\">", "</p>\n"},
		[BLOCK_COMMAND] = {"<pre>", "</pre>\n"},
		[BLOCK_FOOTER] = {"<footer>", "</footer>\n"},
	};
	bool in_fold = false;

	if (document->failed)
		return -ENOMEM;
	fputs(head, stream);
	ARRAY_EACH(block, &document->blocks) {
		if (block->kind == BLOCK_TITLE)
			write_text(stream, "<title>", block->text, "</title>\n");
		if (block->kind == BLOCK_HEADING || block->kind == BLOCK_FOOTER) {
			fputs(in_fold ? "</details>\n" : "", stream);
			in_fold = block->is_folded;
		}
		if (block->is_folded)
			write_text(stream, "<details><summary>", block->text, "</summary>\n");
		else if (block->kind == BLOCK_TABLE)
			write_table(stream, block);
		else if (block->kind == BLOCK_CHART)
			write_chart(stream, block);
		else if (block->kind == BLOCK_PICTURE)
			fputs(block->text, stream);
		else
			write_text(stream, tags[block->kind][0], block->text, tags[block->kind][1]);
	}
	fputs(in_fold ? "</details>\n" : "", stream);
	fputs(script, stream);
	fputs("</html>\n", stream);
	return 0;
}
