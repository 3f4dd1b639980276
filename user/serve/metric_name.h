/* An event's name, by Prometheus's rules. */
#pragma once

#include "model/snapshot.h"

/* Malloc'd, or NULL: cpu-time gives cpu_seconds, and page-faults:u gives page_faults_user. */
char *metric_name_of(const char *event, enum unit unit);
