import json
from pathlib import Path

import pytest
from report import corridor

from townhall.cli.app import main

WORLD = f"{Path(corridor.__file__)}:Corridor"
QUICK = "--steps", "1500", "--eval-steps", "300", "--json"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_rules.py").write_text("def tea(place):\n    return 0\n")

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main([*arguments, *QUICK])
        out, error = capsys.readouterr()
        return error if end.value.code else json.loads(out)["results"]

    return run


@pytest.mark.parametrize("floors", ["baseline", "tea=baseline,cake=0"])
def test_a_rule_in_a_file_sets_the_floors(run, floors):
    results = run("train", WORLD, "--baseline", "my_rules.py:tea", "--floors", floors)
    assert results["compromise"]["totals"] == results["baseline"]["totals"] == [6, 0]


def test_a_rule_in_a_file_is_evaluated(run):
    assert run("evaluate", "my_rules.py:tea", WORLD)["your function"]["totals"] == [6, 0]


def test_a_baseline_that_is_no_function_is_refused(run):
    assert "file.py:function" in run("train", WORLD, "--baseline", "tea")
