import importlib
import os
import signal
import site
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import psutil
import pytest
from scale import scale_envs
from scale.scale_envs import Corridor, processes_in
from scale.scale_worlds import figures

import townhall as th
from townhall.experiments.executors import processes


@pytest.fixture
def eager(monkeypatch):
    """Any job counts as long."""
    monkeypatch.setattr(processes, "SECONDS_PER_WORKER", 1e-9)
    monkeypatch.setattr(processes, "SECONDS_BETWEEN_POLLS", 1e-9)


def test_a_short_job_starts_no_process(tmp_path):
    figures(lambda: Corridor(tmp_path), workers=2, seeds=2, steps=300)
    assert processes_in(tmp_path) == {os.getpid()}


def test_workers_give_the_same_results_for_lambdas_and_ids_of_this_process(eager, tmp_path, monkeypatch):
    entry = gymnasium.envs.registration.EnvSpec("Corridor-v0", "scale.scale_envs:Corridor", kwargs={"folder": tmp_path})
    monkeypatch.setitem(gymnasium.registry, entry.id, entry)
    goals, shares = [th.Goal("left", reward=lambda step: float(step.next_observation == 0)), "right"], []
    shared = figures("Corridor-v0", goals=goals, workers=2, progress=shares.append)
    [worker] = processes_in(tmp_path) - {os.getpid()}
    assert not psutil.pid_exists(worker)
    assert shares == sorted(shares) and shares[-1] > 0.99
    assert shared == figures("Corridor-v0", goals=goals, workers=1)


@pytest.mark.parametrize("given", [lambda env: env, lambda env: lambda: env], ids=["object", "kept by a factory"])
def test_every_step_goes_through_an_object(eager, tmp_path, given):
    scale_envs.STEPS.clear()
    figures(given(Corridor(tmp_path)), workers=2, eval_steps=0)
    assert len(scale_envs.STEPS) >= 2 * 3 * 999
    assert processes_in(tmp_path) == {os.getpid()}


def test_what_cannot_be_pickled_stays_here(eager, tmp_path):
    lock = threading.Lock()
    assert figures(lambda: lock and Corridor(tmp_path), workers=2) == figures(Corridor, workers=1)
    assert processes_in(tmp_path) == {os.getpid()}


def test_several_workers_start_at_once_and_all_end(eager, tmp_path):
    assert figures(lambda: Corridor(tmp_path), workers=3) == figures(Corridor, workers=1)
    workers = processes_in(tmp_path) - {os.getpid()}
    assert workers and not any(map(psutil.pid_exists, workers))


def test_a_simulator_that_runs_only_once_at_a_time_stays_here(eager):
    running = []

    class OnAPort(Corridor):
        def __init__(self):
            if running:
                raise OSError("The port is in use.")
            super().__init__()
            running.append(self)

        def close(self):
            running.clear()

    assert figures(OnAPort, workers=2) == figures(Corridor, workers=1)


def test_no_episode_is_ended_by_making_a_second_environment(eager):
    class OnePerProcess(Corridor):
        """As SUMO is, through libsumo."""

        def __init__(self):
            super().__init__()
            type(self).loaded = False

        def reset(self, **options):
            type(self).loaded = True
            return super().reset(**options)

        def step(self, action):
            assert self.loaded
            return super().step(action)

    assert figures(OnePerProcess, workers=2) == figures(Corridor, workers=1)


def test_a_worker_that_dies_costs_only_time(eager):
    home = os.getpid()
    assert figures(lambda: Corridor() if os.getpid() == home else os._exit(1), workers=2) == figures(
        Corridor, workers=1
    )


def test_a_library_that_a_pth_file_adds_is_imported_and_not_copied(eager, tmp_path, monkeypatch):
    """Its lock could not be pickled, which would keep the job in this process."""
    for folder in "overlay/locking-1.dist-info", "site", "seen":
        (tmp_path / folder).mkdir(parents=True)
    library = "import threading\nLOCK = threading.Lock()\ndef guarded(env):\n    return LOCK and env\n"
    (tmp_path / "overlay/locking.py").write_text(library)
    (tmp_path / "site/overlay.pth").write_text(str(tmp_path / "overlay"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    site.addsitedir(tmp_path / "site")
    guarded = importlib.import_module("locking").guarded
    figures(lambda: guarded(Corridor(tmp_path / "seen")), workers=2)
    assert len(processes_in(tmp_path / "seen")) == 2


SCRIPT = """
import townhall as th
from scale.scale_envs import Corridor
th.compare(lambda: Corridor({folder!r}, pause=0.002), ["collective"], seeds=2, steps=10**7, workers=2)
"""


@pytest.mark.skipif(os.name != "posix", reason="process groups")
@pytest.mark.parametrize(
    "end", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)], ids=["ctrl-c", "kill"]
)
def test_no_worker_outlives_a_script_that_has_no_main_guard(tmp_path, end):
    (folder := tmp_path / "seen").mkdir()
    (script := tmp_path / "script.py").write_text(SCRIPT.format(folder=str(folder)))
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen([sys.executable, script], env=variables, start_new_session=True) as program:
        try:
            while len(processes_in(folder)) < 2:
                assert program.poll() is None
                time.sleep(0.1)
            children = psutil.Process(program.pid).children(recursive=True)
            end(program.pid)
            program.wait(30)
        finally:
            program.kill()
    _, left = psutil.wait_procs(children, timeout=10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
