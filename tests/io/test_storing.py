import os
import signal
import stat
import subprocess
import sys

import pytest

from townhall.cli.app import main
from townhall.io.storing import write_atomically

KILLED_WHILE_WRITING = """
import os, signal, sys
import numpy as np
import townhall as th
from townhall.cli.app import main

path = sys.argv[1]
world = th.TableWorld(np.zeros((1, 2, 1), int), np.ones((1, 2, 1)), [np.eye(2)], max_steps=1)
os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
"""
WRITES = {
    "policy": "th.train(world, eval_steps=0).policy.save(path)",
    "agent": "agent = th.Agent(['a'], 2, 'maximin'); agent.act(0); agent.save(path)",
    "table": "th.train(world, eval_steps=0).comparison.to_csv(path)",
    "report": "th.testbed(runs=2, steps=5).report(path)",
    "plot": "main(['testbed', '--runs', '2', '--steps', '5', '--plot', path])",
}


@pytest.mark.parametrize("kind", WRITES)
def test_a_kill_during_a_write_leaves_the_earlier_file(kind, tmp_path):
    path = tmp_path / "earlier.png"
    path.write_text("earlier")
    ended = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING + WRITES[kind], path], capture_output=True)
    assert (ended.returncode, path.read_text()) == (-signal.SIGKILL, "earlier")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_permissions_and_a_new_one_gets_the_usual(tmp_path, mode):
    (usual := tmp_path / "usual").touch()
    write_atomically(path := tmp_path / "file", b"earlier")
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(mode)
    write_atomically(path, b"later")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"later")


def test_a_pipe_is_written_to_and_stays_one(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_atomically(path, b"figures")
        assert path.is_fifo() and pipe.read() == b"figures"


def test_the_command_writes_to_a_pipe_that_the_shell_names():
    reader, writer = os.pipe()
    with os.fdopen(reader) as pipe:
        with os.fdopen(writer, "w"), pytest.raises(SystemExit, match="0"):
            main(["train", "fishwood-v0", "--steps", "300", "--eval-steps", "200", "--csv", f"/dev/fd/{writer}"])
        assert "compromise" in pipe.read()


def test_the_folder_is_synced_once_the_file_is_in_place(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    write_atomically(path, b"content")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
