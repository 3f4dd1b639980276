/* The system calls of this architecture. */
#pragma once

/* NULL for one that the build's kernel headers did not have. */
const char *system_call_name(int number);
