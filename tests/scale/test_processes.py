import os
import signal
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
from townhall.experiments import processes


@pytest.fixture
def eager(monkeypatch):
    """Any job counts as long."""
    monkeypatch.setattr(processes, "SECONDS_PER_HELPER", 1e-9)
    monkeypatch.setattr(processes, "_SECONDS_BETWEEN_CHECKS", 1e-9)


def test_a_short_job_starts_no_process(tmp_path):
    figures(lambda: Corridor(tmp_path), workers=2, seeds=2, steps=300)
    assert processes_in(tmp_path) == {os.getpid()}


def test_helpers_give_the_same_results_for_lambdas_and_ids_of_this_process(eager, tmp_path, monkeypatch):
    entry = gymnasium.envs.registration.EnvSpec("Corridor-v0", "scale.scale_envs:Corridor", kwargs={"folder": tmp_path})
    monkeypatch.setitem(gymnasium.registry, entry.id, entry)
    goals, shares = [th.Goal("left", reward=lambda step: float(step.next_observation == 0)), "right"], []
    shared = figures("Corridor-v0", goals=goals, workers=2, progress=shares.append)
    [helper] = processes_in(tmp_path) - {os.getpid()}
    assert not psutil.pid_exists(helper)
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


def test_a_helper_that_dies_costs_only_time(eager):
    home = os.getpid()
    assert figures(lambda: Corridor() if os.getpid() == home else os._exit(1), workers=2) == figures(
        Corridor, workers=1
    )


SCRIPT = """
import townhall as th
from scale.scale_envs import Corridor
th.compare(lambda: Corridor({folder!r}, pause=0.002), ["collective"], seeds=2, steps=10**7, workers=2)
"""


@pytest.mark.skipif(os.name != "posix", reason="process groups")
@pytest.mark.parametrize(
    "end", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)], ids=["ctrl-c", "kill"]
)
def test_no_helper_outlives_a_script_that_has_no_main_guard(tmp_path, end):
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
