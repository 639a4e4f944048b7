"""Vector environments: every step that is learned from or scored really happened, however the copies reset."""

import functools
import multiprocessing

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from mo_gymnasium.wrappers.vector import MOAsyncVectorEnv, MORecordEpisodeStatistics, MOSyncVectorEnv
from small_worlds import line

import townhall as th

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(fork|Received the following|Traceback|Raising the last|precision lowered)"
)
GIVEN = {"best": [10], "random": [0]}  # so that nothing is learned to find them


class Countdown(gymnasium.Env):
    """From 2, 3, 4 or 5 down to 0. Each step pays 1. Only the action of the same parity as the count is legal."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)
    goal_names = ("ticks",)

    def __init__(self, masks="info", start=None, fail=False):
        self.masks, self.start, self.fail = masks, start, fail
        if masks == "method":
            self.action_masks = self._mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = self.start or int(self.np_random.integers(2, 6))
        return self.count, self._info()

    def step(self, action):
        assert self.count > 0 and action == self.count % 2
        if self.fail and self.np_random.random() < 0.01:
            raise RuntimeError("the simulator fell over")
        self.count -= 1
        return self.count, 1.0, False, self.count == 0, self._info()

    def _mask(self):
        return np.arange(2) == self.count % 2

    def _info(self):
        return {"count": self.count} | ({"action_mask": self._mask()} if self.masks == "info" else {})


class Native(VectorEnv):
    """Countdowns in one array, with two goals and no copies inside. With `hides`, it resets within the last step."""

    single_observation_space, single_action_space, num_envs = spaces.Discrete(6), spaces.Discrete(2), 5
    observation_space, action_space = batch_space(single_observation_space, 5), batch_space(single_action_space, 5)

    def __init__(self, hides=False):
        self.hides = hides

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.counts = self.np_random.integers(2, 6, 5)
        return self.counts, {}

    def step(self, actions):
        going, fresh = self.counts > 0, self.np_random.integers(2, 6, 5)
        self.counts = np.where(going, self.counts - 1, fresh)
        ended = self.counts == 0
        self.counts = np.where(ended & self.hides, fresh, self.counts)
        return self.counts, {"ticks": 1.0 * going, "odd": actions * going}, ended, np.zeros(5, bool), {}


def watching(seen):
    """A goal that pays what the environment does, and notes each step."""

    def reward(step):
        seen.append((int(step.observation), int(step.next_observation), step.truncated, step.info["count"]))
        return step.reward

    return [th.Goal("ticks", reward=reward)]


KINDS = {
    "sync": SyncVectorEnv,
    "wrapped": lambda *given, **options: VectorWrapper(SyncVectorEnv(*given, copy=False, **options)),
    "async": AsyncVectorEnv,
    "piped": functools.partial(AsyncVectorEnv, shared_memory=False),
}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", KINDS)
def test_no_step_spans_a_reset_and_every_copy_keeps_to_its_mask(kind, mode):
    seen, masks = [], "info" if kind in ("sync", "async") else "method"
    vector = KINDS[kind]([functools.partial(Countdown, masks)] * 3, autoreset_mode=mode)
    run = th.train(vector, "monolithic", goals=watching(seen), steps=60, eval_steps=200, gamma=1, seed=0, **GIVEN)
    vector.close()
    assert len(seen) > 1000 and all(step[1:] == (step[0] - 1, step[0] == 1, step[0] - 1) for step in seen)
    assert run.returns[0] == pytest.approx(3.5, abs=0.45)  # three standard errors of 57 episodes


@pytest.mark.parametrize("kind", ["sync", "wrapped"])
def test_copies_that_differ_all_count(kind):
    vector = KINDS[kind]([functools.partial(Countdown, start=start) for start in (4, 5)])
    run = th.train(vector, "monolithic", steps=50, eval_steps=900, gamma=1, seed=0, **GIVEN)
    assert run.goals == ("ticks",) and 4.3 < run.returns[0] < 4.7


def test_a_natively_vectorised_environment():
    run = th.train(Native(), steps=600, eval_steps=500, gamma=1, seed=0)
    assert run.goals == ("ticks", "odd") and run.returns == pytest.approx([3.5, 3.5], abs=0.3)
    with pytest.raises(th.InputError, match="autoreset_mode"):
        th.train(Native(hides=True), steps=600, seed=0)


@pytest.mark.parametrize(
    "vectorise",
    [
        MOSyncVectorEnv,
        MOAsyncVectorEnv,
        AsyncVectorEnv,
        lambda makers: MORecordEpisodeStatistics(MOSyncVectorEnv(makers)),
    ],
    ids=["sync", "async", "plain async", "wrapped"],
)
def test_mo_gymnasium_s_vectors_give_the_answer_of_one_copy(vectorise):
    def make():
        return vectorise([lambda: mo_gymnasium.make("deep-sea-treasure-v0")] * 2)

    few = {"steps": 2000, "lottery": False, "seed": 0}
    run, alone = th.train(make, eval_steps=300, **few), th.train("deep-sea-treasure-v0", eval_steps=0, **few)
    assert run.goals == ("treasure", "time") and run.policy.spec.max_steps == 100
    assert (run.findings.random == alone.findings.random).all() and (run.findings.best == alone.findings.best).all()
    assert run.returns == pytest.approx(run.findings.achieved) and not multiprocessing.active_children()


def test_a_plain_loop_over_copies_takes_no_idle_steps_and_any_reward():
    vector = SyncVectorEnv([line] * 4)
    th.train(vector, steps=1000, eval_steps=0, seed=0)
    taken = [env.steps for env in vector.envs]
    assert sum(taken) == 1000 and min(taken) > 150
    with pytest.raises(TypeError, match="MOSyncVectorEnv"):
        th.train(VectorWrapper(vector), steps=1000, seed=0)


def test_every_call_takes_one_and_repeats(tmp_path):
    few = {"steps": 300, "seed": 0}
    run = th.train(Native(), eval_steps=100, curves=True, **few)
    assert (th.train(Native(), eval_steps=100, out=tmp_path / "run", **few).returns == run.returns).all()
    assert th.evaluate(run.policy, Native, eval_steps=100, **few).returns[1] > 3
    assert th.evaluate(lambda count: 0, Native, eval_steps=100, **few).returns[1] == 0
    assert "maximin" in th.compare(Native, ["maximin"], seeds=2, eval_steps=100, workers=1, **few).results
    assert len(th.front(Native(), **few).policies) == 1


def test_a_baseline_with_a_memory_follows_one_episode_at_a_time():
    class Expecting:
        def reset(self):
            self.last = None

        def __call__(self, count):
            assert self.last in (None, count + 1)
            self.last = count
            return 1

    run = th.evaluate(Expecting(), Native(), steps=100, eval_steps=100, seed=0, best=[5, 5], random=[0, 0])
    assert run.returns[0] == run.returns[1] > 2


def test_an_error_in_a_copy_is_raised_and_leaves_no_process():
    with pytest.raises(RuntimeError, match="fell over"):
        th.train(lambda: AsyncVectorEnv([Countdown, lambda: Countdown(fail=True)]), steps=5000, seed=0)
    assert not multiprocessing.active_children()


def test_a_vector_of_another_library_is_refused():
    (env := line()).num_envs = 4
    with pytest.raises(TypeError, match="makes one copy"):
        th.train(env)
