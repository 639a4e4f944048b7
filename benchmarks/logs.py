"""Learning from a log alone, against the truth.

Usage: logs.py [WORK ...]. A WORK is "counted", "real", or the file of a home battery's simulator, which defines `Home`,
`log`, the costs `GOALS`, and their `BEST` and `RANDOM`. With ":million" after that file, the command learns from a CSV
file of a million rows of it. By default it runs "counted" and "real".
"""

import resource
import runpy
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas
from measuring import print_rows, run_command

import townhall as th

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from known_logs import Tank, claims_from_log, log_of, read, true_returns

SEEDS, WORLDS = range(5), range(1_000, 1_100)
SEEN = ["hour", "charge", "indoor", "outdoor", "price", "ahead", "solar", "load"]
TANKS = (Tank(), 0.3), (Tank(spills=True), 0.3), (Tank(crash=10), 0.3), (Tank(None), 0.15)


def on_the_simulator(home, policy):
    """The true costs. The log numbers an action as 3 × battery + heat."""

    class Numbered(home["Home"]):
        def step(self, action):
            observation, costs, *rest = super().step(divmod(action, 3))
            return observation, np.array([*costs.values()]), *rest

    return true_returns(Numbered(), policy, 1_000)


def worst_of(home, costs):
    return ((costs - home["BEST"]) / (home["RANDOM"] - home["BEST"])).max(axis=-1)


def battery_rows(path):
    home, true, estimates, held, seconds = runpy.run_path(path), [], [], [], []
    for seed in SEEDS:
        columns, began = home["log"](seed=seed), time.process_time()
        log = th.Log(columns, observation=SEEN, goals=home["GOALS"], episode="day")
        policy = th.train(log, minimize=home["GOALS"], seed=seed).policy
        seconds.append(time.process_time() - began)
        true.append(on_the_simulator(home, policy))
        estimates.append(policy.findings.achieved)
        held += [*((policy.findings.interval[0] <= true[-1]) & (true[-1] <= policy.findings.interval[1]))]
    worst, errors = (
        worst_of(home, np.array(true)),
        np.abs(np.subtract(estimates, true)) / (home["RANDOM"] - home["BEST"]),
    )
    by_seed = ", ".join(f"{each:.2f}" for each in worst)
    yield "home battery, 2,000 days: true worst unhappiness", f"{worst.mean():.3f} ({by_seed})", "≤ 0.60"
    yield "  the largest error of an estimate, in its goal's range", f"{errors.max():.3f}", "≤ 0.1"
    yield "  intervals that hold", f"{sum(held)} of {len(held)}", ""
    yield "  processor time: the mean, and the most", f"{np.mean(seconds):.0f} s, {max(seconds):.0f} s", "≤ 60 s"


def write_log(path, file):
    pandas.DataFrame(runpy.run_path(path)["log"](days=41_667)).to_csv(file, index=False)


def million_rows(path):
    home = runpy.run_path(path)
    goals = ",".join(home["GOALS"])
    with tempfile.TemporaryDirectory() as folder:
        file, saved = Path(folder, "log.csv"), Path(folder, "policy")
        with ProcessPoolExecutor(1) as pool:  # so that the command does not start from this one's peak
            pool.submit(write_log, path, file).result()
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        columns = "--observation", ",".join(SEEN), "--goals", goals, "--episode", "day"
        _, peak = run_command("train", file, *columns, "--minimize", goals, "--save", saved)
        seconds, policy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, th.load(saved)
        work = f"a million rows ({file.stat().st_size / 1e6:.0f} MB): processor time, and peak memory"
    yield work, f"{seconds:.0f} s, {peak:,.0f} MB", "≤ 300 s, ≤ 2,000 MB"
    yield "  true worst unhappiness", f"{worst_of(home, on_the_simulator(home, policy)):.3f}", ""


def counted_rows():
    claims = [claims_from_log(seed, 0.3) for seed in WORLDS]
    for hidden in False, True:
        some = [each for each in claims if ("hidden state" in each["traits"]) == hidden]
        held = np.mean([flag for each in some for flag in each["held"]])
        false, claimed = (sum(each[name] for each in some) for name in ("false gains", "gains claimed"))
        yield f"{len(some)} worlds with{'out' * (not hidden)} hidden state: intervals that hold", f"{held:.0%}", ""
        yield "  gains over the log that were claimed and false", f"{false} of {claimed}", ""
        ours, logs = (np.median([each[name] for each in some]) for name in ("true worst", "logged worst"))
        yield "  median true worst unhappiness: the result, and the log", f"{ours:.2f}, {logs:.2f}", ""
    changed = sum(claims_from_log(seed, 0)["changed"] for seed in WORLDS[:20])
    yield "20 logs with one action for each state: results that change it", str(changed), "0"


def real_rows():
    held, gains = [], []
    for seed in SEEDS[:2]:
        for env, noise in TANKS:
            run = th.train(read(log_of(env, env.holding(1.2, noise), 600, seed), actions=env.action_space), seed=seed)
            true, (low, high) = true_returns(env, run.policy), run.findings.interval
            held += [*((low <= true) & (true <= high))]
            gains.append(run.comparison.measure.reported_worst(true) < run.comparison["baseline"].worst.mean)
    yield f"{len(gains)} logs of a tank, with real numbers: intervals that hold", f"{sum(held)} of {len(held)}", ""
    yield "  results that truly have less worst unhappiness than the log", f"{sum(gains)} of {len(gains)}", ""


def rows_for(work):
    if work in ("counted", "real"):
        return counted_rows() if work == "counted" else real_rows()
    return million_rows(work.removesuffix(":million")) if work.endswith(":million") else battery_rows(work)


if __name__ == "__main__":
    print_rows(*map(rows_for, sys.argv[1:] or ["counted", "real"]), header=("work", "ours", "target"))
