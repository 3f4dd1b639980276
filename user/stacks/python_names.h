/* The texts that BPF has copied from a Python process, as UTF-8. */
#pragma once

#include "bpf/python_shared.h"

enum {
	PYTHON_UTF8_ROOM = 2 * PYTHON_TEXT_ROOM + 1
};

void python_text_to_utf8(const struct python_text *text, char utf8[static PYTHON_UTF8_ROOM]);

/*
 * The longest name that a module in this file could have: "srv.shop.cart" for /srv/shop/cart.py.
 * It is empty for code that has no file.
 */
void python_module_of(const char *path, char module[static PYTHON_UTF8_ROOM]);
