"""The worked examples run as they are."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["charging_cars", "scaling_a_service"])
def test_an_example_beats_chance_and_says_how_the_rule_did(name, capsys):
    worst = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]()
    assert worst["compromise"] < worst["random"] == pytest.approx(1)
    assert ("does not beat" in capsys.readouterr().out) == (worst["compromise"] >= worst["by hand"])
