#!/usr/bin/env bats

load ../guest

@test "the kernel has no complaint after any case" {
	lacks "$(<../dmesg.log)" 'BUG|WARNING:|Oops|Call [Tt]race'
}

@test "doctor names the attach method and measures a probe" {
	enter doctor
	case $GUEST in
	*-6.1) contains "$(<truth)" '^note +attach method .*perf event' ;;
	*) contains "$(<truth)" '^ok +attach method +uprobe_multi' ;;
	esac
	contains "$(<truth)" 'probe cost.*[0-9] ns'
	lacks "$(<truth)" '^FAIL'
}

@test "doctor and list events know whether there is a PMU" {
	case $GUEST in
	arm64-*)
		contains "$(<doctor/truth)" '^ok +PMU'
		contains "$(<doctor/truth)" '^ok +instructions +[1-9][0-9]* on armv8'
		contains "$(<events/truth)" '^instructions +generic +yes'
		contains "$(<events/truth)" '^L1-dcache-load-misses +generic +no '
		;;
	*)
		contains "$(<doctor/truth)" '^note +PMU'
		contains "$(<events/truth)" '^instructions +generic +no .*no hardware PMU'
		;;
	esac
}
