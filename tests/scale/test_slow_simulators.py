"""Turns that other processes, or a vector's copies, play ahead of time."""

import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorWrapper
from small_worlds import Scripted, drifting_point

import townhall as th
from townhall.core.turns import turn_lengths
from townhall.experiments import workers
from townhall.experiments.jobs import CURVE_POINTS

FEW = {"steps": 3000, "eval_steps": 500, "seed": 0}


class Logged(Scripted):
    """`small_worlds.point`. Each process notes in a file of its own what its copy does."""

    def __init__(self, folder, script=drifting_point):
        super().__init__(script, spaces.Box(-1, 1, (1,), float), start=np.zeros(1))
        self.folder, self.home = folder, os.getpid()

    def reset(self, *, seed=None, options=None):
        self._note("reset")
        return super().reset(seed=seed)

    def close(self):
        self._note("close")

    def _note(self, event):
        with Path(self.folder, str(os.getpid())).open("a") as log:
            print(event, file=log)


class Leaning(th.Learner):
    """As quick as can be, with an exploring policy. It keeps all that it is told."""

    def __init__(self, spec, settings, run=0):
        super().__init__(spec, settings, run)
        self.total, self.last = np.zeros((2, len(spec.goals))), None

    def explore(self, observation, legal):
        return int(self.total[0].sum() % 2)

    def exploring_policy(self):
        return self.best_response(np.eye(len(self.spec.goals))[int(self.total.sum()) % len(self.spec.goals)])

    def update(self, transitions):
        assert self.last is None or (transitions.observation[0] == self.last).all()
        self.last = transitions.next_observation[0].copy()
        self.total[transitions.action[0]] += transitions.reward[0]

    def end_episode(self):
        self.last = None

    def best_response(self, weights):
        return Steady(self.spec, {"q": self.total + 0.0, "weights": weights})


class Steady(th.Policy):
    def values(self, observation, legal):
        return self.parameters["q"]


def others(folder):
    return [path.read_text().split() for path in folder.iterdir() if path.name != str(os.getpid())]


def outcome(run):
    return np.r_[run.returns, run.findings.achieved, run.findings.best, run.comparison["random"].returns.mean].tolist()


def curve(run):
    return [point.per_step.tolist() for point in run.result.runs[0].curve]


@pytest.fixture
def eager(monkeypatch):
    """Every simulator counts as slow, and the first worker is waited for."""
    monkeypatch.setattr(workers, "SLOW_STEP", 0)
    monkeypatch.setattr(workers, "WORTH_WORKERS", 0)
    start = workers._Pool.__init__
    monkeypatch.setattr(
        workers._Pool, "__init__", lambda pool, *given: start(pool, *given) or pool.started.result() or None
    )
    before = set(psutil.Process().children())
    yield
    assert all("resource_tracker" in " ".join(each.cmdline()) for each in set(psutil.Process().children()) - before)


@pytest.mark.parametrize("learner", [Leaning, pytest.param("neural", marks=pytest.mark.slow)])
def test_workers_play_most_episodes_and_change_nothing(learner, eager, tmp_path):
    shares, options = [], FEW | {"learner": learner, "baseline": lambda seen: int(seen[0] < 0.2), "curves": True}
    alone = th.train(Logged(tmp_path), **options)
    shared = th.train(functools.partial(Logged, tmp_path), workers=2, progress=shares.append, **options)
    assert outcome(shared) == outcome(alone)
    assert curve(shared) == curve(alone) and len(curve(alone)) == CURVE_POINTS
    assert shares == sorted(shares) and shares[-1] == 1
    assert sum(map(len, others(tmp_path))) > 250 and all(log[-1] == "close" for log in others(tmp_path))


def test_scoring_keeps_in_proportion_to_a_small_budget_and_counts_in_the_progress(tmp_path):
    env, progress = Logged(tmp_path), []
    th.train(env, learner=Leaning, steps=8000, seed=0, progress=lambda share: progress.append((share, env.steps)))
    assert 20_000 < env.steps < 24_000  # learning, a quarter for the result and for each goal, and as many for chance
    assert all(share == pytest.approx(steps / env.steps, abs=0.03) for share, steps in progress)


def test_a_fast_simulator_starts_no_worker(tmp_path):
    th.train(functools.partial(Logged, tmp_path), learner=Leaning, workers=2, **FEW)
    assert not others(tmp_path)


def test_a_simulator_that_its_seed_does_not_decide_stays_in_one_process(eager, tmp_path):
    def through_the_year(env, action):
        state, reward, *rest = drifting_point(env, action)
        return state, reward * np.sin(env.steps / 100), *rest

    alone = th.train(Logged(tmp_path, through_the_year), learner=Leaning, **FEW)
    with pytest.warns(UserWarning, match=r"one process.*reset\(seed=\)"):
        shared = th.train(lambda: Logged(tmp_path, through_the_year), learner=Leaning, workers=2, **FEW)
    assert outcome(shared) == outcome(alone)


def test_an_error_in_a_worker_shows_with_its_traceback(eager, tmp_path):
    def fragile(env, action):
        if env.state[0] > 0.99 and env.age < 11:
            raise RuntimeError("the simulator fell over")
        return drifting_point(env, action)

    with pytest.raises(RuntimeError, match="fell over") as raised:
        th.train(lambda: Logged(tmp_path, fragile), learner=Leaning, workers=2, **FEW)
    assert raised.traceback[-1].name == "fragile" and others(tmp_path)


@pytest.mark.slow
def test_work_goes_on_after_a_worker_is_killed(eager, tmp_path):
    def doomed(env, action, home=os.getpid()):  # noqa: B008
        if os.getpid() != home and env.steps > 300:
            os._exit(1)
        return drifting_point(env, action)

    with pytest.warns(UserWarning, match="one process"):
        shared = th.train(lambda: Logged(tmp_path, doomed), learner=Leaning, workers=2, **FEW)
    assert outcome(shared) == outcome(th.train(Logged(tmp_path), learner=Leaning, **FEW))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_command_that_is_stopped(stop, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (tmp_path / "slow.py").write_text(
        f"import sys, time\nsys.path[:0] = {[str(Path(__file__).parents[up]) for up in (0, 1)]}\n"
        "from test_slow_simulators import Logged, drifting_point\n"
        f"def make(): return Logged({str(logs)!r}, lambda *given: time.sleep(0.005) or drifting_point(*given))"
    )
    command = [sys.executable, "-m", "townhall", "train", "slow.py:make", "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as main:
        while len([*logs.iterdir()]) < 3:
            assert main.poll() is None
            time.sleep(0.1)
        children = psutil.Process(main.pid).children(recursive=True)
        main.send_signal(stop)
        assert "Traceback" not in main.stderr.read()
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, 5)[1])


def one_reward(env, action):
    state, reward, *rest = drifting_point(env, action)
    return state, reward[1], *rest


def test_a_vector_s_copies_share_the_steps_of_learning(tmp_path):
    vector = VectorWrapper(SyncVectorEnv([lambda: Logged(tmp_path, one_reward)] * 2))
    run = th.train(vector, learner=Leaning, steps=5000, eval_steps=0, seed=0)
    assert run.policy.act([0.0]) == 1
    assert 5000 <= sum(env.steps for env in vector.unwrapped.envs) < 7000  # one at a time would take 10,000


def test_a_vector_never_starts_twice_from_one_seed_although_candidates_share_theirs(tmp_path):
    class Noting(VectorWrapper):
        def reset(self, *, seed):
            seeds.append(seed)
            return super().reset(seed=seed)

    seeds, vector = [], Noting(SyncVectorEnv([lambda: Logged(tmp_path, one_reward)] * 2))
    th.train(vector, learner=Leaning, baseline=lambda _: 0, floors="baseline", steps=3000, eval_steps=0, seed=0)
    assert len(set(seeds)) == len(seeds) > 30


@pytest.mark.parametrize("copies", [0, 3])
def test_an_episode_that_will_not_end_is_given_up(copies, tmp_path):
    def ends_on_the_left(env, action):
        state, reward, *_ = drifting_point(env, action)
        return state, 1 + reward[1], state[0] < -0.3, False, {}

    make = functools.partial(Logged, tmp_path, ends_on_the_left)
    world = VectorWrapper(SyncVectorEnv([make] * copies)) if copies else make()
    run = th.train(world, learner=Leaning, gamma=0.9, steps=16_000, eval_steps=10_500, seed=0, best=[20], random=[10])
    assert run.returns[0] == pytest.approx(run.findings.achieved[0], abs=1) and 15 < run.returns[0] < 20


def test_a_run_resumes_between_turns_as_if_unbroken(tmp_path):
    options = FEW | {"learner": Leaning, "curves": True}
    (breaking := Logged(tmp_path)).fail_at = 2000
    with pytest.raises(RuntimeError):
        th.train(breaking, out=tmp_path / "run", **options)
    resumed = th.train(fresh := Logged(tmp_path), out=tmp_path / "run", **options)
    assert outcome(resumed) == outcome(th.train(whole := Logged(tmp_path), **options))
    assert fresh.steps < whole.steps  # how much is spared depends on how long saving takes


def test_long_episodes_differ_in_a_world_that_replays_its_last_seed():
    class Replaying(Scripted):
        """As sumo-rl's is."""

        def reset(self, *, seed=None, options=None):
            self.last_seed = self.last_seed if seed is None else seed
            seeds.append(self.last_seed)
            return super().reset(seed=self.last_seed)

    seeds, env = [], Replaying(lambda env, action: (0, env.np_random.random(), False, env.age == 50, {}))
    policy = th.train(env, steps=100, eval_steps=0, seed=0).policy
    seeds.clear()
    th.evaluate(policy, env, eval_steps=5000, seed=0, best=[50], random=[0])
    assert len(seeds) > 500 and len(set(seeds)) > 0.7 * len(seeds)  # chance meets the policy's episodes too


@pytest.mark.parametrize("seed", range(20))
def test_turns_of_whole_episodes_add_up_to_the_steps_asked_for(seed):
    steps, length, episode = np.random.default_rng(seed).integers(1, [5000, 300, 100]).tolist()
    taken = [-(-turn // episode) * episode for turn in turn_lengths(steps, length, episode)]
    assert steps <= sum(taken) < steps + episode and max(taken) < length + episode
