import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from small_worlds import Scripted, line, point, random_table

import townhall as th
from townhall.experiments.resuming.checkpoints import Slot


@pytest.fixture(autouse=True)
def save_by_share_alone(monkeypatch):
    monkeypatch.setattr(Slot, "due", lambda slot, share: share >= slot._saved_share + 0.1)


def figures(result):
    return json.loads(json.dumps(result.to_dict()["results"], default=lambda array: array.tolist()))


def stop_at(share):
    def progress(done):
        if done >= share:
            raise CancelledError

    return progress


@pytest.mark.parametrize("method", ["compromise", "w-learning"])
@pytest.mark.parametrize("world", [line, point])
@pytest.mark.parametrize("curves", [False, True])
def test_a_run_resumes_after_its_environment_raises(method, world, curves, tmp_path):
    options = {"steps": 8000, "seed": 2, "eval_steps": 300, "best": [9, 9], "curves": curves}
    with pytest.raises(RuntimeError, match="fell over"):
        th.train(world(fail_at=6200), method, out=tmp_path, **options)
    whole, rest = world(), world()
    unbroken, resumed = th.train(whole, method, **options), th.train(rest, method, out=tmp_path, **options)
    assert figures(resumed) == figures(unbroken)
    curve = [[score.per_step.tolist() for score in run.result.runs[0].curve] for run in (resumed, unbroken)]
    assert curve[0] == curve[1]
    assert rest.steps < whole.steps - 4000
    assert th.load(tmp_path / "policy.safetensors").about["seed"] == 2


def test_a_world_without_episodes_is_saved_too(tmp_path):
    def endless(**options):
        return Scripted(lambda env, action: (action, [action, 1 - action], False, False, {}), **options)

    with pytest.raises(RuntimeError):
        th.train(endless(fail_at=3200), "w-learning", steps=4000, eval_steps=0, out=tmp_path)
    th.train(rest := endless(), "w-learning", steps=4000, eval_steps=0, out=tmp_path)
    assert 1000 <= rest.steps - 100 < 1600


@pytest.mark.parametrize("world", ["ant-world", random_table(terminal=[5])], ids=["ant", "table"])
def test_a_comparison_resumes_with_any_number_of_workers(world, tmp_path):
    options = {"methods": ["compromise", "hierarchical"], "steps": 5000, "seeds": 3, "seed": 1, "eval_steps": 500}
    for share in 0.15, 0.8:
        with pytest.raises(CancelledError):
            th.compare(world, out=tmp_path, workers=1, progress=stop_at(share), **options)
    assert figures(th.compare(world, out=tmp_path, workers=2, **options)) == figures(th.compare(world, **options))
    assert json.loads((tmp_path / "results.json").read_text())["results"].keys() >= {"compromise", "random"}


def test_a_search_resumes(tmp_path):
    options = {"steps": 1000, "trials": 16, "seeds": 2, "seed": 1, "eval_steps": 500, "workers": 1}
    with pytest.raises(CancelledError):
        th.tune(random_table(), out=tmp_path, progress=stop_at(0.6), **options)
    assert list((tmp_path / "checkpoints").iterdir())
    resumed, unbroken = th.tune(random_table(), out=tmp_path, **options), th.tune(random_table(), **options)
    assert (resumed.strengths, figures(resumed)) == (unbroken.strengths, figures(unbroken))


def test_finished_work_is_not_done_again_and_keeps_its_seed(tmp_path):
    first = th.train(line(), steps=500, eval_steps=0, out=tmp_path)
    again = th.train(env := line(), steps=500, eval_steps=0, out=tmp_path)
    assert (again.policy.about["seed"], env.steps) == (first.policy.about["seed"], 101)  # a probe, and the trace


@pytest.mark.parametrize(
    "change", [{"steps": 300}, {"seed": 2}, {"method": "maximin"}, {"floors": [0, 0]}, {"world": random_table(seed=9)}]
)
def test_other_work_never_overwrites(change, tmp_path):
    options = {"world": random_table(), "steps": 200, "seed": 1, "eval_steps": 0, "out": tmp_path}
    th.train(**options)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(th.InputError, match="holds other work"):
        th.train(**options | change)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_folder_of_other_files_is_refused_but_a_failed_start_is_not(tmp_path):
    with pytest.raises(RuntimeError):
        th.train(line(fail_at=205), steps=5000, out=tmp_path / "new")
    assert th.train(line(), steps=100, eval_steps=0, out=tmp_path / "new").policy.about["steps"] == 100
    with pytest.raises(th.InputError, match="holds other files"):
        th.train(line(), steps=100, out=tmp_path)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    options, writes = {"method": "w-learning", "steps": 6000, "seed": 0, "eval_steps": 200, "best": [9, 9]}, []

    def fills_up(descriptor):
        writes.append(descriptor)
        if len(writes) > 3:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fills_up)
        th.train(line(), out=tmp_path, **options)
    assert figures(th.train(line(), out=tmp_path, **options)) == figures(th.train(line(), **options))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_command_resumes_after_a_signal(stop, tmp_path):
    command = [sys.executable, "-m", "townhall", "train", "resource-gathering-v0", "--method", "negotiated"]
    command += ["--steps", "400000", "--eval-steps", "500", "--best", "0,1,1", "--json"]
    running = subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while running.poll() is None and not list(tmp_path.glob("checkpoints/*.safetensors")):
        time.sleep(0.005)
    running.send_signal(stop)
    assert b"Traceback" not in running.communicate()[1]
    assert running.returncode in (-signal.SIGKILL, 130)
    resumed, unbroken = (json.loads(subprocess.check_output(command + more)) for more in (["--out", tmp_path], []))
    assert resumed["results"] == unbroken["results"]


def shop(price, noise=0):
    """With `noise`, its rewards do not follow the seed."""
    unseeded = np.random.default_rng()
    return Scripted(
        lambda env, action: (0, [price * action + noise * unseeded.normal(), 1 - action], False, env.age == 5, {})
    )


@pytest.mark.parametrize("noise", [0, 1])
def test_a_folder_never_gives_another_worlds_results(noise, tmp_path):
    options = {"steps": 300, "seed": 0, "eval_steps": 100, "out": tmp_path}
    first = th.train(shop(1, noise), **options)
    assert th.train(shop(1, noise), **options).returns.tolist() == first.returns.tolist()
    with pytest.raises(th.InputError, match="behave differently"):
        th.train(shop(100, noise), **options)


def test_nor_those_of_a_reward_function_that_closes_over_another_value(tmp_path):
    def trained(fine):
        goals = ["a", th.Goal("b", reward=lambda step: -fine * (step.reward[0] > 50))]  # which no trace would show
        return th.train(shop(1), goals=goals, steps=100, seed=0, eval_steps=0, out=tmp_path)

    trained(1), trained(1)
    with pytest.raises(th.InputError, match="holds other work"):
        trained(2)


def test_a_folder_serves_one_run_at_a_time(tmp_path):
    refusals = []

    def intrude(share):
        with pytest.raises(th.InputError, match="in use by another run") as refusal:
            th.train(line(), steps=200, eval_steps=0, out=tmp_path)
        refusals.append(refusal)

    th.train(line(), steps=100, eval_steps=0, out=tmp_path, progress=intrude)
    assert refusals
    assert th.train(line(), steps=100, eval_steps=0, out=tmp_path).policy.about["steps"] == 100
