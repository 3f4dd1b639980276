// SPDX-License-Identifier: GPL-2.0
/* All programs, as one object that shares its maps. User space loads those that a run needs. */
#include "bpf/faults.h"
#include "bpf/lifetime.h"
#include "bpf/light.h"
#include "bpf/probes.h"
#include "bpf/stray_traps.h"
#include "bpf/switches.h"
#include "bpf/traced_sleeps.h"
#include "bpf/tsc.h"

char program_license[] SEC("license") = "GPL";
