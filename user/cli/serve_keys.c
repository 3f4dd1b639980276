#include "cli/serve_keys.h"

#include "base/clock.h"
#include "base/near.h"
#include "serve/labels.h"

#include <string.h>

enum {
	SERIES_LIMIT = 1000000,
	PORT_LIMIT = 65535,
};

enum {
	OPTION_COMM = 0x100,
	OPTION_CGROUP,
	OPTION_UNIT,
	OPTION_CONTAINER,
	OPTION_SPLIT,
	OPTION_OVERHEAD,
	OPTION_RETURNS,
	OPTION_MARKERS,
	OPTION_LABELS,
	OPTION_MAX_SERIES,
	OPTION_EXPIRE,
	OPTION_LISTEN,
};

/* The groups of --help also say what kind of key each is. */
enum help_group {
	GROUP_TARGETS = 1,
	GROUP_LISTS,
	GROUP_MEASURING,
	GROUP_LIMITS,
	GROUP_SERVER,
};

static const unsigned TRAITS[] = {
	[GROUP_TARGETS] = KEY_FOR_WORKER | KEY_REPEATS | KEY_SELECTS,
	[GROUP_LISTS] = KEY_FOR_WORKER | KEY_REPEATS,
	[GROUP_MEASURING] = KEY_FOR_WORKER,
	[GROUP_LIMITS] = 0,
	[GROUP_SERVER] = KEY_FOR_SERVER,
};

static const struct argp_option OPTIONS[] = {
	{.doc = "The target, with all its threads and children:", .group = GROUP_TARGETS},
	{"unit", OPTION_UNIT, "NAME", 0, "a systemd unit", GROUP_TARGETS},
	{"comm", OPTION_COMM, "NAME", 0, "processes with this name", GROUP_TARGETS},
	{"cgroup", OPTION_CGROUP, "PATH", 0, "a cgroup of the v2 tree", GROUP_TARGETS},
	{"container", OPTION_CONTAINER, "ID", 0, "by the start of its ID", GROUP_TARGETS},
	{"pid", 'p', "PID[,PID]", 0, "running processes, until they end", GROUP_TARGETS},
	{"all", 'a', nullptr, 0, "the whole host", GROUP_TARGETS},
	{.doc = "What to count, as for stat:", .group = GROUP_LISTS},
	{"region", 'r', "[FILE:]WHAT", 0, "a function, glob or other region; repeatable",
	 GROUP_LISTS},
	{"event", 'e', "[+]LIST", 0, "instead of the default events, or with + as well",
	 GROUP_LISTS},
	{.doc = "How:", .group = GROUP_MEASURING},
	{"overhead", OPTION_OVERHEAD, "PERCENT|off", 0,
	 "the most that the target may lose (default: 1%)", GROUP_MEASURING},
	{"returns", OPTION_RETURNS, "auto|exits|hook", 0, "When to replace a return address",
	 GROUP_MEASURING},
	{"markers", OPTION_MARKERS, "exact|light", 0, "how; with no -r, measure every marker",
	 GROUP_MEASURING},
	{"split", OPTION_SPLIT, "argN[:str|:sql]", 0, "an argument's value as the label `key`",
	 GROUP_MEASURING},
	{"labels", OPTION_LABELS, "[+]LIST", 0,
	 "of comm, unit, container, pod (the default four), cgroup and pid; or none",
	 GROUP_MEASURING},
	{.doc = "Limits:", .group = GROUP_LIMITS},
	{"max-series", OPTION_MAX_SERIES, "N", 0,
	 "more are summed under overflow=\"true\" (default: 20000)", GROUP_LIMITS},
	{"expire", OPTION_EXPIRE, "TIME", 0, "drop series that are idle this long (default: 1h)",
	 GROUP_LIMITS},
	{.doc = "The server:", .group = GROUP_SERVER},
	{"listen", OPTION_LISTEN, "HOST:PORT", 0,
	 "default: " DEFAULT_LISTEN "; :PORT is every interface", GROUP_SERVER},
	{},
};

static error_t collect(int key, char *text, struct argp_state *state)
{
	for (size_t i = 0; i < LENGTH(OPTIONS); i++)
		if (OPTIONS[i].name && OPTIONS[i].key == key)
			return -section_add(state->input, OPTIONS[i].name, text ?: "yes", 0);
	return ARGP_ERR_UNKNOWN;
}

const struct argp SETTINGS_PARSER = {.options = OPTIONS, .parser = collect};

int key_traits(const char *key, unsigned *traits, struct error *error)
{
	const struct argp_option *option = option_find(OPTIONS, key);
	struct near_names near = {.wanted = key};
	char advice[sizeof(near.best)];

	if (option) {
		*traits = TRAITS[option->group];
		return 0;
	}
	for (size_t i = 0; i < LENGTH(OPTIONS); i++)
		if (OPTIONS[i].name)
			near_offer(&near, OPTIONS[i].name);
	return error_set(error, -EINVAL,
			 "there is no setting '%.100s'%s\n  to see all:   regionstat serve --help",
			 key, near_advice(&near, advice, sizeof(advice)));
}

static bool read_port(const char *text, size_t *port)
{
	*port = strtoul(text, nullptr, 10);
	return text[0] && !text[strspn(text, "0123456789")] && *port <= PORT_LIMIT;
}

static bool is_yes(const char *text)
{
	static const char *const WORDS[] = {"yes", "true", "on", "1"};

	for (size_t i = 0; i < LENGTH(WORDS); i++)
		if (strcasecmp(text, WORDS[i]) == 0)
			return true;
	return false;
}

int key_apply(const struct setting *setting, struct target_options *options)
{

	struct error *error = &options->measured.error;
	unsigned count = 0;
	int status;

	switch (option_find(OPTIONS, setting->key)->key) {
	case OPTION_LABELS:
		return labels_parse(setting->value, &options->labels, error);
	case OPTION_EXPIRE:
		return options_parse_time("--expire", setting->value, NS_PER_S,
					  &options->limits.idle_ns, error);
	case OPTION_MAX_SERIES:
		status = options_parse_count("--max-series", setting->value, SERIES_LIMIT, &count,
					     error);
		options->limits.most = count;
		return status;
	case 'a':
		if (!is_yes(setting->value))
			return error_set(error, -EINVAL, "all takes only yes, not '%s'",
					 setting->value);
		break;
	default:
		break;
	}
	return request_options_set(&options->measured, setting->key, setting->value);
}

int address_parse(const char *text, struct address *address, struct error *error)
{
	const char *colon = strrchr(text, ':'), *host = colon ? text : LOOPBACK;
	size_t length = colon ? (size_t)(colon - text) : strlen(host), port;
	bool has_brackets = length > 2 && host[0] == '[' && host[length - 1] == ']';

	host += has_brackets;
	length -= has_brackets ? 2 : 0;
	if (!read_port(colon ? colon + 1 : text, &port) || length >= sizeof(address->host) ||
	    strcspn(host, has_brackets ? "[] \t/" : "[] \t/:") < length)
		return error_set(error, -EINVAL,
				 "--listen takes HOST:PORT, such as " DEFAULT_LISTEN
				 " or [::1]:9780; not '%s'",
				 text);
	snprintf(address->host, sizeof(address->host), "%.*s", (int)length, host);
	snprintf(address->port, sizeof(address->port), "%hu", (unsigned short)port);
	return 0;
}
