# shellcheck shell=dash
# Hardware counters, on the PMU that QEMU emulates.

if ! has_pmu; then
	measure no-pmu -e +cycles,tsc -r alone -r contended -- counted rivalled
	return
fi

# QEMU counts on one CPU what the other runs meanwhile. A run is made again if the program's own
# counter shows much of that.
harassed() {
	for _ in 1 2 3 4 5 6; do
		measure "$1" -e +cpu-migrations -r loop -- counted harassed
		awk '$2 == "own-excess" && $3 > 60000 { exit 1 }' "$1/truth" && break
	done
}

harassed exact/harassed
(export REGIONSTAT_WITHOUT=counter-times && harassed exact/pinned)

# For the same reason, the rest is done with one CPU offline.
cpu=/sys/devices/system/cpu/cpu1/online
echo 0 >$cpu
measure exact/plain -e +instructions:k,instructions:uk -r loop -r 'empty*' -- counted plain
gated counted plain
attached exact/attached --overhead off --returns exits -r loop -r 'empty*'

measure spellings -e instructions,PAPI_TOT_INS,r8,armv8_pmuv3/inst_retired/,INST_RETIRED,cycles \
	-e +r3,cache -r loop -- counted plain

# Twelve counters, where the core has seven.
crowd=instructions,instructions:k,instructions:uk,r8,r8:k,r8:uk
crowd=$crowd,cycles,cycles:k,cycles:uk,r11,r11:k,r11:uk
measure turns -e $crowd -r loop -r brief -- counted plain
# The last run's counters stay until a child of the tool has closed its links.
while pidof regionstat >/dev/null; do sleep 0.1; done
REGIONSTAT_WITHOUT=counter-times measure no-turns -e $crowd -r loop -- counted plain

measure online -r loop -- sh -c "echo 1 >$cpu; sleep 2; taskset 2 counted plain"
measure bounced -r loop -- sh -c "echo 0 >$cpu; echo 1 >$cpu; sleep 2; taskset 2 counted plain"
echo 1 >$cpu
