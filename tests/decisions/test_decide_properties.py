"""What must not move a decision: order, constants, scale, rounding, batching and the way that the loops run."""

import numpy as np
import pytest

import townhall as th
from townhall.decisions import decide, engine
from townhall.decisions.question import Question
from townhall.rules.arbiters import ARBITERS

ON_LOSSES = [name for name in ARBITERS if name not in ("best-happiness", "maximin")]
SMOOTH = np.random.default_rng(0).normal(size=(2000, 7, 4))
COARSE = np.random.default_rng(1).integers(0, 8, (2000, 7, 4))


@pytest.mark.parametrize("method", ARBITERS)
def test_order_does_not_matter(method):
    actions, goals = np.array([3, 0, 6, 1, 5, 2, 4]), np.array([2, 0, 3, 1])
    before, after = ({"leader": goal} if method == "negotiated" else {} for goal in (2, 0))
    shuffled = th.decide(SMOOTH[:, actions][:, :, goals], method, 0, **after)
    assert (actions[shuffled.action] == th.decide(SMOOTH, method, 0, **before).action).all()


@pytest.mark.parametrize("method", ON_LOSSES)
@pytest.mark.parametrize("units", ["same", "different"])
@pytest.mark.parametrize("shift", [[0.7, -0.3, 0, 5.1], [1e9, 0.1, -1e6, 1234.56]])
def test_constants_and_rounding_move_no_rule_on_losses(method, units, shift):
    exact, rounded = th.decide(COARSE, method, 0, units=units), th.decide(COARSE * 0.1 + shift, method, 0, units=units)
    assert (exact.tied == rounded.tied).all()
    assert (exact.action == rounded.action).all()


@pytest.mark.parametrize("method", ARBITERS)
@pytest.mark.parametrize("scale", [1e-12, 1e-200, 1e200])
def test_any_scale_works(method, scale):
    assert (th.decide(SMOOTH * scale, method, 0).tied == th.decide(SMOOTH, method, 0).tied).all()


@pytest.mark.parametrize("method", ["worst-unhappiness", "collective", "pessimist", "maximin"])
@pytest.mark.parametrize("scale", [1e-12, 1 / 3, np.pi])
def test_ties_survive_any_scale(method, scale):
    assert (th.decide((COARSE + 1) * scale, method, 0).tied == th.decide(COARSE, method, 0).tied).all()


def test_rounding_ties_but_real_differences_do_not():
    for method in ARBITERS:
        assert set(th.decide(np.tile([[0.3], [1 - 0.7]], (50, 1, 1)), method, 0).action) == {0, 1}
        assert th.decide([[0.3], [0.3 + 1e-13]], method).tied == [1]
    assert th.decide([[1e15], [1e15 + 1]]).tied == [1]
    assert th.decide([[1e9, 1e-12], [1e9, 2e-12], [0, 0]]).tied == [1]
    assert th.decide([[-1e18, 0], [1, 5], [2, 5]]).tied == [2]


@pytest.mark.parametrize("method", ARBITERS)
def test_ties_are_uniform(method):
    tables = np.tile([[1, 1], [0, 0], [1, 1], [1, 1]], (30_000, 1, 1))
    shares = np.bincount(th.decide(tables, method, 0).action) / 30_000
    np.testing.assert_allclose(shares, [1 / 3, 0, 1 / 3, 1 / 3], atol=0.012)


def test_an_action_suggested_twice_is_no_likelier():
    actions = [th.decide([[1, 1, 0], [0, 0, 1]], "worst-unhappiness-suggested", seed).action for seed in range(1000)]
    assert np.mean(actions) == pytest.approx(0.5, abs=0.06)


def test_methods_share_their_suggestions():
    drawn = [{tuple(th.decide(np.zeros((9, 4)), method, seed).suggestions) for method in ARBITERS} for seed in range(5)]
    assert all(len(each) == 1 for each in drawn)
    assert len(set.union(*drawn)) == 5


@pytest.mark.parametrize("method", ARBITERS)
def test_one_table_a_batch_and_plain_python_agree(method):
    for seed, table in enumerate(COARSE[:40] * 0.1 + 0.7):
        one, batch = th.decide(table, method, seed), th.decide([table, table], method, seed)
        (plain,) = decide.decide_each(Question.of(table), [ARBITERS[method]], seed, -1, once=True)
        assert one.action == batch.action[0] == plain.action
        assert one.tied == np.flatnonzero(batch.tied[0]).tolist() == plain.tied


@pytest.mark.parametrize("method", ["worst-unhappiness", "negotiated"])
def test_how_a_batch_is_split_does_not_matter(method, monkeypatch):
    whole = th.decide(COARSE, method, 5)
    monkeypatch.setattr(decide, "_CHUNK_CELLS", 1000)
    assert (th.decide(COARSE, method, 5).action == whole.action).all()
    assert (th.decide(COARSE, method, 6).action != whole.action).any()


@pytest.mark.parametrize("method", ARBITERS)
@pytest.mark.parametrize("units", ["same", "different"])
def test_an_illegal_action_is_as_good_as_absent(method, units):
    masked = np.concatenate([np.full((2000, 1, 4), [np.nan, 99, -np.inf, 0]), COARSE], axis=1)
    decisions = th.decide(masked, method, 0, legal=np.arange(8) > 0, units=units)
    assert (decisions.action - 1 == th.decide(COARSE, method, 0, units=units).action).all()


def test_no_shape_or_layout_compiles_anew():
    frozen = np.ones((3, 2))
    frozen.flags.writeable = False
    for values in (frozen, SMOOTH[0].T, SMOOTH[::2, :3], SMOOTH.astype("f4"), COARSE, [[1]], np.ones((2, 1, 9))):
        th.decide(values)
    for loop in (engine.find_sizes, engine.find_bests, engine.scoring(ARBITERS["worst-unhappiness"].rule)):
        assert len(engine.compiled_loop(loop).signatures) == 1
