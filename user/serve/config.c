#include "serve/config.h"

#include "base/cleanup.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

static const char BOM[] = "\xef\xbb\xbf", SPACES[] = " \t\r\n\v\f";

struct config_reader {
	FILE *stream;
	struct config *config;
	struct error *error;
	size_t size;
	unsigned line;
	int status;
};

int config_error_at(const struct config *config, unsigned line, int status, struct error *error)
{
	if (!status || !config->path)
		return status;
	return error_set(error, status, "%s:%u: %s", config->path, line, error_text(error, status));
}

int section_add(struct config_section *section, const char *key, const char *value, unsigned line)
{
	struct setting *setting = ARRAY_PUSH(&section->settings);

	if (!setting)
		return -ENOMEM;
	*setting = (struct setting){strdup(key), strdup(value), line};
	for (char *letter = setting->key; letter && *letter; letter++)
		*letter = *letter == '_' ? '-' : (char)tolower((unsigned char)*letter);
	return setting->key && setting->value ? 0 : -ENOMEM;
}

/*
 * Headings are parsed here: inih reports neither empty nor repeated sections, and silently
 * truncates a name to 49 bytes.
 */
static int add_section(struct config_reader *reader, const char *heading)
{
	struct config *config = reader->config;
	const char *name = heading + 1 + strspn(heading + 1, SPACES), *end = strchr(name, ']');
	const char *rest = end ? end + 1 + strspn(end + 1, SPACES) : "";
	struct config_section *section;

	if (!end || !strchr(";#", *rest))
		return error_set(reader->error, -EINVAL,
				 "a heading is [NAME], on a line of its own");
	while (end > name && isspace((unsigned char)end[-1]))
		end--;
	if (end == name || end - name > CONFIG_NAME_LIMIT)
		return error_set(reader->error, -EINVAL, "a target's name has 1 to %d bytes",
				 CONFIG_NAME_LIMIT);
	if (config->sections.count == CONFIG_SECTION_LIMIT)
		return error_set(reader->error, -E2BIG, "there are more than %d targets",
				 CONFIG_SECTION_LIMIT);
	section = ARRAY_PUSH(&config->sections);
	if (!section || !(section->name = strndup(name, end - name)))
		return -ENOMEM;
	section->line = reader->line;
	for (const struct config_section *other = config->sections.items; other < section; other++)
		if (strcmp(other->name, section->name) == 0)
			return error_set(reader->error, -EINVAL, "[%s] is on line %u already",
					 other->name, other->line);
	return 0;
}

/* Leaves an empty line at the end of the file. A line ends at LF, CRLF or CR. */
static int read_line(struct config_reader *reader, char *line)
{
	size_t length = 0;
	int byte = 0;

	while (byte != '\n' && (byte = getc(reader->stream)) != EOF) {
		if (byte == '\r' && (byte = getc(reader->stream)) != '\n') {
			ungetc(byte, reader->stream);
			byte = '\n';
		}
		if (!byte)
			return error_set(reader->error, -EINVAL,
					 "there is a NUL byte; save the file as UTF-8 text");
		if (length == CONFIG_LINE_LIMIT)
			return error_set(reader->error, -E2BIG, "the line is longer than %d bytes",
					 CONFIG_LINE_LIMIT);
		if (++reader->size > CONFIG_SIZE_LIMIT)
			return error_set(reader->error, -E2BIG, "the file is larger than %d bytes",
					 CONFIG_SIZE_LIMIT);
		line[length++] = (char)byte;
	}
	line[length] = '\0';
	return ferror(reader->stream) ? error_system(reader->error, -errno, "cannot read it") : 0;
}

static char *next_line(char *line, int size, void *context)
{
	struct config_reader *reader = context;
	const char *start = line;

	if (reader->status || size <= CONFIG_LINE_LIMIT)
		return nullptr;
	reader->line++;
	reader->status = read_line(reader, line);
	if (reader->status || !line[0])
		return nullptr;
	if (reader->line == 1 && strncmp(line, BOM, strlen(BOM)) == 0)
		start += strlen(BOM);
	start += strspn(start, SPACES);
	if (*start == '[') {
		reader->status = add_section(reader, start);
		line[0] = '\0';
	}
	return line;
}

static int take_setting(void *context, const char *heading, const char *key, const char *value)
{
	struct config_reader *reader = context;
	struct config *config = reader->config;
	size_t length = strlen(value), sections = config->sections.count;
	bool is_quoted = length >= 2 && strchr("'\"", value[0]) && value[length - 1] == value[0];
	AUTO_FREE char *bare = is_quoted ? strndup(value + 1, length - 2) : strdup(value);
	struct config_section *section =
		sections ? &config->sections.items[sections - 1] : &config->top;

	(void)heading;
	if (section->settings.count == CONFIG_SETTING_LIMIT)
		reader->status =
			error_set(reader->error, -E2BIG, "a section has more than %d settings",
				  CONFIG_SETTING_LIMIT);
	else
		reader->status = bare ? section_add(section, key, bare, reader->line) : -ENOMEM;
	return true;
}

int config_read(FILE *stream, const char *path, struct config *config, struct error *error)
{
	struct config_reader reader = {.stream = stream, .config = config, .error = error};
	int bad_line;

	config->path = path;
	ini_max_line = CONFIG_LINE_LIMIT + 1;
	ini_allow_multiline = false; /* so that settings may be indented */
	ini_inline_comment_prefixes = ";#";
	bad_line = ini_parse_stream(next_line, &reader, take_setting, &reader);
	if (bad_line > 0)
		return config_error_at(
			config, bad_line,
			error_set(error, -EINVAL, "this is neither KEY = VALUE nor [NAME]"), error);
	return config_error_at(config, reader.line, bad_line ? -ENOMEM : reader.status, error);
}

int config_load(const char *path, struct config *config, struct error *error)
{
	AUTO_FCLOSE FILE *stream = fopen(path, "re");

	return stream ? config_read(stream, path, config, error)
		      : error_system(error, -errno, "cannot open %s", path);
}

static void free_section(struct config_section *section)
{
	ARRAY_EACH(setting, &section->settings) {
		free(setting->key);
		free(setting->value);
	}
	ARRAY_FREE(&section->settings);
	free(section->name);
}

void config_free(struct config *config)
{
	free_section(&config->top);
	ARRAY_EACH(section, &config->sections)
		free_section(section);
	ARRAY_FREE(&config->sections);
}
