import math

import numpy as np
import pytest
from scipy import stats

import townhall as th
from townhall.bandits.intervals import RewardSummary, difference


def summaries(rewards, binary=False):
    """Of the first 100, 200 and so on of `rewards[run, visitor]`."""
    sizes = np.arange(1, rewards.shape[1] + 1)
    means, squares = rewards.cumsum(axis=1) / sizes, (rewards**2).cumsum(axis=1) / sizes
    ends = np.minimum.accumulate(rewards, axis=1), np.maximum.accumulate(rewards, axis=1)
    fields = (
        means,
        np.maximum(squares - means**2, 0),
        sizes + 0 * means,
        *((0 * means, 1 + 0 * means) if binary else ends),
    )
    return RewardSummary(*(field[:, 99::100] for field in fields), binary)


def test_gaffkes_bound_is_clopper_and_pearsons_for_two_values():
    low, high = RewardSummary(*np.array([0.3, 2.91, 100, 0, 10]), False).interval()
    assert (low / 10, high / 10) == pytest.approx(stats.binomtest(3, 100).proportion_ci(method="exact"))


@pytest.mark.parametrize(("rate", "visitors"), [(0.02, 1000), (0.02, 5000), (1, 200)])
def test_intervals_hold_a_heavy_tailed_mean_where_students_do_not(rate, visitors):
    rng = np.random.default_rng(0)
    rewards = (rng.random((600, visitors)) < rate) * rng.lognormal(-1.125, 1.5, (600, visitors))
    low, high = (end[:, -1] for end in summaries(rewards).interval())
    assert ((low < rate) & (rate < high)).mean() >= 0.92
    assert (abs(rewards.mean(axis=1) - rate) < 1.97 * stats.sem(rewards, axis=1)).mean() < 0.91


def test_the_difference_of_large_samples_has_robbinss_width():
    bandit = th.Bandit.from_totals({"a": (10**7, 3e7, 2), "b": (10**7, 1e7, 2)}, goals=["cost"], minimize=["cost"])
    time = 5e6 / 50
    margin = math.sqrt((1 + 1 / time) * (math.log1p(time) - 2 * math.log(0.05)) * 8e-7)
    assert bandit.difference("a", "b") == pytest.approx((2, 2 - margin, 2 + margin), abs=margin / 100)
    assert bandit.status().answer.startswith("You can stop: b is best. The lead of b over a on cost is 2 (1.99")


def test_repeated_looks_find_few_false_differences_where_plain_intervals_find_many():
    first, second = (summaries(each, True) for each in 1.0 * (np.random.default_rng(0).random((2, 400, 5000)) < 0.1))
    gap, low, high = difference(first, second, 0.05)
    assert ((low > 0) | (high < 0)).any(axis=1).mean() <= 0.05
    assert (abs(gap) > 1.96 * np.sqrt((first.variance + second.variance) / first.size)).any(axis=1).mean() > 0.2


def first_winner(rates, seed, looks, **options):
    bandit, rng = th.Bandit(len(rates), seed=seed, **options), np.random.default_rng(seed)
    for _ in range(looks):
        arms = [bandit.choose().arm for _ in range(100)]
        bandit.update_many(arms, rng.random(100) < np.take(rates, arms))
        if (winner := bandit.status().winner) is not None:
            return winner
    return None


def test_equal_arms_give_no_winner_under_adaptive_sampling_and_unequal_ones_do():
    assert sum(first_winner([0.2, 0.2], seed, 30) is not None for seed in range(60)) <= 3
    assert {first_winner([0.2, 0.3], seed, 60, min_share=0.3) for seed in range(10)} == {1}


@pytest.mark.parametrize(
    ("totals", "said", "can_stop"),
    [
        ({"a": (1000, 26), "b": (1000, 20)}, "Keep going: b could still be better than a", False),
        ({"a": (9000, 900), "b": (100, 4)}, "a higher min_share", False),
        ({"a": (10**5, 10_000), "b": (10**5, 9990)}, "No arm is proved best, but you can stop with a", True),
        ({"a": (1000, 500, 2), "b": (1000, 0, 0)}, "only zeros could yet bring any amount", False),
        ({"a": (1000, 500), "b": (0, 0)}, "b has too few rewards", False),
        ({"a": (3, 15, 0), "b": (3, 9, 0)}, "Keep going", False),
    ],
)
def test_sentences_without_a_winner(totals, said, can_stop):
    status = th.Bandit.from_totals(totals).status()
    assert said in status.answer
    assert (status.winner, status.can_stop) == (None, can_stop)


@pytest.mark.parametrize(("wait", "winner", "said"), [(101, "a", "within tolerance"), (150, None, "keep the mix")])
def test_with_several_goals_a_winner_must_not_cost_the_others(wait, winner, said):
    totals = {
        "a": {"sold": (10**5, 3000), "wait": (10**5, wait * 10**5, 50)},
        "b": {"sold": (10**5, 2000), "wait": (10**5, 100 * 10**5, 50)},
    }
    status = th.Bandit.from_totals(totals, goals=["sold", "wait"], minimize=["wait"]).status()
    assert (status.winner, said in status.answer) == (winner, True)


def test_a_few_visitors_who_keep_returning_prove_nothing():
    def winner(keyed):
        bandit = th.Bandit(["a", "b"], seed=0)
        for visit in range(400):
            choice = bandit.choose(["ab"[visit % 2]], key=visit % 4 if keyed else None)
            bandit.update(choice, choice.arm == "a")
        return bandit.status().winner

    assert (winner(keyed=True), winner(keyed=False)) == (None, "a")


@pytest.mark.parametrize(("options", "named"), [({"step_size": 0.1}, "drift"), ({"context": 1}, "context")])
def test_no_difference_is_claimed_where_it_would_not_hold(options, named):
    bandit = th.Bandit(2, **options)
    assert named in bandit.status().answer
    with pytest.raises(ValueError, match=named):
        bandit.difference(0, 1)
