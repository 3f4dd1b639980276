/* The format is in Valgrind's manual, under "Callgrind Format Specification". */
#include "simulate/dump.h"

#include "base/cleanup.h"
#include "base/lookup.h"
#include "symbols/safe_open.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
	COLUMN_LIMIT = 32
};

static constexpr off_t LARGEST_DUMP = 4LL << 30;
static const char *const COST_NAMES[COST_COUNT] = {"Ir",   "Dr",   "Dw", "I1mr", "D1mr", "D1mw",
						   "DLmr", "DLmw", "Bc", "Bcm",	 "Bi",	 "Bim"};

enum name_kind {
	NAME_OBJECT,
	NAME_SOURCE,
	NAME_CONTEXT
};

struct parser {
	struct dump *dump;
	enum cost_kind columns[COLUMN_LIMIT]; /* COST_COUNT for one that is of no use */
	size_t column_count;
	struct lookup numbers; /* into `names` */
	ARRAY(const char *) names;
	struct dump_line at;
	struct dump_call call;
	bool is_in_call, continues_line, is_whole;
};

static bool take_prefix(char **text, const char *prefix)
{
	if (**text != *prefix || strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

static uint64_t take_number(char **text)
{
	return strtoull(*text, text, 0);
}

/* "(7) name" gives a name its number, and "(7)" stands for it from then on. */
static int read_name(struct parser *parser, enum name_kind kind, char *text, const char **name)
{
	uint64_t key[] = {kind, 0};
	size_t index;

	parser->continues_line = false;
	*name = text;
	if (text[0] != '(' || !isdigit((unsigned char)text[1]))
		return 0;
	key[1] = strtoull(text + 1, &text, 10);
	if (take_prefix(&text, ") ")) {
		*name = text;
		return lookup_set(&parser->numbers, key, sizeof(key), parser->names.count)
			       ?: ARRAY_ADD(&parser->names, text);
	}
	if (!parser->names.items || !lookup_find(&parser->numbers, key, sizeof(key), &index))
		return -EBADMSG;
	*name = parser->names.items[index];
	return 0;
}

static void read_columns(struct parser *parser, char *text)
{
	parser->column_count = 0;
	for (char *word; parser->column_count < COLUMN_LIMIT && (word = strsep(&text, " "));) {
		enum cost_kind kind = 0;

		while (kind < COST_COUNT && strcmp(word, COST_NAMES[kind]) != 0)
			kind++;
		parser->columns[parser->column_count++] = kind;
	}
}

/* Zeros at the end are left out. */
static struct cost read_cost(const struct parser *parser, char *text)
{
	struct cost cost = {};

	for (size_t i = 0; *text && i < parser->column_count; i++) {
		uint64_t value = take_number(&text);

		if (parser->columns[i] < COST_COUNT)
			cost.of[parser->columns[i]] = value;
	}
	return cost;
}

static int read_costs(struct parser *parser, char *text)
{
	struct dump *dump = parser->dump;
	uint64_t address = take_number(&text);
	uint32_t line = take_number(&text);
	struct cost cost = read_cost(parser, text);
	struct dump_call call = parser->call;

	if (TAKE_OR(parser->is_in_call, false)) {
		call.caller = parser->at.context;
		call.object = call.object ?: parser->at.object;
		call.cost = cost;
		parser->call.object = nullptr;
		return ARRAY_ADD(&dump->calls, call);
	}
	if (TAKE_OR(parser->continues_line, true) && line == parser->at.line) {
		cost_add(&dump->lines.items[dump->lines.count - 1].cost, &cost);
		return 0;
	}
	parser->at.address = address;
	parser->at.line = line;
	parser->at.executions = cost.of[COST_INSTRUCTIONS];
	parser->at.cost = cost;
	return ARRAY_ADD(&dump->lines, parser->at);
}

static void read_header(struct parser *parser, char *text)
{
	struct dump *dump = parser->dump;

	if (take_prefix(&text, "pid: ")) {
		dump->pid = (pid_t)(take_number(&text) & INT_MAX);
	} else if (take_prefix(&text, "thread: ")) {
		dump->thread = take_number(&text);
	} else if (take_prefix(&text, "cmd: ")) {
		dump->command = text + strspn(text, " ");
	} else if (take_prefix(&text, "desc: Timerange: Basic block ")) {
		dump->first_block = take_number(&text);
		dump->last_block = take_prefix(&text, " - ") ? take_number(&text) : 0;
	} else if (take_prefix(&text, "desc: Trigger: ")) {
		dump->is_last = strcmp(text, "Program termination") == 0;
		dump->trigger = take_prefix(&text, "--dump-before=") ? text : "";
	} else if (take_prefix(&text, "events: ")) {
		read_columns(parser, text);
	} else if (take_prefix(&text, "totals:")) {
		dump->total = read_cost(parser, text);
		parser->is_whole = true;
	}
}

static int read_line(struct parser *parser, char *text)
{
	const char *unused;

	/* The command's words come before the columns, and may hold newlines. */
	if (!parser->column_count) {
		read_header(parser, text);
		return 0;
	}
	if (isdigit((unsigned char)*text))
		return read_costs(parser, text);
	if (take_prefix(&text, "ob="))
		return read_name(parser, NAME_OBJECT, text, &parser->at.object);
	if (take_prefix(&text, "fl=") || take_prefix(&text, "fi=") || take_prefix(&text, "fe="))
		return read_name(parser, NAME_SOURCE, text, &parser->at.source);
	if (take_prefix(&text, "fn="))
		return read_name(parser, NAME_CONTEXT, text, &parser->at.context);
	if (take_prefix(&text, "cob="))
		return read_name(parser, NAME_OBJECT, text, &parser->call.object);
	if (take_prefix(&text, "cfi=") || take_prefix(&text, "cfl="))
		return read_name(parser, NAME_SOURCE, text, &unused);
	if (take_prefix(&text, "cfn="))
		return read_name(parser, NAME_CONTEXT, text, &parser->call.callee);
	if (take_prefix(&text, "calls=")) {
		parser->call.count = take_number(&text);
		parser->call.address = take_number(&text);
		parser->is_in_call = true;
	} else {
		read_header(parser, text);
	}
	return 0;
}

int dump_parse(char *text, struct dump *dump)
{
	struct parser parser = {
		.dump = dump, .at = {.context = "", .object = "", .source = ""}, .call.callee = ""};
	int status = 0;

	*dump = (struct dump){.text = text, .command = "", .trigger = ""};
	for (char *line; !status && (line = strsep(&text, "\n"));)
		status = read_line(&parser, line);
	lookup_free(&parser.numbers);
	ARRAY_FREE(&parser.names);
	return status ?: parser.is_whole && parser.column_count && dump->pid ? 0 : -EBADMSG;
}

int dump_read(int folder_fd, const char *name, struct dump *dump)
{
	AUTO_CLOSE int found = safe_find_in_root(folder_fd, name);
	AUTO_CLOSE int fd = found < 0 ? found : safe_reopen(found);
	AUTO_FREE char *text = nullptr;
	struct stat facts;
	ssize_t got;

	*dump = (struct dump){};
	if (fd < 0 || fstat(fd, &facts) || facts.st_size > LARGEST_DUMP)
		return -EBADMSG;
	if (!facts.st_size)
		return -ENODATA;
	text = calloc(facts.st_size + 1, 1);
	if (!text)
		return -ENOMEM;
	for (off_t size = 0; (got = read(fd, text + size, facts.st_size - size)) > 0;)
		size += got;
	return dump_parse(TAKE(text), dump);
}

void dump_free(struct dump *dump)
{
	free(TAKE(dump->text));
	ARRAY_FREE(&dump->calls);
	ARRAY_FREE(&dump->lines);
}
