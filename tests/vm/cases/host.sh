# shellcheck shell=dash
# What the tool says of the guest.

record doctor regionstat doctor
record events regionstat list events generic
