#!/usr/bin/env bats
# Starting from nothing: -r auto, --by comm and resident memory.

load helpers

chose_the_three() { is '[.regions[].name] | unique' '["compute","grow","stall"]'; }

# near REGION EVENT FIELD: within the stated error and a tenth of what the program has printed.
near() {
	holds "row(\"$1\") | [.estimated.total[\"$2\"], .error.total[\"$2\"]]" \
		"(.[0] - $(jq ".$3" truth) | fabs) <= .[0] * (1.5 * .[1] + 0.1)"
}

@test "-r auto runs a command once, and has totals for all of it" {
	for rounds in 30 100; do
		measure -r auto -- bin/unnamed "$rounds"
		(($(wc -l <truth) == 1))
		chose_the_three
		near grow minor-faults grow_faults
		near stall wall-time stall_ns
		near compute cpu-time compute_ns
	done
}

@test "-r auto measures a running process as if the functions had been named" {
	spawn app bin/unnamed
	regionstat stat -p "${PID[app]}" -r auto -r handle --overhead off -d 500ms -o result.json 2>tool.err
	is '[.regions[].name] | sort' '["compute","grow","handle","stall"]'
	holds 'row("grow")' '.coverage == 1 and (.total["minor-faults"] - 50 * .calls | fabs) <= 50'
	contains "$(<tool.err)" '^regionstat: chose( -r (compute|grow|stall)){3}$'
}

@test "-r auto takes no symbol's name for a glob" {
	objcopy --redefine-sym 'compute=*' --strip-debug bin/unnamed starred
	measure -r auto -- ./starred 30
	is '[.regions[].name] | unique' '["grow","stall"]'
}

@test "--by comm sums processes, and resident memory grows by what they keep" {
	cp "$(command -v bash)" holder
	for name in one two; do
		# shellcheck disable=SC2016
		spawn "$name" ./holder -c 'echo ready; read -r; printf -v kept %8388608s; echo done; read -r'
		eventually says "$name" out ready
	done
	attach -p "${PID[one]},${PID[two]}" --by comm -o result.json
	resident() { awk '/^VmRSS/ { sum += $2 * 1024 } END { print sum }' /proc/{"${PID[one]}","${PID[two]}"}/status; }
	before=$(resident)
	for name in one two; do
		release "$name"
		eventually says "$name" out 'done'
	done
	stop tool
	is '.processes | map([.comm, .pid])' '[["holder",null]]'
	holds '.processes[0]' "(.resident_bytes - $(resident) | fabs) < 1e6 and .resident_growth_bytes > 16e6 and
		(.resident_bytes - .resident_growth_bytes - $before | fabs) < 1e6"
}
