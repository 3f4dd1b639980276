/*
 * With no region, the target's markers are measured. A run with regions starts more slowly and
 * traces its command, so the files are searched first.
 */
#pragma once

#include "kernel/kernel.h"
#include "request/request.h"

/* Each is true only if the request has no regions, and could have these. */

/* In the command's executable and the libraries that it is linked with. */
bool markers_are_in_command(const struct request *request);

/* In the files that the adopted processes map. */
bool markers_are_in_targets(const struct request *request, struct kernel *kernel);
