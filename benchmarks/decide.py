"""`th.decide` against vectorised NumPy, and `townhall decide` against its limits of time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from peers import deciding

import townhall as th


def seconds(work, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def batch_rows():
    random = np.random.default_rng(0)
    for shape, decimals, methods in [
        ((1_000_000, 9, 8), None, deciding.SCORES),
        ((1_000_000, 9, 8), 1, ["worst-unhappiness"]),
        ((2_000_000, 3, 2), None, ["worst-unhappiness"]),
        ((10_000, 200, 30), None, ["worst-unhappiness"]),
    ]:
        values = random.normal(size=shape)
        if decimals:
            values.round(decimals, out=values)
        for method in methods:
            decisions, sample = th.decide(values[:2000], method, 0), deciding.decide(values[:2000], method)
            assert decisions.tied[np.arange(2000), sample].all()
            ours, peer = seconds(th.decide, values, method, 0), seconds(deciding.decide, values, method, repeats=2)
            work = f"{shape[0]:,} tables of {shape[1]} × {shape[2]}{', one decimal' if decimals else ''}, {method}"
            target = "≥ 5×" if shape[1:] == (9, 8) else ""
            yield work, f"{ours:.3f} s", f"NumPy {peer:.2f} s", f"{peer / ours:.1f}×", target


def command_rows(folder):
    for options, goals, digits, target in [
        (6, 4, 2, "≤ 1.5 s"),
        (100_000, 50, 2, "≤ 5 s, ≤ 1 GB"),
        (100_000, 50, 15, "≤ 5 s, ≤ 1 GB"),
    ]:
        path, random = Path(folder, "options.csv"), np.random.default_rng(0)
        with path.open("w") as file:
            print("option", *(f"goal {goal}" for goal in range(goals)), sep=",", file=file)
            for option in range(options):
                print(f"option {option}", *random.uniform(0, 100, goals).round(digits).tolist(), sep=",", file=file)
        took, megabytes = min(run_command(path) for _ in range(2))
        work = f"`townhall decide`, {options:,} options × {goals} goals, {digits} decimals"
        yield work, f"{took:.2f} s, {megabytes:.0f} MB", "", "", target


def run_command(path):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "townhall", "decide", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    print("| work | ours | peer | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # Commands first: a child's peak memory starts from its parent's.
        for rows in (command_rows(scratch), batch_rows()):
            for row in rows:
                print("|", " | ".join(row), "|", flush=True)
