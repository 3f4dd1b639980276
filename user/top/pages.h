/* The pages that are only text: help, an entry's details, the report. */
#pragma once

#include "top/view.h"

/* A malloc'd text of printable lines for the view's page. NULL without memory. */
char *page_text(const struct view *view, struct table_model *model, unsigned width,
		bool has_unicode);
