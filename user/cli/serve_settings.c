#include "cli/serve_keys.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "output/text.h"
#include "serve/labels.h"

#include <stdarg.h>
#include <string.h>

static constexpr double DEFAULT_BUDGET = 0.01;
static const struct series_limits DEFAULT_LIMITS = {20000, 3600 * NS_PER_S};
/* How often a worker reports while nobody scrapes. */
static constexpr uint64_t IDLE_REPORT_INTERVAL_NS = 90 * NS_PER_S;

/* One target's settings: those at the top that it does not replace, and then its own. */
struct target_settings {
	ARRAY(const struct setting *) settings;
	const struct setting *selector; /* the first that names processes */
};

static void free_target_settings(struct target_settings *merged)
{
	ARRAY_FREE(&merged->settings);
}

static const struct setting *find_setting(const struct config_section *section, const char *key)
{
	ARRAY_EACH(setting, &section->settings)
		if (strcmp(setting->key, key) == 0)
			return setting;
	return nullptr;
}

static bool has_trait(const struct setting *setting, enum key_trait trait)
{
	struct error unused;
	unsigned traits = 0;

	key_traits(setting->key, &traits, &unused);
	return traits & trait;
}

/* A repeated key is an error only in a file. On the command line the last one wins. */
static int check_setting(const struct config *config, const struct config_section *section,
			 const struct setting *setting, struct error *error)
{
	const struct setting *first = find_setting(section, setting->key);
	bool is_top = section == &config->top;
	unsigned traits;

	if (key_traits(setting->key, &traits, error))
		return -EINVAL;
	if (!setting->value[0])
		return error_set(error, -EINVAL, "%s has no value", setting->key);
	if (first != setting && !(traits & KEY_REPEATS) && config->path)
		return error_set(error, -EINVAL, "%s is on line %u already", first->key,
				 first->line);
	if (!is_top && (traits & KEY_FOR_SERVER))
		return error_set(error, -EINVAL, "%s belongs at the top, before the first [NAME]",
				 setting->key);
	if (is_top && (traits & KEY_SELECTS) && config->sections.count)
		return error_set(error, -EINVAL, "%s belongs under a target's [NAME]",
				 setting->key);
	return 0;
}

static int check_section(const struct config *config, const struct config_section *section,
			 struct error *error)
{
	int status = 0;

	ARRAY_EACH(setting, &section->settings)
		status = status
				 ?: config_error_at(config, setting->line,
						    check_setting(config, section, setting, error),
						    error);
	return status;
}

static int merge_settings(const struct config *config, const struct config_section *section,
			  struct target_settings *merged)
{
	int status = 0;

	ARRAY_EACH(setting, &config->top.settings)
		if (!status && !has_trait(setting, KEY_FOR_SERVER) &&
		    !find_setting(section, setting->key))
			status = ARRAY_ADD(&merged->settings, setting);
	ARRAY_EACH(setting, &section->settings) {
		if (!status && !has_trait(setting, KEY_FOR_SERVER))
			status = ARRAY_ADD(&merged->settings, setting);
		if (!merged->selector && has_trait(setting, KEY_SELECTS))
			merged->selector = setting;
	}
	return status;
}

static bool parses_alone(const struct setting *events)
{
	struct event_set *set = nullptr;
	struct error unused;
	int status = event_set_parse(
		&(struct event_options){.lists = (const char *[]){events->value}, .list_count = 1},
		&set, &unused);

	event_set_free(set);
	return !status;
}

/*
 * Finds the line to report for an error of request_options_finish, which checks events, --split and
 * --markers only after all settings are read.
 */
static unsigned line_at_fault(const struct target_settings *merged)
{
	unsigned line = merged->selector->line;

	ARRAY_EACH(each, &merged->settings) {
		bool lists_events = strcmp((*each)->key, "event") == 0;

		if (lists_events && !parses_alone(*each))
			return (*each)->line;
		if (lists_events || strcmp((*each)->key, "split") == 0 ||
		    strcmp((*each)->key, "markers") == 0)
			line = (*each)->line;
	}
	return line;
}

static int apply(const struct config *config, const struct target_settings *merged,
		 struct target_options *options, struct error *error)
{
	struct request_options *measured = &options->measured;
	unsigned line = 0;
	int status = 0;

	*options = (struct target_options){.labels = DEFAULT_LABELS, .limits = DEFAULT_LIMITS};
	request_options_init(measured);
	measured->has_budget = true;
	measured->request.budget = DEFAULT_BUDGET;
	measured->request.interval_ns = IDLE_REPORT_INTERVAL_NS;
	measured->request.is_service = true;
	measured->request.markers = MARKERS_OFF;
	for (size_t i = 0; !status && i < merged->settings.count; i++) {
		line = merged->settings.items[i]->line;
		status = key_apply(merged->settings.items[i], options);
	}
	if (!status && merged->selector && (status = request_options_finish(measured)))
		line = line_at_fault(merged);
	if (status)
		*error = measured->error;
	return config_error_at(config, line, status, error);
}

int settings_read_target(const struct config *config, struct target_options *options,
			 struct error *error)
{
	CLEANUP(free_target_settings) struct target_settings merged = {};
	int status = merge_settings(config, &config->top, &merged);

	return status ?: merged.selector ? apply(config, &merged, options, error) : -EINVAL;
}

static __attribute__((format(printf, 2, 3))) int add_argument(struct job *job, const char *format,
							      ...)
{
	char **argument = ARRAY_PUSH(&job->arguments);
	va_list parts;

	va_start(parts, format);
	if (argument)
		*argument = text_vformat(format, parts);
	va_end(parts);
	return argument && *argument ? 0 : -ENOMEM;
}

static int add_arguments(struct job *job, const struct target_settings *merged)
{
	int status = add_argument(job, "regionstat");

	status = status ?: add_argument(job, "serve") ?: add_argument(job, "--worker");
	ARRAY_EACH(each, &merged->settings) {
		const struct setting *setting = *each;

		job->names_pids |= strcmp(setting->key, "pid") == 0;
		if (!status && strcmp(setting->key, "all") == 0)
			status = add_argument(job, "--all");
		else if (!status && has_trait(setting, KEY_FOR_WORKER))
			status = add_argument(job, "--%s=%s", setting->key, setting->value);
	}
	return status ?: ARRAY_ADD(&job->arguments, nullptr);
}

static int complain_of_no_target(const struct config *config, const struct config_section *section,
				 struct error *error)
{
	if (!config->path)
		return error_set(
			error, -EINVAL,
			"nothing to measure: give --config FILE, --unit, --comm, --cgroup, --container, -p PID or -a");
	error_set(error, -EINVAL,
		  "nothing to measure: a target needs unit, comm, cgroup, container, pid or all");
	return config_error_at(config, section->line ?: 1, -EINVAL, error);
}

/* A target outside any section is named after the setting that selects its processes. */
static int add_job(const struct config *config, const struct config_section *section,
		   struct server_plan *plan, struct error *error)
{
	CLEANUP(free_target_settings) struct target_settings merged = {};
	struct job *job = ARRAY_PUSH(&plan->jobs);
	int status = job ? merge_settings(config, section, &merged) : -ENOMEM;
	const struct setting *selector = merged.selector;
	struct target_options options;

	if (status || !selector)
		return status ?: complain_of_no_target(config, section, error);
	status = apply(config, &merged, &options, error);
	request_options_free(&options.measured);
	job->limits = options.limits;
	job->is_required = !config->path;
	job->name = strdup(section->name
				   ?: strcmp(selector->key, "all") == 0 ? "all"
									: selector->value);
	return status ?: job->name ? add_arguments(job, &merged) : -ENOMEM;
}

static int read_address(const struct config *config, struct address *address, struct error *error)
{
	int status = address_parse(DEFAULT_LISTEN, address, error);

	ARRAY_EACH(setting, &config->top.settings)
		if (!status && has_trait(setting, KEY_FOR_SERVER))
			status = config_error_at(config, setting->line,
						 address_parse(setting->value, address, error),
						 error);
	return status;
}

/* Top-level settings are validated even if every target overrides them. */
static int check_defaults(const struct config *config, struct error *error)
{
	CLEANUP(free_target_settings) struct target_settings merged = {};
	struct target_options options = {};
	int status = merge_settings(config, &config->top, &merged)
			     ?: apply(config, &merged, &options, error);

	request_options_free(&options.measured);
	return status;
}

int settings_make_plan(const struct config *config, struct server_plan *plan, struct error *error)
{
	int status = check_section(config, &config->top, error);

	status = status ?: read_address(config, &plan->address, error);
	if (status || !config->sections.count)
		return status ?: add_job(config, &config->top, plan, error);
	status = check_defaults(config, error);
	ARRAY_EACH(section, &config->sections) {
		status = status ?: check_section(config, section, error);
		status = status ?: add_job(config, section, plan, error);
	}
	return status;
}
