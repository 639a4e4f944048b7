"""What `train` claims with default settings, against the truth in worlds whose answers are known."""

import argparse
import sys
from pathlib import Path

import numpy as np
from measuring import print_rows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from known_worlds import alike_but_risky, claims, known_world


def generated(worlds, first):
    said = [claims(known_world(seed), seed) for seed in range(first, first + worlds)]

    def count(*names):
        return sum(all(each[name] for name in names) for each in said)

    yield "false claims of exactness", f"{count('false proof')} of {count('exact')} claims"
    for name, work in ("held", "95% intervals of the score"), ("findings held", "95% intervals of the findings"):
        held = [flag for each in said for flag in each[name]]
        yield f"{work} that hold the true return", f"{np.mean(held):.1%} of {len(held)}"
    yield (
        "runs called better than chance that truly are worse",
        f"{count('called better', 'truly worse')} of {count('called better')}",
    )


def rare_crashes():
    for states, chance, cost in (20, 0.002, 1000), (3, 0.0005, 1e4), (100, 0.002, 1000), (300, 0.01, 50):
        world = alike_but_risky(states, chance, cost)
        worst = np.array([claims(world, seed, eval_steps=0)["true worst"] for seed in range(10)])
        work = f"true worst unhappiness, {states} like states, a crash with chance {chance:g}"
        yield work, f"{worst.mean():.2f}; at most 0.5 in {(worst <= 0.5).sum()} of 10 seeds"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000, help="the first seed; the tests use those below")
    options = parser.parse_args()
    print_rows(generated(options.worlds, options.first), rare_crashes(), header=("measure", "result"))
