"""Runs 30 Python frames deep for SECONDS, after a line of input.

Prints the ns of CPU time and of wall time that it lost, as steps of its clocks that no turn of its
loop takes. Timing a fixed amount of work could not show a cost of 1% on a shared machine.
"""
import sys
import time

LONGEST_TURN_NS = 3000


def watch_clocks(seconds):
    lost_cpu = lost_wall = 0
    cpu, wall = time.thread_time_ns(), time.monotonic_ns()
    end = wall + seconds * 10**9
    while wall < end:
        last_cpu, last_wall = cpu, wall
        cpu, wall = time.thread_time_ns(), time.monotonic_ns()
        if cpu - last_cpu > LONGEST_TURN_NS:
            lost_cpu += cpu - last_cpu
        if wall - last_wall > LONGEST_TURN_NS:
            lost_wall += wall - last_wall
    return lost_cpu, lost_wall


inner = "watch_clocks"
for depth in range(28):
    exec(f"def layer_{depth}(seconds): return {inner}(seconds)")
    inner = f"layer_{depth}"
print("waiting", flush=True)
input()
print(*globals()[inner](int(sys.argv[1])), flush=True)
input()
