"""Python functions that know what they cost.

It waits for a line, runs them, prints their figures as JSON, and waits for another line.
"""
import asyncio
import contextlib
import json
import mmap
import os
import resource
import threading
import time

truth = {}


def reading():
    faults = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    return time.thread_time_ns(), faults, time.monotonic_ns()


@contextlib.contextmanager
def measured(name):
    before = reading()
    yield
    cpu, faults, wall = (after - first for after, first in zip(reading(), before))
    sums = truth.setdefault(name, {"cpu-time": 0, "minor-faults": 0, "off-cpu-time": 0})
    sums["cpu-time"] += cpu
    sums["minor-faults"] += faults
    sums["off-cpu-time"] += wall - cpu


def spin(ms):
    end = time.thread_time_ns() + ms * 1_000_000
    while time.thread_time_ns() < end:
        total = 0
        for number in range(2000):
            total += number * number


def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1  # the line that faults


class Cart:
    def computes(self):
        spin(40)

    def faults(self):
        touch(200)

    def waits(self):
        time.sleep(0.03)


def costs():
    cart = Cart()
    # Enough rounds that one thinly sampled burst does not decide the error.
    for _ in range(15):
        for method in cart.computes, cart.faults, cart.waits:
            with measured(method.__qualname__):
                method()
        spin(10)


# In `shapes`, each function touches its own number of pages.


def in_generator():
    yield touch(11)


async def in_coroutine():
    await asyncio.sleep(0)
    touch(12)


async def in_task():
    await in_coroutine()


def in_thread():
    touch(13)


def in_worker():
    touch(14)


def in_callback(_):
    touch(15)


def größe():
    touch(16)


def 合计():
    touch(17)


def 𠮷():
    touch(18)


def recurse(depth):
    return recurse(depth - 1) if depth else touch(19)


def in_depth():
    recurse(900)


class Made:
    def __init__(self, pages):
        if pages:
            touch(pages)


def reuse_addresses():
    for pages in range(21, 26):
        names = {"touch": touch}
        exec(f"def made_{pages}(): touch({pages})", names)
        names.pop(f"made_{pages}")()


def shapes():
    sum(1 for _ in in_generator())
    asyncio.run(in_task())
    if not os.fork():
        in_worker()
        os._exit(0)
    os.wait()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    sorted([0], key=in_callback)
    größe(), 合计(), 𠮷()
    in_depth()
    for pages in [0] * 100 + [20]:
        Made(pages)
    reuse_addresses()


def stays_blocked():
    threading.Event().wait()


threading.Thread(target=stays_blocked, daemon=True).start()
print("waiting", flush=True)
input()
shapes()
costs()
print(json.dumps(truth), flush=True)
input()
