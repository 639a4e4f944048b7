import numpy as np
import pytest
from report.corridor import Corridor

import townhall as th


@pytest.mark.parametrize("world", ["deep-sea-treasure-v0", "ant-world"])
def test_every_learner_has_a_curve_and_keeping_it_changes_nothing(world):
    options = {"steps": 2000, "eval_steps": 500, "seeds": 2, "seed": 3, "workers": 1}
    kept, plain = (th.compare(world, ["compromise", "negotiated"], curves=on, **options) for on in (True, False))
    assert kept.rows() == plain.rows()
    assert sum(score.steps for score in kept["negotiated"].runs[1].curve) == 2000
    assert 1500 < sum(score.steps for score in kept["compromise"].runs[1].curve) <= 2000
    assert [run.policy is not None for run in kept["negotiated"].runs] == [True, False]
    assert not any(run.curve or run.policy for each in plain.results.values() for run in each.runs)


@pytest.mark.parametrize("length", [3, 7, 25])
def test_an_episode_counts_in_full_across_the_points_of_a_curve(length):
    run = th.train(Corridor(["only"], length=length), steps=201, gamma=0.5, eval_steps=50, curves=True)
    curve = run.result.runs[0].curve
    assert [score.steps for score in curve] == [10] * 20
    assert sum(score.episodes for score in curve) == 200 // length
    returns = [score.discounted[0] for score in curve if score.episodes]
    assert returns == pytest.approx([2 * sum(0.5 ** np.arange(length))] * len(returns))
    assert {score.per_step[0] for score in curve} == {2}
