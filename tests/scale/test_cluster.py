"""A real scheduler and worker processes, on loopback only."""

import json
import os
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import loky
import pytest
from scale import scale_envs
from scale.scale_envs import Corridor, processes_in
from scale.scale_worlds import corridor, figures, random_table

import townhall as th
from townhall.cli.app import main
from townhall.experiments.executors import cluster, versions

distributed = pytest.importorskip("distributed")


@contextmanager
def new_scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **options) as made:
        yield made.scheduler_address


@contextmanager
def new_workers(address, folder, count=1, **variables):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
    command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--local-directory", folder]
    with ExitStack() as stack, distributed.Client(address, set_as_default=False) as client:
        wanted, workers = len(client.nthreads()) + count, []
        for _ in range(count):
            worker = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stderr=subprocess.DEVNULL)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        client.wait_for_workers(wanted, timeout=120)
        yield workers


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with new_scheduler() as address, new_workers(address, tmp_path_factory.mktemp("worker")):
        yield address


def test_the_command_gives_a_local_run_s_results(address, capsys):
    def results(*more):
        with pytest.raises(SystemExit, match="0"):
            main(["compare", "deep-sea-treasure-v0", "--methods=collective", "--steps=500", "--json", *more])
        return json.loads(capsys.readouterr().out)["results"]

    assert results("--cluster", address) == results()


def test_a_client_runs_tables_and_tuning_and_stays_open(address):
    world, options = random_table(), {"trials": 16, "seeds": 2, "steps": 500, "eval_steps": 200, "seed": 0}
    with distributed.Client(address, set_as_default=False) as client:
        assert figures(world, cluster=client) == figures(world)
        assert th.tune(world, executor=client, **options).search.tried.tolist() == (
            th.tune(world, **options).search.tried.tolist()
        )
        assert client.status == "running"


def test_a_user_s_rules_compile_on_a_worker_that_cannot_import_them(address):
    """The constant keeps the worker from finding this kernel in the cache."""
    fresh = os.getpid()

    @th.compiled
    def somewhere(stream):
        return (th.below(stream, 5) + fresh) % 5

    def enter(constants, state, stream):
        state[0] = somewhere(stream)

    world = th.CompiledWorld(**vars(corridor()) | {"reset": enter})
    assert figures(world, cluster=address) == figures(world)


def test_a_killed_worker_costs_only_time(address, tmp_path):
    (seen := tmp_path / "seen").mkdir()
    with new_workers(address, tmp_path) as [doomed]:
        victim = doomed.pid

        class Fatal(Corridor):
            def step(self, action):
                if os.getpid() == victim and self.age == 10:
                    os.kill(victim, 9)
                return super().step(action)

        assert figures(lambda: Fatal(seen), cluster=address, seeds=6) == figures(Corridor, seeds=6)
        assert doomed.wait(10) != 0 and victim in processes_in(seen)


def test_a_worker_with_another_version_is_refused(tmp_path):
    (about := tmp_path / "townhall-0.0.1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: townhall\nVersion: 0.0.1\n")
    with (
        new_scheduler() as address,
        new_workers(address, tmp_path, PYTHONPATH=str(tmp_path)),
        pytest.raises(th.InputError, match=r"has townhall version 0\.0\.1, but"),
    ):
        figures(random_table(), cluster=address)


def test_so_is_one_with_other_source(address, monkeypatch):
    monkeypatch.setitem(versions.versions(), "townhall source", "edited")
    with pytest.raises(th.InputError, match="but this program has edited"):
        figures(random_table(), cluster=address)


def test_so_is_one_with_another_python_at_the_start_or_when_it_joins_later(address, monkeypatch):
    monkeypatch.setitem(versions.versions(), "Python", "3.99")
    with pytest.raises(th.InputError, match=r"The worker tcp:.* has Python 3\.\d+, but this program has 3\.99"):
        figures(random_table(), cluster=address)
    monkeypatch.setattr(cluster, "_check_workers", lambda on_each_worker: None)
    with pytest.raises(th.InputError, match=r"A worker has Python 3\.\d+, but this program has 3\.99"):
        figures(random_table(), cluster=address)


def test_a_worker_closes_the_environments_that_it_makes(address, tmp_path):
    class Simulator(Corridor):
        def __init__(self):
            super().__init__()
            self.file = tmp_path / f"{os.getpid()}-{uuid.uuid4()}"
            self.file.write_text("running")

        def close(self):
            self.file.write_text("closed")

    figures(Simulator, cluster=address)
    on_workers = [file.read_text() for file in tmp_path.iterdir() if not file.name.startswith(f"{os.getpid()}-")]
    assert set(on_workers) == {"closed"}


def test_a_closed_port_and_an_empty_cluster_are_explained(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as held:  # bound, so nobody else has it, but not listening
        held.bind(("127.0.0.1", 0))
        with pytest.raises(th.InputError, match="Cannot reach a Dask scheduler at"):
            figures(random_table(), cluster=f"tcp://127.0.0.1:{held.getsockname()[1]}")
    monkeypatch.undo()
    monkeypatch.setattr(cluster, "SECONDS_FOR_A_WORKER", 0.2)
    with new_scheduler() as address, pytest.raises(th.InputError, match="has no workers"):
        figures(random_table(), cluster=address)


def test_threads_as_an_executor_leave_the_user_s_classes_alone():
    step = Corridor.step
    with ThreadPoolExecutor(2) as pool:
        assert figures(Corridor, executor=pool) == figures(Corridor)
    assert Corridor.step is step and step.__globals__ is vars(scale_envs)


def test_a_pool_that_breaks_costs_only_time():
    home = os.getpid()
    with loky.ProcessPoolExecutor(1) as pool, pytest.warns(UserWarning, match="broken down"):
        results = figures(lambda: Corridor() if os.getpid() == home else os._exit(1), executor=pool)
        with pytest.raises(BrokenExecutor):
            pool.submit(int)
    assert results == figures(Corridor)


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        (Corridor(), {}, "give its id or a function"),
        (lambda: LOCK and Corridor(), {}, "cannot be pickled"),
        (Corridor, {"cluster": 8786}, "must be a scheduler's address"),
        (Corridor, {"cluster": "8786"}, "has a host and a port"),
        (Corridor, {"executor": "also"}, "either cluster or executor"),
        (Corridor, {"device": "cuda"}, "either the device cuda or a cluster"),
    ],
)
def test_what_cannot_work_is_refused(world, options, message):
    with ThreadPoolExecutor(1) as pool, pytest.raises(th.TownhallError, match=message):
        figures(world, **{"cluster": pool} | options)
