"""What a saved network costs to load and to act with, and how often it calls its own world unfamiliar.

Each policy is timed in a process of its own, which has neither Numba nor JAX. Times are processor time.
"""

import json
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
from measuring import print_rows

import townhall as th

CASES = [
    ("minecart-v0", "compromise"),
    ("mo-mountaincarcontinuous-v0", "compromise"),
    ("CartPole-v1", "compromise"),
    ("minecart-v0", "worst-unhappiness"),
]
STEPS, CALLS = 10_000, 2_000


def microseconds(call):
    return 1e6 * min(timeit.repeat(call, timer=time.process_time, number=CALLS, repeat=15)) / CALLS


def measure(path, seen):
    """In the process of its own."""
    policy, seen = th.load(path), np.float32(json.loads(seen))
    policy.act(seen)
    started, act = time.process_time(), microseconds(lambda: policy.act(seen))
    familiar = microseconds(lambda: policy.familiar(seen))
    assert not {"numba", "jax"} & set(sys.modules)
    import onnxruntime

    policy.export(f"{path}.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feed = onnxruntime.InferenceSession(f"{path}.onnx", options), {"observation": seen[None]}
    print(json.dumps([started, act, familiar, microseconds(lambda: session.run(None, feed))]))


def row(world, method, folder):
    run = th.train(world, method, learner="neural", steps=STEPS, eval_steps=2 * STEPS, lottery=False, seed=0)
    network = getattr(run.policy, "adviser", None) or run.policy  # so short a run may settle for a constant action
    network.save(path := Path(folder) / "policy")
    seen = json.dumps(network.inputs.origin.tolist())
    started, *times = json.loads(subprocess.check_output([sys.executable, __file__, path, seen]))
    unfamiliar = th.evaluate(
        network, world, eval_steps=2 * STEPS, best=run.comparison.measure.best, seed=1
    ).result.unfamiliar
    return f"{world}, `{method}`", f"{started:.2f} s", *(f"{each:.0f} µs" for each in times), f"{unfamiliar:.2%}"


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        warnings.filterwarnings("ignore", ".*precision lowered")
        header = "policy", "start, load and act once", "`act`", "`familiar`", "ONNX Runtime", "unfamiliar steps"
        with tempfile.TemporaryDirectory() as folder:
            print_rows((row(*case, folder) for case in CASES), header=header)
