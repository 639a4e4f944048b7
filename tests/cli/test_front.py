import csv
import json

import pytest

import townhall as th
from townhall.cli.app import main


@pytest.fixture
def run(capsys):
    def front(*options, code=0):
        with pytest.raises(SystemExit) as end:
            main(["front", "deep-sea-treasure-v0", "--steps", "5000", *map(str, options)])
        printed = capsys.readouterr()
        assert end.value.code == code, printed.err
        return printed.err if code else printed.out

    return front


def test_json_and_csv_hold_the_same_points(run, tmp_path):
    found = json.loads(run("--json", "--csv", tmp_path / "front.csv", "--reference", "treasure=0,time=-25"))
    rows = list(csv.DictReader((tmp_path / "front.csv").read_text("utf-8-sig").splitlines()))
    assert [[float(row["treasure"]), float(row["time"])] for row in rows] == found["returns"]
    assert (len(rows), found["complete"], found["reference"]) == (10, True, [0, -25])


def test_saving_replaces_an_earlier_front_only_when_told_to(run, tmp_path):
    (tmp_path / "point-12.policy").write_text("earlier")
    assert "--overwrite" in run("--save", tmp_path, code=2)
    assert "10 points. The front is complete" in run("--save", tmp_path, "--overwrite")
    assert len(list(tmp_path.iterdir())) == 10
    assert th.load(tmp_path / "point-0.policy").act([0, 0]) == 1  # straight down to the nearest treasure
