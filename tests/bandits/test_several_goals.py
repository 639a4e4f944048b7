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
        ({"a": (13, 100.1), "b": (10, 99.9)}, {}, [2 / 2.02, 0.02 / 2.02]),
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


def shop(rates, waits, seed, visitors=20_000, **options):
    """Each arm's share of all the visitors, who convert or not and have a log-normal wait."""
    rng = np.random.default_rng(seed)
    bandit = th.Bandit(len(rates), seed=seed, goals=["converted", "wait"], minimize=["wait"], **options)
    for _ in range(visitors // 500):
        arms = np.array([bandit.choose().arm for _ in range(500)])
        waited = np.take(waits, arms) * rng.lognormal(-0.125, 0.5, 500)
        bandit.update_many(arms, np.c_[rng.random(500) < np.take(rates, arms), waited])
    return np.array(list(bandit.counts.values())) / visitors


@pytest.mark.parametrize(
    ("rates", "waits"), [([0.026, 0.02], [105, 100]), ([0.026, 0.02], [150, 100]), ([0.026, 0.02, 0], [110, 100, 100])]
)
def test_a_quick_goal_does_not_starve_a_rare_one(rates, waits):
    assert min(shop(rates, waits, seed)[0] for seed in range(5)) > 0.25


def test_a_trifle_does_not_keep_a_broken_arm():
    assert max(shop([0.002, 0.02], [97, 100], seed)[0] for seed in range(5)) < 0.1
    assert shop([0.002, 0.02], [90, 100], 0, tolerances={"wait": 0})[0] > 0.3  # where it is no trifle


def test_the_tolerance_is_a_tenth_of_the_level_or_of_the_rarer_outcome():
    totals = {"a": {"up": (1000, 990), "sales": (1000, 5000, 2)}, "b": {"up": (1000, 970), "sales": (1000, 7000, 2)}}
    goals = th.Bandit.from_totals(totals, goals=["up", "sales"]).status().goals
    assert [goal["tolerance"] for goal in goals.values()] == pytest.approx([0.002, 0.6])


def test_status_says_what_each_goal_gives_up():
    status = exact(CONFLICT, priorities={"revenue": 3}).status()
    assert status.conflict
    assert "conflict. Per choice, by the estimates, revenue gets 8 and gives up 2; latency gets 80" in str(status)
    assert status.goals["latency"]["gives_up"] == pytest.approx(60)
    assert "latency has less say" in str(exact(CONFLICT, tolerances={"latency": 360}).status())
    assert "conflict" not in str(exact({"a": (10, 20), "b": (2, 100)}).status())


def test_status_says_when_a_floor_cannot_be_met():
    assert "floor of 15 on latency cannot be met: by the estimates, the nearest mix misses it by 5." in str(
        exact(CONFLICT, floors={"latency": 15}).status()
    )
    assert "floor" not in str(exact(CONFLICT, floors={"latency": 25}).status())
    noisy = {"a": {"x": (20, 180, 9), "y": (20, 0, 1)}, "b": {"x": (20, 0, 9), "y": (20, 9, 1)}}
    assert "may be out of reach" in str(th.Bandit.from_totals(noisy, goals=["x", "y"], floors={"x": 10}).status())


def test_a_goal_without_a_clear_best_is_called_undetermined_and_keeps_its_arms():
    totals = {"a": {"sold": (9000, 180), "wait": (9000, 9e5, 9)}, "b": {"sold": (200, 1), "wait": (200, 4e4, 9)}}
    status = th.Bandit.from_totals(totals, goals=["sold", "wait"], minimize=["wait"]).status()
    assert (status.conflict, status.goals["wait"]["undetermined"]) == (False, False)
    assert "sold is undetermined" in str(status)
    assert status.arms[1]["share"] > 0.3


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
