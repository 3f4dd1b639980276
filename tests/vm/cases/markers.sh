# shellcheck shell=dash
# Markers in the three ways, without a fast nop, and where a thread's memory goes before its exit.
# Old kernels take probes out slowly, so each run has a file of its own.

mkdir library counted
cp "$PROGRAMS/marked" /tmp/marked-light
REGIONSTAT_OUTPUT=library/result.json record library marked-linked mixed
measure light --markers light -- /tmp/marked-light mixed
measure exact -- marked mixed
if has_pmu; then
	REGIONSTAT_OUTPUT=counted/result.json REGIONSTAT_EVENTS=instructions \
		record counted marked-linked instructions
	# QEMU interrupts on time only for cycles.
	measure sampled --markers light -e cycles -r marker:long -r marker:short -- \
		marked-linked instructions
fi
