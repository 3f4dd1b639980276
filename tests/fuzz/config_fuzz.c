/* The configuration of serve, and its values as labels. In an input, | ends a line too. */
#include "base/cleanup.h"
#include "cli/serve_settings.h"
#include "output/text.h"
#include "serve/labels.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* Whatever the bytes, labels are printable UTF-8, and each value ends at its own quote. */
static void check_labels(char *value)
{
	AUTO_FREE char *text = nullptr, *printable = nullptr;
	size_t length, quotes = 0;
	FILE *to = open_memstream(&text, &length);

	require(!labels_write_task(to, &(struct task_info){.comm = value, .cgroup = value}, ~0U));
	fclose(to);
	printable = text_printable(text);
	require(strcmp(text, printable) == 0);
	for (const char *byte = text; *byte; byte++) {
		if (*byte == '\\')
			require(*++byte == '\\' || *byte == '"');
		else if (*byte == '"' && quotes++ % 2)
			require(!byte[1] || byte[1] == ',');
	}
	require(quotes % 2 == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(config_free) struct config config = {};
	CLEANUP(server_plan_free) struct server_plan plan = {};
	AUTO_FREE char *input = malloc(size + 1);
	AUTO_FCLOSE FILE *stream = nullptr;
	struct error error = {};

	for (size_t i = 0; i < size; i++)
		input[i] = data[i] == '|' ? '\n' : (char)data[i];
	stream = fmemopen(input, size, "r");
	if (config_read(stream, "f", &config, &error) || settings_make_plan(&config, &plan, &error))
		require(strncmp(error.text, "f:", 2) == 0 &&
			strtol(error.text + 2, nullptr, 10) > 0);
	else
		require(plan.jobs.count && plan.address.port[0]);
	ARRAY_EACH(setting, &config.top.settings)
		check_labels(setting->value);
	return 0;
}
