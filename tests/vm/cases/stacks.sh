# shellcheck shell=dash
# The totals of a region that has no probes.

export TURNS=1
has_pmu && TURNS=100000000
measure unprobed --slowest 1 -r jump_fcontext -- unprobed
