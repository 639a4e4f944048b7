"""The disk cache serves unchanged code, and never code that was edited since."""

import importlib
import json
import os
import subprocess
import sys

import numba
import pytest

from townhall.jit.hashing import fingerprint

HELPERS = """
import collections, enum
import numpy as np
from townhall import compiled

OFFSET = 10
STEPS = np.array([1.0, 2.0])
Pair = collections.namedtuple("Pair", "low high")
LIMITS = Pair(0, 7)

class Kind(enum.IntEnum):
    PLAIN = 3

@compiled
def inner(x, by=4):
    return x * by + STEPS[1] + Kind.PLAIN.value + LIMITS.high

@compiled
def helper(x):
    return inner(x) + 100
"""
RULES = """
import my_helpers
from math import floor as rounded
from my_helpers import helper
from townhall import compiled

def make(weight):
    @compiled
    def rule(x):
        return helper(x) + my_helpers.OFFSET + rounded(0.5) + weight + 1000
    return rule

rule = make(5)
"""
PROGRAM = """
from my_rules import rule
from townhall.jit.compiling import kernel

def loop(x):
    return rule(x)

run = kernel(loop)
print(run(1), sum(run.stats.cache_hits.values()))
"""


def write(folder, old="", new=""):
    (folder / "my_helpers.py").write_text(HELPERS.replace(old, new))
    (folder / "my_rules.py").write_text(RULES.replace(old, new))


@pytest.fixture
def digest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def after(old="", new=""):
        write(tmp_path, old, new)
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("my_rules").rule)
        finally:
            del sys.modules["my_rules"], sys.modules["my_helpers"]

    return after


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 1000", "- 1000"),
        ("(x) + 100\n", "(x) + 101\n"),
        ("x * by", "x / by"),
        ("by=4", "by=5"),
        ("OFFSET = 10", "OFFSET = 10.0"),
        ("2.0]", "2.5]"),
        ("PLAIN = 3", "PLAIN = 4"),
        ("low high", "high low"),
        ("import floor", "import ceil"),
        ("make(5)", "make(6)"),
    ],
)
def test_every_edit_changes_the_fingerprint(digest, old, new):
    assert digest(old, new) != digest()


def test_comments_do_not(digest):
    assert digest("@compiled\ndef helper", "# A remark.\n@compiled\ndef helper") == digest()


def test_the_next_process_loads_the_cache_unless_a_helper_changed(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(old="", new=""):
        write(tmp_path, old, new)
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "-B", "program.py"], cwd=tmp_path, env=settings, text=True
        ).split()

    assert run() == ["1131.0", "0"]
    assert run() == ["1131.0", "1"]
    assert run("by=4", "by=5") == ["1132.0", "0"]


RULE = """
from townhall.jit.compiling import compiled

@compiled
def inverse(x):
    return 1 / x
"""
USE = """
import importlib, sys
from townhall.jit.compiling import kernel

inverse = importlib.import_module(sys.argv[1]).inverse
made = kernel(lambda x: inverse(x))
print(made(2), sum(made.stats.cache_hits.values()))
"""


def test_the_cache_loads_without_the_module_that_a_rule_came_from(tmp_path):
    (tmp_path / "program.py").write_text(USE)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for hits, name in enumerate(["old_name", "new_name"]):
        (module := tmp_path / f"{name}.py").write_text(RULE)
        command = [sys.executable, "-B", "program.py", name]
        assert subprocess.check_output(command, cwd=tmp_path, env=settings, text=True).split() == ["0.5", str(hits)]
        module.unlink()


EXTENSIONS = """
import numba
import numpy as np
from numba.experimental import jitclass
from numba.extending import overload, overload_method, register_jitable

@numba.vectorize
def vectorized(x):
    return x + 1

def overloaded(x):
    raise NotImplementedError

@overload(overloaded)
def _(x):
    return lambda x: x + 1

@overload(np.linalg.multi_dot)
def _(arrays):
    return lambda arrays: arrays + 1

@overload_method(numba.types.Integer, "successor")
def _(x):
    return lambda x: x + 1

@jitclass([])
class Counter:
    def __init__(self):
        pass

    def after(self, x):
        return x + 1

@register_jitable
def jitable(x):
    return x + 1

@numba.njit("int64(int64)")
def typed(x):
    return x + 1
"""
CALLS = """
import json
import numpy as np
import extensions as e
from townhall.jit.compiling import kernel

uses = {
    "vectorize": lambda x: e.vectorized(x),
    "overload": lambda x: e.overloaded(x),
    "overload of NumPy": lambda x: np.linalg.multi_dot(x),
    "overload_method": lambda x: x.successor(),
    "jitclass": lambda x: e.Counter().after(x),
    "register_jitable": lambda x: e.jitable(x),
    "njit": lambda x: e.typed(x),
}
kernels = {name: kernel(use, allocates=True) for name, use in uses.items()}
print(json.dumps({name: [each(1), sum(each.stats.cache_hits.values())] for name, each in kernels.items()}))
"""


def test_no_kind_of_helper_goes_stale_and_what_cannot_be_hashed_is_not_cached(tmp_path):
    (tmp_path / "program.py").write_text(CALLS)

    def run(step):
        (tmp_path / "extensions.py").write_text(EXTENSIONS.replace("+ 1", f"+ {step}"))
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return json.loads(subprocess.check_output([sys.executable, "-B", "program.py"], cwd=tmp_path, env=settings))

    assert list(run(1).values()) == [[2, 0]] * 7
    assert list(run(2).values()) == [[3, 0]] * 7
    assert [name for name, (_, hits) in run(2).items() if hits] == ["register_jitable", "njit"]


def test_a_helper_s_signature_and_options_count():
    def half(x):
        return x / 2

    options = [("int64(int64)", {}), ("float64(int64)", {}), (None, {}), (None, {"fastmath": True})]
    assert len({fingerprint(numba.njit(signature, **named)(half)) for signature, named in options}) == 4


OWN_LOOPS = """
import townhall as th
from townhall.jit import compiling, hashing

th.train("ant-world", method="negotiated", steps=100, eval_steps=100, seed=0)
th.train("deep-sea-treasure-v0", steps=500, eval_steps=100, seed=0)
th.decide([[[1, 2], [2, 1]]], units="different")
th.testbed(runs=2, steps=5)
print(*{hashing.can_be_cached(digest) for digest in compiling._kernels})
"""


def test_our_own_loops_can_all_be_cached():
    assert subprocess.check_output([sys.executable, "-c", OWN_LOOPS], text=True).split() == ["True"]
