"""Environments that townhall makes are closed, whatever happens, and the user's own are not."""

import pytest
from small_worlds import Scripted, slippery_line

import townhall as th

FEW = {"steps": 200, "seed": 0}


class Counted(Scripted):
    def __init__(self, open_now, **options):
        super().__init__(slippery_line, **options)
        self.open_now = open_now
        open_now.add(self)

    def close(self):
        self.open_now.discard(self)


@pytest.mark.parametrize(
    "call",
    [
        lambda make, path: th.train(make, eval_steps=50, curves=True, **FEW).report(path),
        lambda make, path: th.compare(make, ["maximin"], seeds=2, eval_steps=50, workers=1, **FEW),
        lambda make, path: th.tune(make, trials=16, seeds=1, eval_steps=50, workers=1, **FEW),
        lambda make, path: th.front(make, **FEW).report(path),
        lambda make, path: th.evaluate(th.train(make, eval_steps=0, **FEW).policy, make, eval_steps=50),
        lambda make, path: th.explain(th.train(make, eval_steps=0, **FEW).policy, make).report(path),
    ],
    ids=["train", "compare", "tune", "front", "evaluate", "explain"],
)
def test_every_call_closes_what_it_made(call, tmp_path):
    open_now = set()
    call(lambda: Counted(open_now), tmp_path / "page.html")
    assert not open_now


@pytest.mark.parametrize("fail_at", [1, 100])
def test_also_when_the_simulator_fails(fail_at):
    open_now = set()
    with pytest.raises(RuntimeError):
        th.train(lambda: Counted(open_now, fail_at=fail_at), **FEW)
    assert not open_now


def test_the_users_own_object_stays_open():
    th.train(env := Counted(open_now := set()), eval_steps=50, **FEW)
    assert open_now == {env}
