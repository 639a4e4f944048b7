import numpy as np
import pytest
from scipy.stats import chisquare

import townhall as th

GOOD = {
    "next_states": [[[0, 1], [1, 1]], [[0, 0], [1, 0]]],
    "probabilities": np.full((2, 2, 2), 0.5),
    "rewards": np.zeros((2, 2, 3)),
}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"next_states": [[[0, 2], [1, 1]], [[0, 0], [1, 0]]]}, r"next_states\[0, 0, 1\] is 2"),
        ({"next_states": [[[0, -1], [1, 1]], [[0, 0], [1, 0]]]}, "from 0 to 1"),
        ({"next_states": np.full((2, 2, 2), 2**32)}, "from 0 to 1"),
        ({"next_states": np.full((2, 2, 2), 0.5)}, "whole numbers"),
        ({"next_states": [[0, 1], [1, 0]]}, "shape"),
        ({"next_states": [[[0], [1, 0]]]}, "same length"),
        ({"probabilities": np.full((2, 2, 2), 0.45)}, r"sum of probabilities\[0, 0\] is 0.9"),
        ({"probabilities": np.tile([1.5, -0.5], (2, 2, 1))}, "negative"),
        ({"probabilities": np.full((2, 2, 2), np.nan)}, "finite"),
        ({"probabilities": np.ones((2, 2, 1))}, "shape"),
        ({"rewards": np.full((2, 2, 1), np.inf)}, "finite"),
        ({"rewards": np.zeros((2, 3, 1))}, "shape"),
        ({"rewards": [["a", "b"], ["c", "d"]]}, "numbers only"),
        ({"start": 2}, "at most 1"),
        ({"start": [0.5, 0.2]}, "sum of start"),
        ({"terminal": [2]}, "from 0 to 1"),
        ({"terminal": [0]}, "cannot start"),
        ({"legal": [[1, 1], [0, 0]]}, "State 1 has no legal action"),
        ({"goals": ["a", "b"]}, "3 different names"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_a_bad_table_is_refused(change, cause):
    with pytest.raises(th.TownhallError, match=cause):
        th.TableWorld(**GOOD | change)


@pytest.mark.parametrize("outcomes", [1, 2, 3, 8, 9, 40])
def test_outcomes_and_starts_come_with_their_chances(outcomes):
    rng = np.random.default_rng(outcomes)
    chances = rng.dirichlet(np.full(outcomes, 5.0))
    chances[rng.integers(outcomes)] *= outcomes < 3
    chances /= chances.sum()
    shape = outcomes, 1, outcomes
    tables = np.broadcast_to(np.arange(outcomes), shape), np.broadcast_to(chances, shape), np.zeros((outcomes, 1))
    env = th.CompiledEnv(th.TableWorld(*tables, start=chances).compiled)
    env.reset(seed=0)
    for draw in (lambda: env.step(0)[0]), (lambda: env.reset()[0]):
        counts = np.bincount([draw() for _ in range(8000)], minlength=outcomes)
        assert not counts[chances == 0].any()
        assert outcomes == 1 or chisquare(counts[chances > 0], 8000 * chances[chances > 0]).pvalue > 1e-3


def test_it_keeps_its_own_copy_of_the_tables():
    next_states, rewards = np.zeros((1, 1, 1), np.int32), np.ones((1, 1, 1))
    env = th.CompiledEnv(th.TableWorld(next_states, np.ones((1, 1, 1)), rewards).compiled)
    next_states[:], rewards[:] = 10**6, np.nan
    env.reset(seed=0)
    assert env.step(0)[:2] == (0, 1)
