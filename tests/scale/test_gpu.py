import os
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scale.scale_worlds import corridor, figures, random_table

import townhall as th
from townhall.cli.app import main
from townhall.jit import gpu

pytest.importorskip("numba_cuda")
cuda = gpu.cuda()
needs_a_card = pytest.mark.skipif(not cuda.is_available(), reason="no GPU")
needs_no_card = pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")


def run_on_device(**variables):
    """In a process of its own, since Numba chooses the simulator when it is imported."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).with_name("on_device.py")]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_simulator_equals_the_cpu():
    run_on_device(NUMBA_ENABLE_CUDASIM="1")


@pytest.mark.gpu
@needs_a_card
def test_the_card_equals_the_cpu():
    run_on_device()


@pytest.mark.gpu
@needs_a_card
def test_long_lives_on_the_card_agree_statistically():
    """Over many steps a last digit can turn a tie, after which two lives go their own ways."""
    options = {"seeds": 500, "steps": 50_000, "eval_steps": 10_000, "seed": 0}
    on_gpu, on_cpu = (th.compare("house-robot", ["w-learning"], device=d, **options) for d in ("cuda", "cpu"))
    first, second = (each.results["w-learning"].score for each in (on_gpu, on_cpu))
    assert abs(first.mean - second.mean) <= 2 * second.margin


@pytest.mark.gpu
@needs_a_card
def test_the_testbed_on_the_card_gives_the_known_figures_every_time():
    curves, again = (th.testbed(th.EpsilonGreedy(0.1), runs=300_000, seed=0, device="cuda") for _ in range(2))
    assert curves.reward[900:].mean() == pytest.approx(1.368, abs=0.006)
    assert curves.optimal[900:].mean() == pytest.approx(0.797, abs=0.003)
    assert (curves.reward == again.reward).all()


class Compiled(Exception):
    """Ends a job at its first launch."""


@pytest.fixture
def ptx_of(monkeypatch):
    """Runs the real host code up to the launch, with host arrays, and compiles the kernel for an H100 instead."""
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    monkeypatch.setattr(cuda, "is_available", lambda: True)
    monkeypatch.setattr(cuda, "to_device", np.array)
    monkeypatch.setattr(cuda, "device_array", np.empty)
    monkeypatch.setattr(gpu.OnCard, "repeating", lambda table, runs: np.array([table] * runs))
    monkeypatch.setattr(gpu, "free_bytes", lambda: 1e9)

    def launch(kernel, threads, *arguments):
        signature = tuple(map(kernel.typeof_pyval, arguments))
        with gpu.our_compiling():
            raise Compiled(cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0), abi="numba")[0])

    def ptx_of(job):
        with pytest.raises(Compiled) as raised:
            job()
        ptx = raised.value.args[0]
        assert ".target sm_90" in ptx and ".entry" in ptx
        assert ptx.count(".param .") * 8 < 4096  # the most that every driver takes as a kernel's arguments
        return ptx

    monkeypatch.setattr(gpu, "launch", launch)
    return ptx_of


def test_lives_compile_for_an_h100(ptx_of):
    ptx_of(lambda: figures("house-robot", ["w-learning"], device="cuda"))


def test_a_table_is_read_in_pairs_and_rounded_as_on_the_cpu(ptx_of):
    ptx = ptx_of(lambda: figures(random_table(actions=4), ["worst-unhappiness"], device="cuda"))
    assert "ld.global.v2.f64" in ptx
    assert "add.rn.f64" in ptx and "add.f64" not in ptx  # a sum without a rounding mode may be fused


def test_the_testbed_compiles_for_an_h100(ptx_of):
    from townhall.bandits.testbed_gpu import _over_warps

    assert "ld.const" not in ptx_of(lambda: th.testbed(th.EpsilonGreedy(0.1), runs=10, device="cuda"))
    ptx_of(lambda: _over_warps(np.zeros((2, 2, 2))))


def test_a_rule_that_only_a_cpu_can_run_is_explained(ptx_of):
    def draw(constants, state, stream):  # it must compile on the CPU, whose share of the work would else fail first
        state[0] = int(random.random())

    with pytest.raises(th.InputError, match="could not be compiled for the GPU"):
        figures(type(corridor())(**vars(corridor()) | {"reset": draw}), ["collective"], device="cuda")


@needs_no_card
@pytest.mark.parametrize("command", ["compare house-robot", "tune house-robot", "testbed --json"])
def test_without_a_card_the_commands_say_so(command, capsys):
    with pytest.raises(SystemExit) as end:
        main([*command.split(), "--device", "cuda"])
    assert end.value.code == 2
    assert "needs an NVIDIA GPU" in capsys.readouterr().err


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(th.InputError, match=r"\[cuda\]"):
        th.testbed(device="cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(th.InputError, match="Choose from: cpu, cuda"):
        figures(random_table(), device="gpu")
