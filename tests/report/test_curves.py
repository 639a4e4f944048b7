import numpy as np
import pytest
from small_worlds import one_state

import townhall as th


@pytest.mark.parametrize("world", ["deep-sea-treasure-v0", "ant-world"])
def test_every_learner_has_a_curve_and_keeping_it_changes_nothing(world):
    options = {"steps": 2000, "eval_steps": 500, "seeds": 2, "seed": 3, "workers": 1}
    kept, plain = (th.compare(world, ["compromise", "negotiated"], curves=on, **options) for on in (True, False))
    assert kept.rows() == plain.rows()
    assert kept["negotiated"].runs[1].curve_steps == [*range(200, 2001, 200)]
    for run in kept["compromise"].runs[1], kept["negotiated"].runs[1]:
        assert (run.curve[-1], run.curve_steps[-1], len(run.curve)) == (run.score, 2000, len(run.curve_steps))
    assert [run.policy is not None for run in kept["negotiated"].runs] == [True, False]
    assert not any(run.curve or run.policy for each in plain.results.values() for run in each.runs)


def test_a_curve_shows_what_the_policy_would_get_and_not_what_exploring_got():
    """Exploring is a random walk, which gets half of what the policy does."""
    options = {"explorer": th.EpsilonGreedy(1.0), "steps": 400, "eval_steps": 80, "gamma": 0, "seed": 0}
    run = th.train(one_state([[0.0], [2.0]]), "collective", curves=True, **options)
    assert [score.per_step[0] for score in run.result.runs[0].curve] == [2] * 10


def test_a_point_is_the_policy_of_a_run_that_stopped_there():
    table = np.random.default_rng(0).random((60, 1))
    options = {"explorer": th.EpsilonGreedy(1.0), "eval_steps": 40, "gamma": 0, "seed": 0}
    following = np.zeros((1, 60, 1), int)
    world = th.TableWorld(following, np.ones(following.shape), table[None])
    curve = th.train(world, "collective", steps=100, curves=True, **options).result.runs[0].curve
    stopped = [th.train(world, "collective", steps=steps, **options).returns[0] for steps in range(10, 101, 10)]
    assert [score.per_step[0] for score in curve] == pytest.approx(stopped)
    assert stopped[0] < stopped[-1]
