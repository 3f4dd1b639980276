# shellcheck shell=dash
# Programs that probes or ptrace could harm.

measure copied/launched -r work -r stays -- copies remapped
measure copied/writable -r work -r stays -- copies writable
measure signals -r wait_in -- ignores
measure no_tsc --markers light -- no_tsc by_seccomp
