#!/usr/bin/env bats
# regionstat profile --kernel

load helpers
load profile

setup_file() {
	! grep -qm 1 '^0* T _stext' /proc/kallsyms || skip "the kernel hides its symbols"
}

# has_stack EVENT PATTERN COMMAND...
has_stack() {
	regionstat profile --kernel -e "$1" -o result.json -- "${@:3}"
	regionstat report --format folded result.json >stacks
	contains "$(<stacks)" "$2"
	lacks "$(<stacks)" 'bpf_|__traceiter|perf_sw'
	is '[.places[] | select(.file == "[kernel]") | .address // 0] | unique' '[0]'
	lacks "$(<result.json)" 'ffff[0-9a-f]{12}'
}

@test "samples, faults and waits have the kernel's frames on top, and no tracer's" {
	reads=(dd if=/dev/zero of=/dev/null bs=8M count=100 status=none)
	has_stack cpu-clock 'read;.*;read_zero_\[k]' "${reads[@]}"
	has_stack page-faults 'read;.*;read_zero_\[k]' "${reads[@]}"
	has_stack off-cpu-time 'nanosleep;.*;do_nanosleep_\[k];.*schedule_\[k]' sleep 0.05
}

@test "where the kernel hides its symbols, a note says so" {
	setpriv --bounding-set -syslog grep -qm 1 '^0* T _stext' /proc/kallsyms ||
		skip "the kernel shows its symbols without CAP_SYSLOG"
	setpriv --bounding-set -syslog "$BUILD/regionstat" profile --kernel -e off-cpu-time \
		-o result.json -- sleep 0.02
	holds .notes 'any(test("Kernel frames are left out.*CAP_SYSLOG"))'
	holds '[.places[].file]' 'length > 0 and all(. != "[kernel]")'
}
