"""A saved network acts in a process that imports neither Numba nor JAX."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from small_networks import network, sample

import townhall as th
from townhall.core.features import Feature
from townhall.core.grid import fits_grid, misfits, plain_grid
from townhall.core.mixture import Constant, Mixture

ACTING = """
import json, sys
import numpy as np
import townhall as th

for path, seen, legal in json.load(sys.stdin):
    policy = th.load(path, seed=1)
    policy.explain(seen[0])
    print(json.dumps([np.ravel(policy.act(np.array(each), legal)).tolist() for each in seen]))
    for wrong in [0, np.nan, 0], [0.5, 0, 0]:
        try:
            policy.act(wrong)
        except th.InputError as error:
            print(error, file=sys.stderr)
print(json.dumps(sorted({"numba", "llvmlite", "jax", "scipy", "onnx"} & set(sys.modules))))
"""


def test_networks_and_their_lotteries_act_the_same_without_a_compiler(tmp_path):
    seen, whole = sample(40), network(3, [(int(hour), price, load) for hour, price, load in sample()])
    members = [network(3), Constant(network(3).spec, {"action": -1}), network(3, learned=False)]
    mixed = Mixture(replace(members[0].spec, episodic=True), members, [0.4, 0.3, 0.3], stepwise=True)
    cases = [
        (network(spaces.MultiDiscrete([3, 3])), None),
        (network(spaces.Box(-1, 1, (2,))), None),
        (whole, None),
        (mixed, [True, False, True]),
    ]
    for number, (policy, _) in enumerate(cases):
        policy.save(tmp_path / str(number))
    asked = [[str(tmp_path / str(number)), seen.tolist(), legal] for number, (_, legal) in enumerate(cases)]
    done = subprocess.run([sys.executable, "-c", ACTING], input=json.dumps(asked), capture_output=True, text=True)
    *acted, heavy = map(json.loads, done.stdout.splitlines())
    assert heavy == []
    for (path, _, legal), actions in zip(asked, acted, strict=True):
        policy = th.load(path, seed=1)
        assert actions == [np.ravel(policy.act(each, legal)).tolist() for each in seen]
    assert (done.stderr.count("must be finite"), done.stderr.count("was a whole number")) == (4, 1)


MARKED_EARLY = """
import townhall as th

@th.compiled
def twice(x):
    return 2 * x

import sys
assert "numba" not in sys.modules
import numba

@th.compiled
def rule(x):
    return twice(x) + 1

print(numba.njit(lambda x: rule(x))(3))
"""


def test_a_rule_that_was_marked_before_numba_came_is_compiled():
    assert subprocess.check_output([sys.executable, "-c", MARKED_EARLY], text=True) == "7\n"


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats() | st.integers(-3, 9).map(float), min_size=3, max_size=3))
def test_numpy_refuses_the_same_numbers_as_the_compiled_check(numbers):
    grid = plain_grid([Feature("real", 0, real=True), Feature("whole", 1), Feature("sized", 2)], [None, None, 5])
    assert fits_grid(np.array(numbers), grid) == (not misfits(np.array(numbers), grid).any())
