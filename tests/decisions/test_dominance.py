"""An option that nobody should pick has no say in how goals with different units compare."""

import moocore
import numpy as np
import pytest

import townhall as th
from townhall.decisions.dominance import pareto_optimal


def test_a_dear_and_poor_car_does_not_change_the_pick():
    cars = [[25_000, 30, 4], [32_000, 42, 5], [21_000, 28, 3]]
    alone, with_junk = (th.decide(each, minimize=0, units="different") for each in (cars, [*cars, [60_000, 28, 3]]))
    assert alone.tied == with_junk.tied == [0]


@pytest.mark.parametrize("tolerances", [None, [2, 0, 0.5]])
@pytest.mark.parametrize("drop", [0, 0.1, 1e18])
def test_no_copy_or_worse_copy_of_an_option_changes_the_others_losses(tolerances, drop):
    random = np.random.default_rng(0)
    tables = random.normal(size=(300, 12, 3)).round(2)
    tables = tables[pareto_optimal(tables).sum(axis=1) > 2]
    longer = np.concatenate([tables, tables[:, :3] - drop * random.random((len(tables), 3, 3))], axis=1)
    before, after = (th.decide(each, seed=0, units="different", tolerances=tolerances) for each in (tables, longer))
    assert (after.losses[:, :12] == before.losses).all()
    assert (after.tied[:, :12] == before.tied).all()


@pytest.mark.parametrize("actions", [1, 40, 3001])
@pytest.mark.parametrize("goals", [2, 5, 40, 70])
@pytest.mark.parametrize("kind", ["smooth", "coarse", "opposed"])
def test_the_optimal_actions_are_moocore_s(actions, goals, kind):
    random = np.random.default_rng(0)
    gains = random.normal(size=(actions, goals)) + (kind != "opposed") * random.normal(size=(actions, 1))
    gains = {"smooth": gains, "coarse": gains.round(), "opposed": gains - gains.mean(axis=1, keepdims=True)}[kind]
    ours, theirs = gains[pareto_optimal(gains[None])[0]], gains[moocore.is_nondominated(gains, maximise=True)]
    assert sorted(ours.tolist()) == sorted(theirs.tolist())
