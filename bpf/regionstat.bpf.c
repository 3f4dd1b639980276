// SPDX-License-Identifier: GPL-2.0
/* All programs, as one object that shares its maps. User space loads those that a run needs. */
#include "bpf/totals/faults.h"
#include "bpf/totals/lifetime.h"
#include "bpf/markers/light.h"
#include "bpf/calls/probes.h"
#include "bpf/process/stray_traps.h"
#include "bpf/totals/switches.h"
#include "bpf/process/traced_sleeps.h"
#include "bpf/markers/tsc.h"

char program_license[] SEC("license") = "GPL";
