import signal
import subprocess
import sys

import pytest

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
