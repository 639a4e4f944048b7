"""The arbiters against the worked example, and against plain NumPy statements of their formulas."""

import numpy as np
import pytest

import townhall as th
from townhall.rules.arbiters import ARBITERS

WORKED = np.array([[0, 1, 0.2, 0.2], [1, 0, 0.2, 0.2], [0.3, 0.3, 0, 0.3], [0.1, 0.1, 0.5, 0]])
SHAPES = [(1, 1), (1, 3), (5, 1), (2, 2), (9, 8), (4, 20), (70, 3)]


def top(scores, among=None):
    among = np.arange(len(scores)) if among is None else np.unique(among)
    return set(among[scores[among] == scores[among].max()].tolist())


def where_walks_end(losses, wishes, leader, stake=0):
    suffered = losses[wishes[leader]]
    if suffered.max() <= stake:
        return {wishes[leader]}
    return set().union(*(where_walks_end(losses, wishes, goal, suffered.max()) for goal in top(suffered)))


def allowed_picks(method, values, wishes):
    losses, wishes = values.max(axis=0) - values, np.array(wishes)
    worst = losses.max(axis=1)
    return {
        "worst-unhappiness": lambda: top(-worst),
        "worst-unhappiness-suggested": lambda: top(-worst, wishes),
        "negotiated": lambda: set().union(*(where_walks_end(losses, wishes, goal) for goal in range(len(wishes)))),
        "look-ahead": lambda: {
            wishes[goal] if worst[start] > worst[wishes[goal]] else start
            for start in top(values.sum(axis=1))
            for goal in top(losses[start])
        },
        "pessimist": lambda: {wishes[goal] for goal in top(losses[wishes].max(axis=0))},
        "best-happiness": lambda: top(values.max(axis=1)),
        "collective": lambda: top(values.sum(axis=1)),
        "maximin": lambda: top(values.min(axis=1)),
    }[method]()


@pytest.mark.parametrize("values", [-WORKED, 1 - WORKED, [0.7, 1e6 + 0.1, -3.3, 42] - WORKED, 1e-12 * (1 - WORKED)])
def test_the_worked_example(values):
    for seed in range(10):
        assert th.decide(values, "worst-unhappiness", seed).tied == [2]
        assert th.decide(values, "collective", seed).tied == [3]
        assert th.decide(values, "look-ahead", seed).tied == [2]
        assert th.decide(values, "pessimist", seed).tied == [0, 1]
        assert [th.decide(values, "negotiated", seed, leader=goal).action for goal in (3, 0, 1)] == [2, 1, 0]


def test_the_walk_of_the_worked_example():
    decision = th.decide(1 - WORKED, "negotiated", 0, leader=3)
    assert decision.walk == [(3, 3, 0), (2, 2, 0.5)]
    assert decision.sufferers == [0, 1, 3]
    np.testing.assert_allclose(decision.losses, WORKED)


@pytest.mark.parametrize("method", ARBITERS)
@pytest.mark.parametrize("coarse", [False, True])
def test_each_arbiter_follows_its_formula(method, coarse):
    random = np.random.default_rng(1)
    for seed, shape in enumerate(SHAPES * 15):
        values = random.integers(-2, 3, shape) if coarse else random.normal(size=shape)
        decision = th.decide(values, method, seed)
        assert (values[decision.suggestions, range(shape[1])] == values.max(axis=0)).all()
        allowed = allowed_picks(method, values, decision.suggestions)
        assert decision.action in decision.tied
        assert decision.action in allowed
        if method not in ("negotiated", "look-ahead"):
            assert set(decision.tied) == allowed


def test_the_global_decision_is_never_worse_than_the_walk():
    tables = np.random.default_rng(2).integers(0, 9, (5000, 6, 4))
    pure, suggested, walked = (
        (decisions := th.decide(tables, method, 3)).losses[range(5000), decisions.action].max(axis=1)
        for method in ("worst-unhappiness", "worst-unhappiness-suggested", "negotiated")
    )
    assert (pure <= suggested).all()
    assert (suggested <= walked).all()
    assert pure.mean() < suggested.mean() < walked.mean()


@th.compiled
def least_squares(values, best, suggestions, scores, stream):
    for action in range(len(scores)):
        scores[action] = 0.0
        for goal in range(len(best)):
            scores[action] -= (best[goal] - values[action, goal]) ** 2


@th.compiled
def by_position(values, best, suggestions, scores, stream):
    for action in range(len(scores)):
        scores[action] = action if best[0] < 100 else np.nan


def unmarked():
    pass


def test_an_arbiter_of_ones_own():
    tables = np.random.default_rng(0).normal(size=(50, 6, 3))
    expected = ((tables.max(axis=1, keepdims=True) - tables) ** 2).sum(axis=2).argmin(axis=1)
    arbiter = th.Arbiter("least-squares", least_squares)
    assert (th.decide(tables, arbiter).action == expected).all()
    assert th.decide(tables[0], arbiter).action == expected[0]


def test_a_careless_rule_picks_nothing_illegal_and_no_nan():
    arbiter = th.Arbiter("last", by_position)
    assert th.decide(np.eye(3), arbiter, legal=[True, True, False]).action == 1
    with pytest.raises(ValueError, match="NaN"):
        th.decide(np.eye(3) * 200, arbiter)
    with pytest.raises(ValueError, match=r"@th\.compiled"):
        th.decide(np.eye(3), th.Arbiter("calls an unmarked helper", lambda *arguments: unmarked()))
