import numpy as np
import pytest

import townhall as th

GOALS = ["revenue", "latency"]
CONFLICT = {"rich": (10, 100), "quick": (2, 20)}


def exact(means, **options):
    bandit = th.Bandit(list(means), th.Greedy(), goals=GOALS, minimize=["latency"], **options)
    bandit.update_many(list(means), list(means.values()))
    return bandit


def late_shares(means, noise, seed, steps=4000, explorer=None):
    bandit = th.Bandit(len(means), explorer, seed, goals=GOALS, minimize=["latency"])
    arms = []
    for error in np.random.default_rng(seed).normal(0, noise, (steps, 2)):
        arms.append(bandit.choose().arm)
        bandit.update(arms[-1], dict(zip(GOALS, means[arms[-1]] + error, strict=True)))
    return np.bincount(arms[steps // 2 :], minlength=len(means)) / (steps // 2)


@pytest.mark.parametrize(
    ("means", "options", "expected"),
    [
        (CONFLICT, {}, [0.5, 0.5]),
        (CONFLICT | {"fair": (8, 40)}, {}, [0, 0, 1]),
        (CONFLICT | {"twin": (10, 100)}, {"priorities": {"latency": 4}}, [1 / 6, 2 / 3, 1 / 6]),
        (CONFLICT, {"priorities": {"revenue": 3}}, [0.75, 0.25]),
        (CONFLICT, {"tolerances": {"latency": 360}}, [0.9, 0.1]),
        (CONFLICT, {"floors": {"revenue": 8}}, [0.75, 0.25]),
        (CONFLICT, {"floors": {"latency": 28}}, [0.1, 0.9]),
        (CONFLICT, {"floors": {"revenue": 50}}, [1, 0]),
        (CONFLICT | {"poor": (0, 120)}, {"min_share": 0.2, "floors": {"revenue": 5.6}}, [0.5, 0.3, 0.2]),
        ({"a": (13, 100.001), "b": (10, 100)}, {}, [0.9995, 0.0005]),
        ({"a": (1, 1), "b": (1, 1)}, {}, [0.5, 0.5]),
    ],
)
def test_hand_worked_mixes(means, options, expected):
    assert list(exact(means, **options).shares().values()) == pytest.approx(expected, abs=1e-5)


def test_available_arms_get_their_own_compromise():
    bandit = exact(CONFLICT | {"fair": (8, 40)})
    assert bandit.choose()[:2] == ("fair", pytest.approx(1))
    assert bandit.choose(["rich", "quick"]).probability == pytest.approx(0.5)
    assert bandit.values["fair"] == {"revenue": 8, "latency": 40}


def test_units_do_not_matter():
    means = np.random.default_rng(0).uniform(1, 2, (6, 2))
    plain, scaled = (exact(dict(enumerate(each))).shares() for each in (means, means * [1e-6, 1e7]))
    assert plain == pytest.approx(scaled, abs=1e-6)


@pytest.mark.parametrize("explorer", [None, th.Thompson(), th.UCB1()], ids=repr)
@pytest.mark.parametrize("latencies", [(100, 100), (100.01, 100)])
def test_the_clear_winner_of_an_ab_test_gets_the_traffic(explorer, latencies):
    means = np.c_[[13, 10], latencies]
    for seed, noise in enumerate([(5, 20), (5, 20), (5, 20), (5, 0.001)]):
        assert late_shares(means, noise, seed, explorer=explorer)[0] > 0.93


def test_a_trifle_that_is_certain_waits_for_a_goal_that_is_not():
    assert min(late_shares(np.array([(13, 100.001), (10, 100)]), (12, 0), seed)[0] for seed in range(6)) > 0.93


def test_a_noisy_goal_gets_a_hearing_against_a_clear_one():
    found = [late_shares(np.array([(13, 200), (10, 100)]), (18, 1), seed, steps=16_000)[0] for seed in range(5)]
    assert np.median(found) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("explorer", [None, th.Thompson(), th.UCB1()], ids=repr)
def test_noisy_conflicts_converge(explorer):
    assert late_shares(np.array([(10, 100), (2, 20), (8, 40)]), (3, 30), 0, explorer=explorer)[2] > 0.88
    mix = late_shares(np.array([(10, 100), (2, 20), (4, 80)]), (3, 30), 0, explorer=explorer)
    assert mix == pytest.approx([0.5, 0.5, 0], abs=0.07)


@pytest.mark.parametrize(
    "reward",
    [1.0, {"revenue": 1}, {"revenue": 1, "latency": 1, "x": 1}, {"revenue": 1, "latency": np.nan}, [1], [1, [2]]],
)
def test_a_wrong_set_of_goals_changes_nothing(reward):
    bandit = exact(CONFLICT)
    with pytest.raises(th.TownhallError, match="latency"):
        bandit.update("rich", reward)
    assert bandit.values["rich"] == {"revenue": 10, "latency": 100}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"minimize": ["latncy"]}, "latency"),
        ({"priorities": {"revenue": 0}}, "priority"),
        ({"explorer": th.Softmax()}, "one goal only"),
        ({"goals": None, "minimize": ["latency"]}, "goals="),
    ],
)
def test_bad_settings(options, named):
    with pytest.raises(th.TownhallError, match=named):
        th.Bandit(2, **{"goals": GOALS} | options)
