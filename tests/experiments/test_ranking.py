import re

import numpy as np
import pytest
from small_worlds import one_state

import townhall as th

QUICK = {"gamma": 0, "steps": 300, "eval_steps": 300, "seeds": 2, "seed": 0, "workers": 1}
PAID = [[1.0, 0.0], [0.7, 0.7], [0.0, 1.3]]


def table_of(text):
    [table] = [part for part in text.split("\n\n") if "─" in part]
    header, _, *rows = table.splitlines()
    return header.split(), rows


def test_five_methods_by_default_and_the_rest_on_request():
    def run(*methods, **options):
        return list(th.compare(one_state(PAID), *methods, **QUICK | options).results)

    usual = ["compromise", "worst-unhappiness", "collective", "w-learning", "monolithic"]
    assert run() == [*usual, "random"]
    assert len(run("all")) == len(run(["maximin", "all"])) == 15
    assert run(tune=["pessimist"], trials=16) == [*usual, "pessimist", "pessimist (tuned)", "random"]


def test_the_finding_comes_first_and_then_one_sorted_table():
    text = str(th.compare(one_state(PAID, goals=["tea", "cake"]), ["best-happiness", "worst-unhappiness"], **QUICK))
    header, rows = table_of(text)
    assert text.startswith("worst-unhappiness left the worst-off goal least unhappy: 0.95 ")
    assert header == ["method", "worst", "tea", "cake"]
    assert [row.split()[0] for row in rows] == ["worst-unhappiness", "random", "best-happiness", "best"]
    assert re.search(r" 0.70* .*\(0.69\) .*\(0.95\)$", rows[0])  # 0.3 / (1 − 1.7 / 3), and 0.6 / (1.3 − 2 / 3)


@pytest.mark.parametrize("goals", [1, 2, 4, 7, 12, 40])
def test_any_comparison_fits_a_hundred_columns_and_shows_the_worst_off_goal(goals):
    random = np.random.default_rng(goals)
    names = [f"{goal}{'x' * random.integers(1, 25)}" for goal in range(goals)]
    world = one_state(random.normal(size=(4, goals)) * 10.0 ** random.integers(-6, 9, goals), goals=names)
    comparison = th.compare(world, ["worst-unhappiness-suggested"], **QUICK)
    text = str(comparison)
    shown = table_of(text)[0][2:]
    assert max(map(len, text.splitlines())) <= 100
    assert names[comparison["worst-unhappiness-suggested"].unhappiness.mean.argmax()] in shown
    assert (f"no room for {goals - len(shown)} of" in " ".join(text.split())) == (len(shown) < goals)
