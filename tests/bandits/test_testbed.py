import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import townhall as th
from townhall.bandits.exploring.distributions import gamma, normal
from townhall.bandits.exploring.softmax import fast_exp
from townhall.jit.compiling import kernel
from townhall.rules.streams import new_stream

EPSILON = th.EpsilonGreedy(0.1)


@pytest.mark.parametrize(
    ("epsilon", "reward", "optimal"), [(0, 1.033, 0.358), (0.01, 1.313, 0.594), (0.1, 1.368, 0.797)]
)
def test_the_classic_figures(epsilon, reward, optimal):
    curves = th.testbed(th.EpsilonGreedy(epsilon), runs=20_000, seed=1)
    assert curves.reward[900:].mean() == pytest.approx(reward, abs=0.015)
    assert curves.optimal[900:].mean() == pytest.approx(optimal, abs=0.01)
    assert curves.summary["final_reward"] == pytest.approx(curves.reward[900:].mean())
    assert curves.summary["final_optimal"] == pytest.approx(curves.optimal[900:].mean())
    assert curves.summary["mean_reward"] == pytest.approx(curves.reward.mean())


def test_noiseless_optimism_tries_each_arm_once_in_random_order():
    curves = th.testbed(th.Greedy(initial=9), means=[1, 2, 4], noise=0, runs=6000, steps=6, seed=0)
    assert curves.optimal[:3] == pytest.approx([1 / 3] * 3, abs=0.02)
    assert curves.reward[3:] == pytest.approx([4] * 3)
    assert curves.regret[2:] == pytest.approx([5] * 4)


def test_equal_arms_are_all_optimal():
    assert (th.testbed(EPSILON, means=[1, 1], runs=5, steps=20, seed=0).optimal == 1).all()


def test_the_seed_decides_and_the_workers_do_not():
    one, three, other = (th.testbed(EPSILON, seed=seed, workers=n) for seed, n in ((5, 1), (5, 3), (6, 1)))
    assert all(np.array_equal(mine, three.columns()[name]) for name, mine in one.columns().items())
    assert not np.array_equal(one.reward, other.reward)
    unseeded = th.testbed(EPSILON, runs=9)
    assert np.array_equal(unseeded.reward, th.testbed(EPSILON, runs=9, seed=unseeded.seed).reward)


def test_the_general_loop_agrees_with_the_plain_one():
    general = th.testbed(EPSILON, runs=50, seed=0, step_size=th.Polynomial(1))
    assert np.array_equal(general.reward, th.testbed(EPSILON, runs=50, seed=0).reward)


def test_intervals_cover_the_truth_whatever_the_offset():
    low, high = th.testbed(EPSILON, means=[1e9], noise=2, runs=5, steps=4000, seed=0).interval()
    assert ((low < 1e9) & (high > 1e9)).mean() == pytest.approx(0.95, abs=0.012)


def test_bernoulli_arms_pay_their_means():
    curves = th.testbed(th.EpsilonGreedy(1), means=[0.1, 0.5], rewards="bernoulli", runs=300, seed=0)
    assert curves.reward.mean() == pytest.approx(0.3, abs=0.003)
    assert curves.regret[-1] == pytest.approx(200, abs=1.5)


def test_a_constant_step_follows_drift_better_than_the_average():
    drifting = {"means": [0] * 10, "drift": 0.01, "runs": 100, "steps": 8000, "seed": 0}
    constant, average = th.sweep(EPSILON, "step_size", [0.1, "sample-average"], **drifting)
    assert constant.summary["final_optimal"] > average.summary["final_optimal"] + 0.15


def test_the_three_claims():
    def regret(explorer, **options):
        return th.testbed(explorer, seed=0, **options).summary["regret"]

    assert regret(th.Greedy(initial=10), noise=0) < regret(th.EpsilonGreedy(0.01, initial=10), noise=0) - 10
    gains = [
        regret(th.Greedy(initial=10), noise=n) - regret(th.EpsilonGreedy(0.1, initial=10), noise=n) for n in (0, 1, 3)
    ]
    assert gains[0] < gains[1] < gains[2]
    falling = regret(th.EpsilonGreedy(1, final=0.01, decay="1/t"))
    assert falling < min(regret(EPSILON), regret(th.EpsilonGreedy(0.01))) - 40


@pytest.mark.parametrize(
    "explorer",
    [EPSILON, th.UCB1(), th.Softmax(0.3), th.GradientBandit(0.4), th.Thompson(), th.BetaThompson()],
    ids=repr,
)
def test_the_testbed_and_the_live_bandit_play_alike(explorer):
    means, runs, steps, rng = [0.2, 0.5, 0.7], 400, 60, np.random.default_rng(0)
    regrets = np.zeros(runs)
    for run in range(runs):
        bandit = th.Bandit(3, explorer, seed=run)
        for luck in rng.random(steps).tolist():
            arm = bandit.choose().arm
            bandit.update(arm, luck < means[arm])
            regrets[run] += 0.7 - means[arm]
    expected = th.testbed(explorer, means=means, rewards="bernoulli", runs=20_000, steps=steps, seed=0).regret[-1]
    assert regrets.mean() == pytest.approx(expected, abs=3.5 * stats.sem(regrets))
    assert expected < 0.85 * steps * 0.7 / 3  # what choosing at random loses


@th.compiled
def last_or_greedy(greedy, scores, legal, step, settings, stream):
    return len(scores) - 1 if th.uniform(stream) < 0.25 else greedy


@dataclass(frozen=True)
class LastOrGreedy(th.Explorer):
    explore = staticmethod(last_or_greedy)


def test_a_users_own_explorer(tmp_path):
    curves = th.testbed(LastOrGreedy(initial=5), means=[1, 0], noise=0, runs=100, seed=0)
    assert curves.optimal[10:].mean() == pytest.approx(0.75, abs=0.01)
    bandit = th.Bandit(["a", "b"], LastOrGreedy(), seed=0)
    bandit.update("a", 1)
    assert bandit.shares()["b"] == pytest.approx(0.25, abs=0.05)
    with pytest.raises(ValueError, match="built-in"):
        th.Bandit(["a"], LastOrGreedy(), store=tmp_path / "b.db")
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_runs():
    def peak(runs):
        tracemalloc.start()
        th.testbed(EPSILON, runs=runs, steps=100, seed=0, workers=1)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(2)
    assert peak(200_000) < peak(10_000) + 50_000


def test_frames_and_plots():
    from matplotlib.figure import Figure

    classic = th.testbed(runs=5, steps=20, seed=0)
    assert classic.to_frame().groupby("explorer").size().to_dict() == {
        f"EpsilonGreedy({e})": 20 for e in (0, 0.01, 0.1)
    }
    assert np.array_equal(classic[2].plot(Figure().subplots(), "optimal").lines[0].get_ydata(), classic[2].optimal)
    swept = th.sweep(EPSILON, "epsilon", [0.5, 0.01], runs=5, steps=20, seed=0)
    assert swept.to_frame()["epsilon"].tolist() == [0.5, 0.01]
    assert list(swept.plot(Figure().subplots()).lines[0].get_xdata()) == [0.01, 0.5]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"runs": 0}, "runs"),
        ({"steps": 10**9}, "steps"),
        ({"noise": -1}, "noise"),
        ({"means": [0, np.nan]}, "arm 1"),
        ({"means": []}, "means"),
        ({"means": [0, 1], "arms": 3}, "2 means"),
        ({"means": [2], "rewards": "bernoulli"}, "at most 1"),
        ({"rewards": "bernouli"}, "bernoulli"),
        ({"explorer": th.BetaThompson()}, "from 0 to 1"),
        ({"explorer": 0.1}, "explorer"),
    ],
)
def test_bad_input_is_named(options, named):
    with pytest.raises(th.TownhallError, match=named):
        th.testbed(**{"explorer": EPSILON} | options)


@pytest.mark.parametrize("shape", [1.0, 1.5, 40.0])
def test_normal_and_gamma_numbers_follow_their_laws(shape):
    def fill(stream, normals, gammas, shape):
        for at in range(len(normals)):
            normals[at] = normal(stream)
        for at in range(len(gammas)):
            gammas[at] = gamma(stream, shape)

    normals, gammas = np.empty(4_000_000), np.empty(200_000)
    kernel(fill)(new_stream(0), normals, gammas, shape)
    edges = np.r_[-np.inf, np.linspace(-4.2, 4.2, 85), np.inf]
    assert (
        stats.chisquare(np.histogram(normals, edges)[0], np.diff(stats.norm.cdf(edges)) * len(normals)).pvalue > 0.001
    )
    assert stats.kstest(gammas, stats.gamma(shape).cdf).pvalue > 0.001


def test_fast_exp_is_exp():
    exponents = np.linspace(-40, 0, 200)
    assert [fast_exp(each) for each in exponents] == pytest.approx(np.exp(exponents), rel=1e-11, abs=0)
    assert fast_exp(-np.inf) == 0
