/* The two places that debug files come from. Each gives a descriptor to read, or -1. */
#pragma once

/* An ordinary file below `root_fd`. No link or `..` leads out of it. */
int debug_source_in_root(int root_fd, const char *path);

/* From the debuginfod servers in DEBUGINFOD_URLS, if the user has set that. */
int debug_source_from_server(const char *build_id);
