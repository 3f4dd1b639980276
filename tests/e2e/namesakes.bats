#!/usr/bin/env bats
# Files that have one path in /proc/PID/maps.

load helpers

@test "two libraries with one path in one process are both counted" {
	gated app bin/namesakes bin/libplugin.so
	exact_attached app -r plugin_work
}
