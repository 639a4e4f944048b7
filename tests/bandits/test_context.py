import copy
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import townhall as th
from townhall.bandits.context.choosing import MEANS, VARIANCES


def play(bandit, contexts, rewards):
    """`rewards[row, arm]`, or `[row, arm, goal]`. Returns the arms."""
    arms = []
    for context, each in zip(contexts, rewards.tolist(), strict=True):
        choice = bandit.choose(context=context)
        bandit.update(choice, each[choice.arm])
        arms.append(choice.arm)
    return np.array(arms)


def linear(rows, seed=0):
    rng = np.random.default_rng(seed)
    contexts = rng.standard_normal((rows, 4))
    means = contexts @ rng.standard_normal((4, 3))
    return contexts, means, means + rng.standard_normal(means.shape)


def test_predictions_are_least_squares_between_fits_too():
    contexts, _, rewards = linear(3000)
    bandit = th.Bandit(1, context=4)
    bandit.update_many([0] * 3000, rewards[:, 0], contexts=contexts)
    weights = np.linalg.lstsq(np.c_[np.ones(3000), contexts], rewards[:, 0])[0]
    assert bandit.predict([1, -2, 0, 3])[0] == pytest.approx(weights @ [1, 1, -2, 0, 3], abs=0.002)


@pytest.mark.parametrize("explorer", [None, th.EpsilonGreedy(0.05)], ids=repr)
def test_it_learns_the_best_arm_for_each_context_whatever_the_units(explorer):
    contexts, means, rewards = linear(2000)
    plain = play(th.Bandit(3, explorer, 0, context=4), contexts, rewards)
    assert (plain == means.argmax(axis=1))[1000:].mean() > 0.9
    odd_contexts = contexts * [1e-9, 1, 1e3, 1e30] + [0, -1e6, 1.7e9, 0]
    assert (play(th.Bandit(3, explorer, 0, context=4), odd_contexts, 1e-6 * rewards + 50) == plain).mean() > 0.99


def test_two_arms_get_thompsons_chances():
    contexts, _, rewards = linear(40)
    bandit = th.Bandit(2, seed=0, context=4)
    play(bandit, contexts, rewards / 10 + np.random.default_rng(0).standard_normal(rewards.shape))
    for context in contexts[:10]:
        predicted = bandit._state.contextual.predicted(context[None])[0, :, 0]
        chance = stats.norm.cdf(np.diff(predicted[MEANS])[0] / predicted[VARIANCES].sum() ** 0.5)
        assert bandit.shares(context=context)[1] == pytest.approx(chance)


@pytest.mark.parametrize("options", [{}, {"explorer": th.EpsilonGreedy(0.3)}, {"goals": ["x", "y"]}])
@pytest.mark.parametrize("available", [None, [0, 2]])
def test_a_choice_has_the_probability_that_it_reports(options, available):
    contexts, _, rewards = linear(20)
    bandit = th.Bandit(3, seed=0, context=4, min_share=0.05, **options)
    play(bandit, contexts, np.dstack([rewards, -rewards]) if "goals" in options else rewards)
    promised = bandit.shares(available, [0.1, 0, 0, 0])
    choices = [bandit.choose(available, [0.1, 0, 0, 0]) for _ in range(10_000)]
    assert all(choice.probability == promised[choice.arm] for choice in choices)
    seen = Counter(choice.arm for choice in choices)
    assert {arm: seen[arm] / 10_000 for arm in promised} == pytest.approx(promised, abs=0.016)
    assert set(seen) == set(available or range(3))


def test_categories_are_learned_even_if_they_turn_up_late():
    rng, best = np.random.default_rng(0), {"fr": 0, "de": 1, "jp": 2}
    countries = [*rng.choice(["fr", "de"], 3000), *rng.choice(["fr", "de", "jp"], 3000)]
    rates = np.where(np.arange(3) == np.array([best[each] for each in countries])[:, None], 0.5, 0.1)
    bandit = th.Bandit(3, seed=0, context=["age", "country"])
    play(bandit, [{"country": each, "age": rng.integers(18, 80)} for each in countries], rng.random((6000, 3)) < rates)
    assert all(bandit.shares(context=[40, country])[arm] > 0.9 for country, arm in best.items())
    assert bandit.features == {"age": "number", "country": "category"}


def test_endless_categories_stop_growing_the_model():
    bandit = th.Bandit(2, seed=0, context=["visitor"])
    for visitor in range(300):
        bandit.choose(context=[str(visitor)])
    assert bandit._state.contextual.encoder.width == 201
    assert "no room for more categories" in str(bandit.status())


def test_a_late_reward_goes_to_the_context_of_its_choice():
    now, context = [0], np.zeros(1)
    bandit = th.Bandit(["a"], context=1, window=10, clock=lambda: now[0])
    for turn in range(400):
        context[0] = turn % 2  # the caller's own array, used again
        choice = bandit.choose(context=context)
        if turn % 2:
            bandit.update(reward=6, id=choice.id)
    now[0] = 10
    assert [bandit.predict([x])["a"] for x in (0, 1)] == pytest.approx([0, 6], abs=0.01)


def test_a_step_size_follows_a_change():
    contexts, means, rewards = linear(4000)
    rewards[2000:] *= -1
    hits = [
        (play(th.Bandit(3, seed=0, context=4, **options), contexts, rewards) == means.argmin(axis=1))[3000:].mean()
        for options in ({"step_size": 0.02}, {})
    ]
    assert hits[0] > 0.8 > hits[1]


def stakes(rows):
    """Arm 0 brings x to the first goal and arm 1 brings 1 − x to the second; each gets nothing otherwise."""
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    means = np.zeros((rows, 2, 2))
    means[:, 0, 0], means[:, 1, 1] = x, 1000 * (1 - x)
    return x[:, None], means, means + rng.normal(0, 0.1, means.shape) * [1, 1000]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.375, 375]),  # arm 0 where x > 1/2; a compromise in each context would get 0.25 and 250
        ({"priorities": {"x": 4}}, [4 / 9, 2500 / 9]),  # where x > 1/3
        ({"floors": {"y": 420}}, [0.32, 420]),  # where x > 0.6
        ({"explorer": th.EpsilonGreedy(0.1)}, [0.3625, 362.5]),
    ],
)
def test_the_compromise_is_over_the_whole_traffic(options, expected):
    contexts, means, rewards = stakes(5000)
    bandit = th.Bandit(2, seed=0, context=1, goals=["x", "y"], **options)
    got = means[np.arange(5000), play(bandit, contexts, rewards)][2000:].mean(axis=0)
    assert got / [1, 1000] == pytest.approx(np.divide(expected, [1, 1000]), abs=0.025)
    status = bandit.status()
    assert status.conflict
    assert [status.goals["x"]["gets"], status.goals["y"]["gets"] / 1000] == pytest.approx(got / [1, 1000], abs=0.03)


def test_where_context_is_idle_the_mix_is_that_of_a_plain_bandit():
    rng = np.random.default_rng(0)
    bandit = th.Bandit(2, seed=0, context=2, goals=["x", "y"], minimize=["y"], priorities={"x": 3})
    arms = play(bandit, rng.random((4000, 2)), rng.normal([[10, 100], [2, 20]], [2, 20], (4000, 2, 2)))
    assert (arms[2000:] == 0).mean() == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("options", [{}, {"goals": ["x", "y"], "window": 3}])
def test_stores_and_copies_go_on_as_an_unbroken_bandit(tmp_path, options):
    now, rng = [0], np.random.default_rng(0)
    settings = {"seed": 1, "context": ["x", "kind"], "clock": lambda: now[0]} | options
    unbroken, copied = th.Bandit(3, **settings), th.Bandit(3, **settings)
    sharing = [th.Bandit(3, store=tmp_path / "b.db", **settings) for _ in range(2)]
    for now[0] in range(45):
        context, reward = {"x": rng.random(), "kind": str(rng.integers(1 + now[0] // 8))}, rng.random(2)
        copied, available = copy.deepcopy(copied), None if now[0] % 4 else [1, 2]
        bandits = unbroken, copied, sharing[now[0] % 2]
        for bandit in bandits:
            if now[0] == 20:
                bandit.add_arm(3)
            if now[0] == 30:
                bandit.remove_arm(0)
        (choice,) = {bandit.choose(available, context) for bandit in bandits}
        for bandit in unbroken, copied, sharing[now[0] % 3 % 2]:
            bandit.update(choice, reward if options else reward[0])
    assert th.Bandit(store=tmp_path / "b.db", clock=settings["clock"]).predict(context) == unbroken.predict(context)
    assert sharing[0].history()[-1]["context"] == context


def test_a_history_is_a_log(tmp_path):
    contexts, _, rewards = linear(50)
    bandit = th.Bandit(3, seed=0, context=4, store=tmp_path / "b.db")
    play(bandit, contexts, rewards)
    again = th.Bandit.from_log(bandit.history(), context=4, arms=range(3))
    assert again.predict(contexts[0]) == pytest.approx(bandit.predict(contexts[0]))
    with pytest.raises(ValueError, match="context=4, not 5"):
        th.Bandit(context=5, store=tmp_path / "b.db")


def test_a_stray_word_in_a_logs_numbers_is_no_category(tmp_path):
    (file := tmp_path / "log.csv").write_text("arm,reward,age,city\na,1,30,Oslo\nb,0,41,Rome\na,1,n/a,Oslo\n")
    assert th.Bandit.from_log(file, context=["city"]).features == {"city": "category"}
    with pytest.raises(ValueError, match=r"row 4.*not a number"):
        th.Bandit.from_log(file, context=["city", "age"])


@pytest.mark.parametrize(
    ("features", "act", "named"),
    [
        (2, lambda b: b.choose(), "needs context="),
        (2, lambda b: b.choose(context=[1]), "has 1 values"),
        (2, lambda b: b.choose(context=np.ones((1, 2))), "has 1 values"),
        (2, lambda b: b.choose(context=[1, np.nan]), "Feature 1 must be finite"),
        (2, lambda b: b.choose(context=[10**400, 1]), "Feature 0 must be finite"),
        (2, lambda b: b.choose(context=[1, "2"]), "must be a number"),
        (2, lambda b: b.choose(context=[1, None]), "must be a number"),
        (2, lambda b: b.update(0, 1), "needs context="),
        (2, lambda b: b.update(0, 1, id=9), "id 9"),
        (2, lambda b: b.update(reward=1, id=4, context=[1, 1]), "remembered"),
        (2, lambda b: b.update_many([0, 1], [1, 1], contexts=[[1, 1], [1, np.inf]]), "finite"),
        (["x", "y"], lambda b: b.choose(context={"x": 1}), "lacks y"),
        (["x", "y"], lambda b: b.choose(context=pd.Series({"x": 1, "y": "u", "z": 1})), "Unknown feature 'z'"),
        (["x", "y"], lambda b: b.choose(context={"x": np.nan, "y": "new"}), "'x' must be finite"),
        (["x", "y"], lambda b: b.choose(context={"x": "1", "y": "new"}), "'x' must be a number"),
        (["x", "y"], lambda b: b.choose(context={"x": 1, "y": np.nan}), "'y' is a category"),
        (["x", "y"], lambda b: b.choose([], {"x": 1, "y": "new"}), "empty"),
        (["x", "y"], lambda b: b.choose(context={"x": 1, "y": "new"}, key=1.5), "key"),
    ],
)
@pytest.mark.parametrize("durable", [False, True])
def test_bad_input_is_named_and_changes_nothing(features, act, named, durable, tmp_path):
    good = [1, 2] if features == 2 else [1, "old"]
    bandit, twin = (
        th.Bandit(2, seed=0, context=features, store=s) for s in (tmp_path / "b.db" if durable else None, None)
    )
    for each in bandit, twin:
        play(each, [good] * 3, np.arange(6).reshape(3, 2))
        each.choose(context=good)
    with pytest.raises(th.TownhallError, match=named):
        act(bandit)
    assert (bandit.predict(good), bandit.choose(context=good)) == (twin.predict(good), twin.choose(context=good))
    assert bandit._state.columns == twin._state.columns


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"context": 0}, "context"),
        ({"context": "age"}, "list of names"),
        ({"context": [0.5, 2]}, "their names"),
        ({"context": 2, "explorer": th.UCB1()}, "takes no context"),
        ({"context": 1000, "arms": 1000}, "MB"),
    ],
)
def test_bad_settings(options, named):
    with pytest.raises(th.TownhallError, match=named):
        th.Bandit(**{"arms": 2} | options)
