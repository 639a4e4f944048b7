import copy
import itertools
import math
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, stats

import townhall as th
from townhall.bandits.exploring.estimates import COUNT

EXPLORERS = [th.EpsilonGreedy(0.2), th.UCB1(), th.Softmax(0.3), th.GradientBandit(), th.Thompson(), th.BetaThompson()]


def taught(explorer, rewards, **options):
    bandit = th.Bandit(list(rewards), explorer, seed=0, **options)
    for arm, each in rewards.items():
        bandit.update_many([arm] * len(each), each)
    return bandit


def shares(bandit, available=None):
    return list(bandit.shares(available).values())


def test_hand_worked_shares():
    rewards = {"a": [1, 0], "b": [0.5], "c": [0, 0, 0.3]}
    assert shares(taught(th.EpsilonGreedy(0.3), rewards)) == pytest.approx([0.45, 0.45, 0.1])
    assert shares(taught(th.EpsilonGreedy(0.3), rewards), ["b", "c"]) == pytest.approx([0, 0.85, 0.15])
    assert shares(taught(th.EpsilonGreedy(1, final=0, over=12), rewards)) == pytest.approx([5 / 12, 5 / 12, 1 / 6])
    assert shares(taught(th.Softmax(0.2), rewards)) == pytest.approx(np.array([1, 1, math.e**-2]) / (2 + math.e**-2))
    assert shares(taught(th.UCB1(), rewards)) == [0, 1, 0]
    assert shares(taught(th.UCB1(), rewards | {"d": [], "e": []})) == [0, 0, 0, 0.5, 0.5]
    # The second reward is 1 above the mean of 1, which moves the preferences to ±0.5 × 1 × ½.
    assert shares(taught(th.GradientBandit(0.5), {"a": [0], "b": [2]}))[1] == pytest.approx(1 / (1 + math.e**-0.5))


def test_ucb_switches_where_the_formula_says():
    lead = math.sqrt(2 * math.log(5)) * (1 - 1 / 2)
    assert shares(taught(th.UCB1(), {"a": [lead + 1e-6] * 4, "b": [0]})) == [1, 0]
    assert shares(taught(th.UCB1(), {"a": [lead - 1e-6] * 4, "b": [0]})) == [0, 1]


@pytest.mark.parametrize("seed", range(8))
def test_thompson_shares_are_the_chances_of_being_best(seed):
    rng = np.random.default_rng(seed)
    sizes = (10 ** rng.uniform(0, 4, 4)).astype(int)
    rewards = {arm: rng.random(size) < [0.3, 0.01][seed % 2] for arm, size in enumerate(sizes)}
    for explorer, beliefs in (
        (th.BetaThompson(), [stats.beta(1 + each.sum(), 1 + (~each).sum()) for each in rewards.values()]),
        (th.Thompson(0.5), [stats.norm(each.mean(), 0.5 / len(each) ** 0.5) for each in rewards.values()]),
    ):
        levels = np.linspace(0, 1, 4001)
        exact = [
            integrate.trapezoid(np.prod([b.cdf(own.ppf(levels)) for b in beliefs if b is not own], axis=0), levels)
            for own in beliefs
        ]
        assert shares(taught(explorer, rewards)) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("explorer", EXPLORERS, ids=repr)
@pytest.mark.parametrize("available", [None, ["a", "c"]])
def test_a_choice_has_the_probability_that_it_reports(explorer, available):
    assert shares(th.Bandit(4, explorer)) == pytest.approx([0.25] * 4)
    bandit = taught(explorer, {"a": [1, 0, 1], "b": [0, 1], "c": [0, 0, 1]}, min_share=0.05)
    promised = bandit.shares(available)
    choices = [bandit.choose(available) for _ in range(20_000)]
    assert all(choice.probability == promised[choice.arm] for choice in choices)
    seen = Counter(choice.arm for choice in choices)
    assert {arm: seen[arm] / 20_000 for arm in promised} == pytest.approx(promised, abs=0.012)
    assert set(seen) == set(available or "abc")


def test_minimum_shares_lift_only_the_arms_below_them():
    rewards = {"a": [1], "b": [0], "c": [0]}
    assert shares(taught(th.Greedy(), rewards, min_share=0.1)) == pytest.approx([0.8, 0.1, 0.1])
    assert shares(taught(th.Greedy(), rewards, min_share={"c": 0.3})) == pytest.approx([0.7, 0, 0.3])
    assert shares(taught(th.EpsilonGreedy(0.6), rewards, min_share=0.1)) == pytest.approx([0.6, 0.2, 0.2])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e6, 0), (1, 1e9), (0.001, -50)])
def test_the_default_ignores_scale_and_offset(scale, offset):
    bandit = th.Bandit(5, seed=0)
    for noise in np.random.default_rng(0).standard_normal(3000):
        arm = bandit.choose().arm
        bandit.update(arm, offset + scale * (0.5 * arm + noise))
    assert bandit.counts[4] > 2700


def test_the_default_finds_rare_clicks():
    rates, found = [0.005, 0.005, 0.02], []
    for seed in range(20):
        bandit = th.Bandit(3, seed=seed)
        for luck in np.random.default_rng(seed).random(10_000).tolist():
            arm = bandit.choose().arm
            bandit.update(arm, luck < rates[arm])
        found.append(bandit.shares()[2])
    assert min(found) > 0.8


def test_an_arm_with_rare_large_sales_is_not_dropped_for_its_zeros():
    for seed in range(5):
        bandit, rng = th.Bandit(2, seed=seed), np.random.default_rng(seed)
        for _ in range(100):
            arms = np.array([bandit.choose().arm for _ in range(500)])
            bandit.update_many(arms, (rng.random(500) < np.take([0.05, 0.002], arms)) * np.take([10, 500], arms))
        assert bandit.shares()[1] > 0.5


def test_an_arm_that_never_paid_keeps_a_falling_share_and_has_no_upper_limit():
    sales = [10] * 100 + [0] * 900
    bandit = taught(None, {"a": sales, "b": [0] * 1000})
    assert bandit.shares()["b"] == pytest.approx(10 / (1000 * 0.05) / 2, abs=1e-4)
    assert "0 (no upper limit known)" in str(bandit.status())
    assert taught(None, {"a": np.sign(sales), "b": [0] * 1000}).shares()["b"] < 1e-4  # a click has no size to doubt


def test_one_lucky_order_does_not_take_the_traffic_and_units_do_not_matter():
    sizes = np.random.default_rng(0).lognormal(0, 1.5, (2, 60))
    rewards = {"steady": np.r_[sizes[0], [0] * 1940], "lucky": np.r_[sizes[1, :29], 130, [0] * 1970]}
    assert rewards["lucky"].mean() > rewards["steady"].mean()
    found = [taught(None, {arm: each * unit for arm, each in rewards.items()}).shares() for unit in (1, 1e-60, 1e60)]
    assert found[0]["steady"] > 0.3
    assert found[1] == pytest.approx(found[0]) == found[2]


def test_rare_costs_are_avoided():
    costs = {"safe": [30] * 10 + [0] * 990, "risky": [30] * 40 + [0] * 960}
    assert taught(None, costs, goals=["refund"], minimize=["refund"]).shares()["safe"] > 0.99


def test_a_step_size_finds_an_idle_arm_that_has_become_best():
    def share_after_change(**options):
        bandit, arms = taught(None, {0: [], 1: [-3, -1] * 50}, **options), []
        for turn, noise in enumerate(np.random.default_rng(0).standard_normal(40_000).tolist()):
            arms.append(bandit.choose().arm)
            bandit.update(arms[-1], noise + [0, -2 if turn < 5000 else 1][arms[-1]])
        return np.mean(arms[-5000:])

    assert share_after_change(step_size=0.02) > 0.9
    assert share_after_change() < 0.1


def test_a_new_arm_does_not_take_all_traffic_while_its_rewards_are_late():
    bandit = taught(None, {"a": [1, 0] * 100})
    bandit.add_arm("b")
    assert 0.3 < bandit.shares()["b"] < 0.7


def test_estimates_move_after_billions_of_rewards_at_a_large_offset():
    bandit = taught(th.Greedy(), {"a": [1e9]})
    bandit._state.table[COUNT] = 4e9
    bandit.update_many(["a"] * 1_000_000, np.full(1_000_000, 1e9 + 1))
    assert bandit.values["a"] == pytest.approx(float(10**9 + Fraction(10**6, 4 * 10**9 + 10**6)), abs=2e-7)
    assert bandit.counts["a"] == 4_001_000_000


def test_step_sizes_and_costs():
    assert taught(th.Greedy(initial=8), {"a": [0, 2]}, step_size=0.5).values == {"a": 3}
    assert taught(None, {"a": [4, 2, 7]}, step_size=0.5).values == {"a": 5}
    costly = taught(th.BetaThompson(), {"a": [1] * 20, "b": [0] * 20}, goals=["errors"], minimize=["errors"])
    assert costly.values == {"a": {"errors": 1}, "b": {"errors": 0}}
    assert costly.shares()["b"] > 0.999


def test_status_has_students_and_wilsons_intervals():
    rewards = 1e8 + np.array([1.0, 2, 4, 9])
    a, b = taught(None, {"a": rewards, "b": []}).status().arms
    low, high = stats.t.interval(0.95, 3, rewards.mean(), stats.sem(rewards))
    assert a["goals"]["reward"] == pytest.approx({"estimate": 1e8 + 4, "low": low, "high": high}, abs=1e-6)
    assert (a["count"], b["count"], math.isnan(b["goals"]["reward"]["estimate"])) == (4, 0, True)
    status = taught(None, {"a": [0] * 20}).status()
    assert status.to_frame()["high"][0] == pytest.approx(stats.binomtest(0, 20).proportion_ci(method="wilson").high)
    assert "0 (0 to 0.161)" in str(status)


def test_arms_and_explorers_change_without_loss():
    bandit = taught(th.EpsilonGreedy(), {"a": [0, 0.2] * 50, "b": [0.8, 1] * 50, "c": [0]}, min_share={"c": 0.1})
    bandit.remove_arm("c")
    for explorer in EXPLORERS:
        bandit.explorer = explorer
        assert bandit.values == pytest.approx({"a": 0.1, "b": 0.9})
        assert bandit.shares()["b"] > 0.85
    bandit.add_arm("c")
    assert bandit.counts == {"a": 100, "b": 100, "c": 0}


def test_late_rewards_count_once_in_any_order():
    bandit = th.Bandit(["a"], seed=0)
    choices = [bandit.choose() for _ in range(1000)]
    assert bandit.update(choices[-1], 999)
    assert not bandit.update("a", 5, id=choices[-1].id)
    assert bandit.update_many(choices[::-1] + choices, [*range(999, -1, -1), *[0] * 1000]) == 999
    assert bandit.values == pytest.approx({"a": 499.5})


def test_looking_and_copying_change_no_choice():
    def play(look):
        bandit, arms = th.Bandit(3, seed=1), []
        for noise in np.random.default_rng(0).random(200):
            if look:
                bandit.update_many([], [])
                bandit.shares()
                bandit = copy.deepcopy(bandit)
            arms.append(bandit.choose())
            bandit.update(arms[-1], noise)
        return arms

    assert play(True) == play(False)


def test_threads_lose_nothing():
    bandit = th.Bandit(["a", "b"], seed=0)

    def work(name):
        bandit.add_arm(name)
        choices = [bandit.choose() for _ in range(5000)]
        return [choice.id for choice in choices if bandit.update(choice, 1.0)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            ids = [id for each in pool.map(work, "wxyz") for id in each]
    finally:
        sys.setswitchinterval(interval)
    assert sorted(ids) == list(range(1, 20_001))
    assert sum(bandit.counts.values()) == 20_000


@pytest.mark.parametrize(
    ("act", "named"),
    [
        (lambda b: b.update("a", math.nan), "nan"),
        (lambda b: b.update("a", np.float32("inf")), "inf"),
        (lambda b: b.update("a", 10**400), "finite"),
        (lambda b: b.update("a", "1"), "number"),
        (lambda b: b.update("a", {"x": 1}), "number"),
        (lambda b: b.update("z", 1), "Unknown arm 'z'"),
        (lambda b: b.update(["a"], 1), "Unknown arm"),
        (lambda b: b.update("a", 1, id=9), "id 9"),
        (lambda b: b.update("a", 1, id=-1), "id"),
        (lambda b: b.update("a", math.nan, id=1), "nan"),
        (lambda b: b.choose([]), "empty"),
        (lambda b: b.choose("a"), "list"),
        (lambda b: b.choose(["a", "z"]), "Unknown arm 'z'"),
        (lambda b: b.update_many(["a", "b"], np.array([1, math.nan])), "Row 1"),
        (lambda b: b.update_many(["a", "z"], [1, 1], ids=[1, None]), "Unknown arm"),
        (lambda b: b.update_many(["a", "a"], [1, 1], ids=[1, 9]), "id 9"),
        (lambda b: b.update_many(["a"], [1, 1]), "1 arms, 2 rewards"),
        (lambda b: b.add_arm("a"), "twice"),
        (lambda b: b.remove_arm("z"), "Unknown arm"),
        (lambda b: b.configure(min_share=0.6), "more than 1"),
        (lambda b: b.configure(explorer=th.BetaThompson()), "from 0 to 1"),
        (lambda b: b.configure(explorer=th.EpsilonGreedy(1, final=0)), "over="),
    ],
)
@pytest.mark.parametrize("durable", [False, True])
def test_bad_input_is_named_and_changes_nothing(act, named, durable, tmp_path):
    bandit, twin = (taught(None, {"a": [2], "b": [1]}, store=s) for s in (tmp_path / "b.db" if durable else None, None))
    first = bandit.choose()
    assert first == twin.choose()
    with pytest.raises(th.TownhallError, match=named):
        act(bandit)
    assert (bandit.values, bandit.counts, bandit.choose()) == (twin.values, twin.counts, twin.choose())
    assert bandit.update(first, 1)


def test_beta_refuses_rewards_outside_0_to_1():
    with pytest.raises(ValueError, match="from 0 to 1"):
        th.Bandit(2, th.BetaThompson()).update(0, 1.5)


@pytest.mark.parametrize(
    "act",
    [
        lambda: th.Bandit(range(10**10)),
        lambda: th.Bandit(range(10**30)),
        lambda: th.Bandit(2, goals=range(10**10)),
        lambda: th.Bandit(2, context=range(10**10)),
        lambda: th.Bandit(2).choose(range(10**10)),
        lambda: th.testbed(means=range(10**10)),
        lambda: th.Bandit.from_log({"arm": [1], "reward": [1]}, arms=range(10**10)),
    ],
)
def test_a_huge_range_is_refused_before_memory_is_spent(act):
    th.Bandit(2), th.testbed
    tracemalloc.start()
    with pytest.raises(ValueError, match="at most 1,000,000"):
        act()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


def test_endless_arms_are_refused():
    with pytest.raises(ValueError, match="at most 1,000,000"):
        th.Bandit(itertools.count())


@pytest.mark.parametrize("arms", [None, [], "ab", ["a", "a"], [["a"]], [math.nan], 0])
def test_bad_arms(arms):
    with pytest.raises(th.TownhallError, match="arms"):
        th.Bandit(arms)
