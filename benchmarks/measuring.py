"""Timing and printing, for all the benchmarks."""

import os
import subprocess
import sys
import time

import numpy as np


def seconds(work, *arguments, repeats=3, **options):
    """The shortest of several runs, which leaves compiling out."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(works, clock=time.perf_counter, turns=7):
    """The seconds of each one's best turn. The first turn compiles."""
    best = np.full(len(works), np.inf)
    for _ in range(turns):
        for at, work in enumerate(works):
            start = clock()
            work()
            best[at] = min(best[at], clock() - start)
    return best


def run_command(*arguments, **variables):
    """The seconds and peak megabytes of a `townhall` command. A child's peak starts from its parent's size."""
    start, command = time.perf_counter(), [sys.executable, "-m", "townhall", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_rows(*groups, header=("work", "ours", "peer", "ratio", "target")):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for rows in groups:
        for row in rows:
            print("|", " | ".join(row), "|", flush=True)
