#!/usr/bin/env bats
# What `doctor` finds, and what it advises.

load helpers

# The finding on a topic, with its advice, on one line.
finding() { grep -A2 -E "^[a-zA-Z]+ +$1 " <<<"$output" | sed -n '1p; 2,${/^ /!q;p}' | tr '\n' ' '; }

@test "a sound host has no failure, and the cost of a probe is measured" {
	run -0 regionstat doctor
	lacks "$output" '^FAIL'
	contains "$(finding kernel)" "^ok .*$(uname -m)"
	contains "$(finding BTF)" '^ok '
	contains "$(finding privileges)" '^ok '
	contains "$(finding lockdown)" '^ok '
	contains "$(finding perf_event_paranoid)" " $(</proc/sys/kernel/perf_event_paranoid);"
	contains "$(finding 'probe cost')" ' [1-9][0-9]+ ns'
}

@test "the kernel is judged by what it does, whatever version it claims" {
	grades() { grep -E '^(ok|note|FAIL) ' <<<"$output" | cut -c -26; }
	run -0 regionstat doctor
	truthful=$(grades)
	run -0 setarch --uname-2.6 "$BUILD/regionstat" doctor
	contains "$(finding kernel)" '^ok .*Linux 2\.6\..*it loads the BPF programs'
	diff <(echo "$truthful") <(grades)
}

@test "the PMU is as stat finds it" {
	regionstat stat -e cycles -o result.json -- true
	run -0 regionstat doctor
	if [[ $(query '.events[1].available') == true ]]; then
		contains "$(finding PMU)" '^ok '
	else
		contains "$(finding PMU)" "^note .*$(query '.events[1].reason').*so: .*fix: "
	fi
}

@test "each fallback is named, with what it costs" {
	REGIONSTAT_WITHOUT=uprobe-multi,fault-tracepoints,counter-times run -0 regionstat doctor
	contains "$(finding 'attach method')" '^note .*perf event.*so: .*fix: .*uprobe_multi'
	contains "$(finding 'page faults')" 'software perf event'
	contains "$(finding multiplexing)" '^note .*so: .*fix: '
	contains "$(finding 'probe cost')" ' [1-9][0-9]+ ns'
}

@test "without privilege it names the capabilities, and checks the rest" {
	go_public
	cp "$BUILD/regionstat" .
	run -0 setpriv --reuid 65534 --regid 65534 --clear-groups ./regionstat doctor
	contains "$(finding privileges)" '^FAIL .*CAP_BPF, CAP_PERFMON.*fix: .*sudo'
	contains "$(finding kernel)" '^note .*not tried'
	contains "$(finding BTF)" '^ok '
	lacks "$output" ' ns '
}

# doctor_after COMMAND: runs it with mounts of its own.
doctor_after() {
	unshare -m true || skip "cannot make a mount namespace"
	run -0 unshare -m sh -c "$1 && exec '$BUILD/regionstat' doctor"
}

@test "without BTF" {
	doctor_after 'mount -t tmpfs none /sys/kernel/btf'
	contains "$(finding BTF)" '^FAIL .*missing.*CONFIG_DEBUG_INFO_BTF'
}

@test "under lockdown" {
	[[ -d /sys/kernel/security ]] || skip "this kernel has no securityfs"
	doctor_after 'cd /sys/kernel && mount -t tmpfs none security &&
		echo "none integrity [confidentiality]" >security/lockdown'
	contains "$(finding lockdown)" '^FAIL .*confidentiality.*fix: .*lockdown=integrity'
}

@test "it takes no arguments" {
	run -2 regionstat doctor now
	contains "$output" 'Too many arguments'
}
