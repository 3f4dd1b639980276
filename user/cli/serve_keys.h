/* The keys of `serve`, and how each one's value is read. */
#pragma once

#include "cli/serve_settings.h"

#define LOOPBACK "127.0.0.1"
#define DEFAULT_LISTEN LOOPBACK ":9780"

enum key_trait {
	KEY_SELECTS = 1 << 0,	 /* names processes */
	KEY_REPEATS = 1 << 1,	 /* may stand several times in a section */
	KEY_FOR_WORKER = 1 << 2, /* a change of it restarts the target's worker */
	KEY_FOR_SERVER = 1 << 3, /* belongs to no target */
};

/* Its traits. Fails on an unknown key, with the near ones. */
int key_traits(const char *key, unsigned *traits, struct error *error);

/* For any key without KEY_FOR_SERVER. The error goes to options->measured.error. */
int key_apply(const struct setting *setting, struct target_options *options);

/* PORT, HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
int address_parse(const char *text, struct address *address, struct error *error);
