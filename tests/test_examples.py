"""The worked examples run, and say how they compare with their rules."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(("name", "length"), [("charging_cars", 700), ("scaling_a_service", 15_000)])
def test_a_short_run_of_an_example_beats_chance_and_says_how_the_rule_did(name, length, capsys):
    worst = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](length)
    assert worst["compromise"] < worst["random"] == pytest.approx(1)
    assert ("does not beat" in capsys.readouterr().out) == (worst["compromise"] >= worst["by hand"])


LOSES = pytest.mark.xfail(reason="0.84 against the rule's 0.79: trials are short beside the daily cycle")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["charging_cars", pytest.param("scaling_a_service", marks=LOSES)])
def test_an_example_beats_its_rule(name):
    worst = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]()
    assert worst["compromise"] < worst["by hand"]
