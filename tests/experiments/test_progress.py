import functools

import numpy as np
import pytest
from small_worlds import random_table

import townhall as th

QUICK = {"steps": 300, "seed": 0, "workers": 1}
COLUMNS = {"x": np.zeros(40), "action": np.arange(40) % 2, "g": np.arange(40) % 2, "episode": np.arange(40)}
LOG = th.Log(COLUMNS, observation="x", goals="g")


@pytest.mark.parametrize(
    "work",
    [
        functools.partial(th.train, "FrozenLake-v1", eval_steps=0, **QUICK),
        functools.partial(th.compare, "FrozenLake-v1", ["negotiated"], seeds=2, eval_steps=100, **QUICK),
        functools.partial(th.front, "deep-sea-treasure-v0", **QUICK),
        functools.partial(th.tune, random_table(), trials=16, seeds=2, eval_steps=100, **QUICK),
        functools.partial(th.train, LOG, seed=0),
        functools.partial(th.evaluate, lambda seen: 0, LOG, seed=0),
    ],
    ids=lambda work: work.func.__name__,
)
def test_progress_reaches_one_once_and_at_the_end(work):
    shares = []
    work(progress=shares.append)
    assert shares == sorted(shares)
    assert shares.index(1) == len(shares) - 1
