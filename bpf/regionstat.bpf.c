// SPDX-License-Identifier: GPL-2.0
/* All programs, as one object that shares its maps. User space loads those that a run needs. */
#include "bpf/calls/probes.h"
#include "bpf/markers/light.h"
#include "bpf/markers/tsc.h"
#include "bpf/process/stray_traps.h"
#include "bpf/process/traced_sleeps.h"
#include "bpf/totals/faults.h"
#include "bpf/totals/lifetime.h"
#include "bpf/totals/switches.h"

char program_license[] SEC("license") = "GPL";
