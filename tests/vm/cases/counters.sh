# shellcheck shell=dash
# Hardware counters, on the PMU that QEMU emulates.

if ! has_pmu; then
	measure no-pmu -e +cycles -r touch -- "$PROGRAMS/touch"
	return
fi

measure exact/plain -r loop -r empty -- counted plain
measure exact/harassed -e +cpu-migrations -r loop -- counted harassed
REGIONSTAT_WITHOUT=counter-times measure exact/pinned -e +cpu-migrations -r loop -- counted harassed
gated counted plain
attached exact/attached --overhead off --returns exits -r loop -r empty

measure kernel-mode -e instructions,instructions:k,instructions:uk -r loop -r empty -- counted plain
measure spellings -e instructions,PAPI_TOT_INS,r8,armv8_pmuv3/inst_retired/,INST_RETIRED,cycles \
	-e +r3,cache -r loop -- counted plain
# Twelve counters, where the core has seven.
measure crowded -e instructions,instructions:k,instructions:uk,r8,r8:k,r8:uk \
	-e +cycles,cycles:k,cycles:uk,r11,r11:k,r11:uk -r loop -- counted plain

cpu=/sys/devices/system/cpu/cpu1/online
echo 0 >$cpu
measure offline -r loop -r empty -- counted plain
measure online -r loop -- sh -c "echo 1 >$cpu; sleep 2; taskset 2 counted plain"
measure bounced -r loop -- sh -c "echo 0 >$cpu; echo 1 >$cpu; sleep 2; taskset 2 counted plain"
echo 1 >$cpu
