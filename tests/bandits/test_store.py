import multiprocessing
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import townhall as th

SAMPLE = Path(__file__).parents[1] / "samples" / "bandit-format-1.db"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.db"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"explorer": th.GradientBandit()},
        {"explorer": th.UCB1(), "step_size": th.Polynomial(0.7), "min_share": {1: 0.1}},
        {"goals": ["x", "y"], "minimize": ["y"], "floors": {"y": 1.5}},
    ],
)
def test_a_reopened_bandit_goes_on_as_an_unbroken_one(path, options):
    unbroken = th.Bandit(3, seed=4, **options)
    th.Bandit(3, seed=4, store=path, **options).close()
    for turn, noise in enumerate(np.random.default_rng(0).normal(0, 0.3, (60, 2))):
        with th.Bandit(store=path) if turn % 2 else th.Bandit([2, 1, 0], seed=4, store=path, **options) as reopened:
            available = None if turn % 5 else [0, 2]
            choice = reopened.choose(available)
            assert choice == unbroken.choose(available)
            for bandit in reopened, unbroken:
                bandit.update(choice, choice.arm + (noise if "goals" in options else noise[0]))
    assert reopened.values == unbroken.values


def test_choices_are_logged_and_rewarded_once(path):
    first, second = th.Bandit(["a", "b"], seed=0, store=path), th.Bandit(store=path)
    choice, _ = first.choose(["a"]), second.choose(["b"])
    with pytest.raises(ValueError, match="was for 'a'"):
        second.update("b", 1, id=choice.id)
    assert [second.update(reward=3, id=choice.id), first.update(choice, 4)] == [True, False]
    logged = [(row["id"], row["arm"], row["probability"], row["reward"]) for row in first.history()]
    assert logged == [(1, "a", 1, 3), (2, "b", 1, None)]
    second.add_arm("c")
    assert first.counts == {"a": 1, "b": 0, "c": 0}


@pytest.mark.parametrize(
    "options",
    [{"arms": ["a"]}, {"arms": ["a", "b", "c"]}, {"goals": ["x"]}, {"goals": ["x", "y"]}, {"minimize": ["x"]}],
)
def test_other_arms_or_goals_are_refused(path, options):
    th.Bandit(["a", "b"], goals=["x", "y"], minimize=["y"], store=path).update("b", [1, 2])
    with pytest.raises(ValueError, match="nothing was changed"):
        th.Bandit(**options, explorer=th.Greedy(), store=path)
    assert th.Bandit(store=path).values["b"] == {"x": 1, "y": 2}
    assert th.Bandit(store=path).explorer != th.Greedy()


def test_another_explorer_keeps_what_was_learned(path):
    th.Bandit(["a", "b"], store=path).update("b", 1)
    th.Bandit(["a", "b"], th.Greedy(), store=path)
    assert th.Bandit(store=path).shares() == {"a": 0, "b": 1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_processes_share_one_stream_and_lose_nothing(path):
    bandit = th.Bandit(50, th.EpsilonGreedy(1), seed=0, store=path)

    def work():
        for _ in range(200):
            bandit.update(bandit.choose(), 1)

    workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    bandit.close()
    for worker in workers:
        worker.join(60)
    alone = th.Bandit(50, th.EpsilonGreedy(1), seed=0)
    assert [row["arm"] for row in bandit.history()] == [alone.choose().arm for _ in range(800)]
    assert sum(bandit.counts.values()) == 800


def test_a_returned_update_survives_being_killed(path):
    script = (
        "import sys, townhall as th\nb = th.Bandit(['a'], store=sys.argv[1])\nwhile b.update('a', 1): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as child:
        returned = len(child.stdout.read(300))
        child.kill()
        returned += len(child.stdout.read())
    assert 300 <= returned <= th.Bandit(store=path).counts["a"] <= returned + 1


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def test_other_files_are_left_alone(path):
    with pytest.raises(ValueError, match="no store"):
        th.Bandit(store=path)
    assert not path.exists()
    for make, named in (
        (lambda: run_sql(path, "CREATE TABLE orders (id)"), "not a bandit's store"),
        (lambda: path.write_text("arm,reward\n" * 20), "cannot be opened"),
    ):
        make()
        content = path.read_bytes()
        with pytest.raises(ValueError, match=named):
            th.Bandit(["a"], store=path)
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("statement", "named"), [("PRAGMA user_version = 3", "format 3"), ("UPDATE state SET content = x'00'", "damaged")]
)
def test_a_later_format_or_damage_is_named(path, statement, named):
    shutil.copy(SAMPLE, path)
    run_sql(path, statement)
    with pytest.raises(ValueError, match=named):
        th.Bandit(store=path)


def test_a_store_of_format_1_opens(path):
    shutil.copy(SAMPLE, path)
    bandit = th.Bandit(["a", "b"], goals=["revenue", "latency"], minimize=["latency"], store=path)
    assert bandit.values == {"a": {"revenue": 4, "latency": 100}, "b": {"revenue": 1, "latency": 20}}
    assert (bandit.counts, bandit.explorer) == ({"a": 2, "b": 1}, th.EpsilonGreedy(0.2))
    assert bandit.status().arms[0]["goals"]["revenue"]["high"] == pytest.approx(4 + 12.706, abs=0.001)
    assert [bandit.update(reward=[1, 1], id=id) for id in (1, 2)] == [False, True]
    assert bandit.choose().id == 3


def test_a_store_of_format_1_keeps_its_stream_and_takes_the_new_features(path):
    shutil.copy(SAMPLE, path)
    with closing(sqlite3.connect(path)) as connection:
        (stream,) = connection.execute("SELECT substr(content, 1, 8) FROM state").fetchone()
        logged = connection.execute("SELECT id, time, arm, probability FROM choices").fetchall()
    bandit = th.Bandit(store=path, clock=lambda: logged[-1][1] + 100)
    assert bandit._state.stream.tobytes() == stream
    assert [tuple(row.values())[:4] for row in bandit.history()] == logged
    assert bandit.choose(key="ann").arm == bandit.choose(key="ann").arm
    bandit.configure(window=50)
    assert not bandit.update(reward=[1, 1], id=2)


def run_python(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=100)
    return done.returncode, done.stdout.split() or done.stderr


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump()), connection.execute("PRAGMA user_version").fetchone()


KILLED_MIGRATING = """
import os, signal, sys, townhall as th
from townhall.bandits.storage.database import Database
th.Bandit(2)
run = Database.run
for last, path in enumerate(sys.argv[1:]):
    if os.fork() == 0:
        changes = []
        def dying(self, statement, *values):
            if statement.startswith(("ALTER", "CREATE", "INSERT", "PRAGMA user_version =", "UPDATE", "COMMIT")):
                if len(changes) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
                changes.append(statement)
            return run(self, statement, *values)
        Database.run = dying
        th.Bandit(store=path)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_migration_that_is_killed_at_any_statement_leaves_format_1_whole(tmp_path):
    paths = [shutil.copy(SAMPLE, tmp_path / f"{at}.db") for at in range(15)]
    before = dump(paths[0])
    _, ends = run_python(KILLED_MIGRATING, *paths)
    assert (ends.count("9"), ends[-1]) == (13, "0")
    for path, end in zip(paths, ends, strict=True):
        assert (dump(path) == before) == (end == "9")
        assert th.Bandit(store=path).counts == {"a": 2, "b": 1}


def test_ids_that_a_power_cut_loses_are_not_issued_again(path, tmp_path):
    bandit = th.Bandit(["a", "b"], seed=0, store=path)
    lost = [bandit.choose() for _ in range(20)]
    # A copy without the write-ahead log has only what had reached the disk. Another process makes it, since closing
    # the file here would drop SQLite's locks.
    run_python("import shutil, sys; shutil.copy(*sys.argv[1:])", path, tmp_path / "cut.db")
    after = th.Bandit(store=tmp_path / "cut.db")
    assert after.history() == []
    assert after.choose().id > lost[-1].id
    with pytest.raises(KeyError, match="No choice"):
        after.update(reward=1, id=lost[0].id)


def test_ids_have_no_gaps_without_a_crash(path, monkeypatch):
    monkeypatch.setattr("townhall.bandits.storage.ids.BLOCK", 3)
    first, ids = th.Bandit(2, store=path), []
    for _ in range(8):
        ids += [first.choose().id, th.Bandit(store=path).choose().id, first.choose().id]
    first.close()
    assert [*ids, first.choose().id] == list(range(1, 26))


FORKED_WITHOUT_HOOKS = """
import ctypes, os, sys, townhall as th
bandit, alone = th.Bandit(["a"], store=sys.argv[1]), th.Bandit(10**4, th.EpsilonGreedy(1))
bandit.update(bandit.choose(), 1)
workers = []
for _ in range(3):
    wait, go = os.pipe()
    if (child := ctypes.PyDLL(None).fork()) == 0:
        os.read(wait, 1)
        done = sum(bandit.update(bandit.choose(), 1) for _ in range(50))
        print(done, "-".join(str(alone.choose().arm) for _ in range(3)), flush=True)
        os._exit(0)
    workers.append((child, go))
if sys.argv[2] == "closes":
    bandit.close()
for child, go in workers:
    os.write(go, b"!")
    os.waitpid(child, 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("parent", ["closes", "stays"])
def test_workers_forked_without_pythons_hooks_lose_nothing_and_draw_apart(path, parent):
    _, said = run_python(FORKED_WITHOUT_HOOKS, path, parent)
    assert (said[::2], len(set(said[1::2]))) == (["50"] * 3, 3)
    bandit = th.Bandit(store=path)
    assert bandit.counts["a"] == len(bandit.history()) == 151


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs signals")
def test_ctrl_c_ends_the_wait_for_the_lock(path):
    bandit = th.Bandit(["a"], store=path)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        start = time.monotonic()
        try:
            with pytest.raises(KeyboardInterrupt):
                bandit.update("a", 1)
        finally:
            signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 20  # it waits for 60 otherwise
    assert bandit.update("a", 1)
    assert bandit.counts == {"a": 1}
