/* Generated code, named by its process's /tmp/perf-PID.map. */
#pragma once

#include "stacks/runtime.h"

extern const struct runtime JIT_RUNTIME;
