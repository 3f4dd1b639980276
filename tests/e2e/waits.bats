#!/usr/bin/env bats
# -e waits: off-cpu-time by cause.

load helpers

PARTS='[.["lock-wait-time", "disk-wait-time", "poll-wait-time", "sleep-time", "runqueue-time",
	"other-wait-time"]]'

@test "each wait has its cause, and the causes add up to off-cpu-time" {
	exact -r 'in_*' -e waits -- bin/waits file
	holds '[.regions[].total]' "all(($PARTS | add) == .[\"off-cpu-time\"])"
	holds '[.processes[].total]' "all(($PARTS | add) - .[\"off-cpu-time\"] | fabs < 1e5)"
	holds 'row("in_sleep").total' '.["lock-wait-time"] + .["poll-wait-time"] == 0'
	[[ $(stat -f -c %T .) == tmpfs ]] || holds 'row("in_fsync").total' '.["disk-wait-time"] > 0'
}
