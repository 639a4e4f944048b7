"""The disk cache serves unchanged code, and never code that was edited since."""

import importlib
import os
import subprocess
import sys

import pytest

from townhall.jit.compiling import fingerprint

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
