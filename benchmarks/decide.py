"""`th.decide` against vectorised NumPy, and `townhall decide` against its limits of time and memory."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from measuring import in_turns, print_rows, run_command
from peers import deciding

import townhall as th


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
            works = functools.partial(th.decide, values, method, 0), functools.partial(deciding.decide, values, method)
            ours, peer = in_turns(works, turns=3)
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
        took, megabytes = min(run_command("decide", path) for _ in range(2))
        work = f"`townhall decide`, {options:,} options × {goals} goals, {digits} decimals"
        yield work, f"{took:.2f} s, {megabytes:.0f} MB", "", "", target


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_rows(command_rows(scratch), batch_rows())  # commands first, while this process is small
