#!/usr/bin/env bats

load ../guest
load serve

# known FIELD: what the program printed of its region.
known() { awk -v field="$1" '$1 == "worker_region" && $2 == field { print $3 }' truth; }

@test "serve exports a unit's known calls and faults" {
	enter .
	[[ $(metric region_calls_total 'unit="shop.service"') == "$(known calls)" ]]
	[[ $(metric region_minor_faults_total) == "$(known total.minor-faults)" ]]
}

@test "serve exports hardware counters" {
	needs_pmu
	(($(metric region_instructions_total) > 0))
	(($(metric region_instructions_total) < $(metric process_instructions_total)))
}
