/* An INI file -> sections of settings. What the keys mean is the caller's business. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdio.h>

enum {
	CONFIG_LINE_LIMIT = 8192,
	CONFIG_SIZE_LIMIT = 1 << 20,
	CONFIG_SECTION_LIMIT = 256,
	CONFIG_SETTING_LIMIT = 1024, /* in one section */
	CONFIG_NAME_LIMIT = 128,
};

struct setting {
	char *key;   /* in lower case, with - for _ */
	char *value; /* without the quotes around it */
	unsigned line;
};

struct config_section {
	char *name;
	unsigned line;
	ARRAY(struct setting) settings;
};

struct config {
	const char *path;	   /* for errors; NULL if the settings come from the command line */
	struct config_section top; /* what stands before the first section */
	ARRAY(struct config_section) sections;
};

/* Each fills a zeroed config, which must be freed even after a failure. */
int config_load(const char *path, struct config *config, struct error *error);
int config_read(FILE *stream, const char *path, struct config *config, struct error *error);
void config_free(struct config *config);

/* Puts "PATH:LINE: " before the cause, if there is a file. Returns `status`, which may be 0. */
int config_error_at(const struct config *config, unsigned line, int status, struct error *error);

/* Copies the key and the value. */
int section_add(struct config_section *section, const char *key, const char *value, unsigned line);
