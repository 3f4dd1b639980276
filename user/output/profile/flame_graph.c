#include "output/profile/formats.h"

#include "base/cleanup.h"
#include "model/name_tree.h"
#include "output/text.h"
#include "output/units.h"

#include <string.h>
#include <sys/param.h>

enum {
	ROW_HEIGHT = 18,
	HEAD_HEIGHT = 40,
	FOOT_HEIGHT = 28
};

/* Narrower frames are left out, which bounds the file at 10,000 frames for each row. */
static constexpr double NARROWEST = 1e-4;

static const char STYLE[] =
	"<style>\n"
	".flames{width:100%;font:12px system-ui,sans-serif;fill:#1c2127}\n"
	".flames .heading{font-size:15px;font-weight:600}\n"
	".flames .frame{cursor:pointer}.flames .frame rect{stroke:#fff}\n"
	".flames .frame:hover rect{stroke:#1c2127}.flames .found rect{fill:#d9a0ff}\n"
	".flames .below{opacity:.5}.flames .away{display:none}\n"
	".flames input{width:100%;box-sizing:border-box;font:inherit;color-scheme:light}\n"
	"</style>\n";

/* Frames come in order of their start, each before those above it. */
static const char SCRIPT[] =
	"<script><![CDATA[(() => {\n"
	"  const graph = document.currentScript.parentNode;\n"
	"  const box = graph.querySelector('input'), status = graph.querySelector('.status');\n"
	"  const hint = status.textContent;\n"
	"  const frames = [...graph.querySelectorAll('.frame')].map(node => ({\n"
	"    node, name: node.querySelector('text').textContent, y: +node.getAttribute('y'),\n"
	"    start: +node.dataset.start, end: +node.dataset.end}));\n"
	"  const zoom = to => {\n"
	"    const percent = amount => 100 * amount / (to.end - to.start) + '%';\n"
	"    for (const frame of frames) {\n"
	"      const start = Math.max(frame.start, to.start), end = Math.min(frame.end, to.end);\n"
	"      frame.node.classList.toggle('away', end <= start);\n"
	"      frame.node.classList.toggle('below', frame.y > to.y);\n"
	"      frame.node.setAttribute('x', percent(start - to.start));\n"
	"      frame.node.setAttribute('width', percent(Math.max(end - start, 0)));\n"
	"    }\n"
	"  };\n"
	"  const search = () => {\n"
	"    let pattern = null, sum = 0, reached = 0;\n"
	"    try { pattern = new RegExp(box.value, 'i'); } catch {}\n"
	"    for (const frame of frames) {\n"
	"      const found = !!box.value && (frame.name.includes(box.value) ||\n"
	"        !!pattern && !box.value.startsWith('[') && pattern.test(frame.name));\n"
	"      frame.node.classList.toggle('found', found);\n"
	"      if (found && frame.start >= reached) {\n"
	"        sum += frame.end - frame.start;\n"
	"        reached = frame.end;\n"
	"      }\n"
	"    }\n"
	"    status.textContent = box.value\n"
	"      ? 'Matched: ' + (100 * sum / frames[0].end).toFixed(1) + '%' : hint;\n"
	"  };\n"
	"  if (!frames.length) return;\n"
	"  for (const frame of frames) {\n"
	"    frame.node.onclick = () => zoom(frame);\n"
	"    frame.node.onmouseenter = () =>\n"
	"      status.textContent = frame.node.querySelector('title').textContent;\n"
	"  }\n"
	"  graph.querySelector('.rows').onmouseleave = box.oninput = search;\n"
	"  addEventListener('keydown', event => {\n"
	"    if (event.key == 'Escape') { box.value = ''; search(); zoom(frames[0]); }\n"
	"    if (event.key == '/' && event.target != box) { box.focus(); event.preventDefault(); }\n"
	"  });\n"
	"})();]]></script>\n";

struct drawing {
	FILE *stream;
	const struct profile *profile;
	struct name_tree tree;
	size_t rows;
	bool failed;
};

static void write_text(struct drawing *drawing, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	drawing->failed |= !printable;
	for (const char *at = printable; at && *at;) {
		unsigned code;
		size_t length = text_decode(at, &code);

		if (code == '<' || code == '>' || code == '&')
			fprintf(drawing->stream, "&#%u;", code);
		else if (code == 0xfffe || code == 0xffff) /* no XML may hold these */
			fprintf(drawing->stream, "\\u%x", code);
		else
			fwrite(at, 1, length, drawing->stream);
		at += length;
	}
}

static double share_of(const struct drawing *drawing, uint64_t value)
{
	return (double)value / (double)MAX(drawing->tree.nodes.items->value, 1);
}

static void write_amount(struct drawing *drawing, const struct name_node *node)
{
	write_text(drawing,
		   units_amount(name_node_figure(node, node->value), drawing->profile->unit).text);
	putc(' ', drawing->stream);
	write_text(drawing, drawing->profile->event);
}

/* Functions are warm, the kernel's violet and bracketed tags cool, by a hash of the name. */
static void write_colour(FILE *stream, const char *name, size_t depth)
{
	uint32_t hash = 0;

	for (const char *at = name; *at; at++)
		hash = (hash + (unsigned char)*at) * 2654435761U;
	hash >>= 16;
	if (depth < 2)
		fputs("#d9dee4", stream);
	else if (strstr(name, PROFILE_KERNEL_SUFFIX))
		fprintf(stream, "hsl(%u,60%%,84%%)", 235 + hash % 25);
	else if (*name == '[')
		fprintf(stream, "hsl(%u,55%%,78%%)", 130 + hash % 100);
	else
		fprintf(stream, "hsl(%u,90%%,%u%%)", 12 + hash % 38, 66 + hash / 38 % 10);
}

/* An inner <svg> clips its text, so no label has to be cut to fit, at any width or zoom. */
static void draw_frame(struct drawing *drawing, const struct name_node *node, double start)
{
	const char *name = node->name ?: "all";
	double share = share_of(drawing, node->value);
	FILE *stream = drawing->stream;

	if (share < NARROWEST)
		return;
	fprintf(stream,
		"<svg class=\"frame\" x=\"%.3f%%\" y=\"%zu\" width=\"%.3f%%\" height=\"%d\" "
		"data-start=\"%.0f\" data-end=\"%.0f\"><title>",
		100 * start / (double)drawing->tree.nodes.items->value,
		HEAD_HEIGHT + (drawing->rows - 1 - node->depth) * ROW_HEIGHT, 100 * share,
		ROW_HEIGHT, start, start + (double)node->value);
	write_text(drawing, name);
	fputs(": ", stream);
	write_amount(drawing, node);
	fputs(", ", stream);
	write_text(drawing, units_percent((struct figure){.value = share}).text);
	if (node->time_ns) {
		fputs(", in ", stream);
		write_text(drawing,
			   units_amount(name_node_figure(node, node->time_ns), UNIT_NS).text);
	}
	fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", stream);
	write_colour(stream, name, node->depth);
	fputs("\"/><text x=\"4\" y=\"13\">", stream);
	write_text(drawing, name);
	fputs("</text></svg>\n", stream);
	for (size_t child = node->first_child; child;) {
		const struct name_node *above = &drawing->tree.nodes.items[child];

		draw_frame(drawing, above, start);
		start += (double)above->value;
		child = above->next;
	}
}

static void draw_heading(struct drawing *drawing, const struct snapshot *snapshot)
{
	const struct profile *profile = drawing->profile;
	const char *region = profile_sole_region(profile);

	fputs("<text class=\"heading\" x=\"8\" y=\"24\">", drawing->stream);
	write_amount(drawing, drawing->tree.nodes.items);
	if (region) {
		fputs(" in ", drawing->stream);
		write_text(drawing, region);
	}
	if (snapshot->simulated)
		fputs(", simulated", drawing->stream);
	if (snapshot->killed_by) {
		fputs("; the command was killed by ", drawing->stream);
		write_text(drawing, snapshot->killed_by);
	}
	fputs("</text>\n<foreignObject x=\"74%\" y=\"8\" width=\"25%\" height=\"26\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" type=\"search\" "
	      "placeholder=\"Search\" aria-label=\"Search\"/></foreignObject>\n",
	      drawing->stream);
}

int flame_graph_write(FILE *stream, const struct snapshot *snapshot)
{
	struct drawing drawing = {.stream = stream, .profile = &snapshot->profile};
	int status = name_tree_of_stacks(&drawing.tree, drawing.profile, true);
	size_t height;

	if (!status) {
		ARRAY_EACH(node, &drawing.tree.nodes)
			if (share_of(&drawing, node->value) >= NARROWEST)
				drawing.rows = MAX(drawing.rows, node->depth + 1);
		height = HEAD_HEIGHT + drawing.rows * ROW_HEIGHT + FOOT_HEIGHT;
		fprintf(stream,
			"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flames\" width=\"1200\" "
			"height=\"%zu\">\n%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
			height, STYLE);
		draw_heading(&drawing, snapshot);
		fputs("<g class=\"rows\">\n", stream);
		draw_frame(&drawing, drawing.tree.nodes.items, 0);
		fprintf(stream,
			"</g>\n<text class=\"status\" x=\"8\" y=\"%zu\">%s</text>\n%s</svg>\n",
			height - 10,
			drawing.rows ? "Click a frame to zoom, / to search, Esc to reset."
				     : "Nothing was recorded.",
			SCRIPT);
	}
	name_tree_free(&drawing.tree);
	return status ?: drawing.failed ? -ENOMEM : 0;
}
