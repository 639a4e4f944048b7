import io
import json

import pytest

from townhall.cli.app import main

DINNER = "place,Ana,José\nThai,9,2\nDiner,6,6\nSteak,2,10\n"
LAPTOPS = "laptop,Price,rating\na,900,1\nb,1000,4\nc,1400,5\n"


@pytest.fixture
def run(tmp_path, capsys):
    def decide(text, *options, code=0):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        with pytest.raises(SystemExit) as end:
            main(["decide", str(tmp_path / "table.csv"), "--seed", "0", *options])
        printed = capsys.readouterr()
        assert end.value.code == code, printed.err
        return printed.err if code else json.loads(printed.out) if "--json" in options else printed.out

    return decide


def test_it_prints_the_pick_and_the_reasons(run):
    lines = [" ".join(line.split()) for line in run(DINNER).splitlines()]
    assert lines[0] == "Pick: Diner"
    assert {"Diner 3 4 4", "Suffers most under Diner: José, losing 4", "Runner-up: Steak"} <= set(lines)
    assert any(line.startswith("collective") and "(1 of 2 tied)" in line for line in lines)


def test_json(run):
    found = run(DINNER, "--json")
    assert (found["action"], found["tied"], found["sufferers"]) == ("Diner", ["Diner"], ["José"])
    assert found["losses"]["Thai"] == {"Ana": 0, "José": 8}
    assert found["methods"]["best-happiness"] == "Steak"
    assert run(DINNER, "--json", "--strengths", "ana=5")["action"] == "Thai"


def test_units_that_disagree_show_both_picks(run):
    assert "--units same: a\n  --units different: b" in run(LAPTOPS, "--minimize", "price")
    found = run(LAPTOPS, "--minimize", "price", "--json")
    assert (found["action"], found["by_units"]["different"]["action"]) == (None, "b")
    assert run(LAPTOPS, "--minimize", "price", "--units", "same", "--json")["action"] == "a"
    assert run(LAPTOPS, "--minimize", "price", "--tolerances", "rating=50", "--json")["action"] == "a"


def test_the_walk_goes_leader_by_leader(run):
    text = run(DINNER, "--method", "negotiated", "--leader", "ana", "--units", "same")
    assert "1. Ana leads first and suggests Thai\n  2. José would lose 8, so takes the lead and suggests Steak" in text


def test_ties_are_listed_and_long_tables_cut(run):
    text = run("option,x\n" + "".join(f"o{row},{min(row, 496)}\n" for row in range(499)), "--top", "5")
    assert "at random: o496, o497, o498" in text
    assert "leading 5 of 499" in text
    assert len(text.splitlines()) < 40


def test_transposed_from_standard_input(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"who;Thai;Diner\nAna;9;6\nBo;2;6,5\n")))
    with pytest.raises(SystemExit):
        main(["decide", "-", "--transpose", "--json"])
    assert json.loads(capsys.readouterr().out)["action"] == "Diner"


def test_an_ambiguous_number_stops_only_where_it_matters(run):
    assert "--decimal" in run("option;x\na;1.234\nb;950\n", code=2)
    assert run("option;x\na;1.234\nb;950\n", "--decimal", ",", "--json")["action"] == "a"
    found = run("option;x\na;1.234\nb;2.345\n", "--json")
    assert found["action"] == "b"
    assert "either way" in found["note"]


@pytest.mark.parametrize(
    ("text", "hint", "remedy"),
    [
        (DINNER + "Total,17,18\n", "--ignore 'Total'", ["--ignore", "total"]),
        ("place,A,B,Sum\nThai,9,2,11\nDiner,6,6,12\nSteak,2,10,12\n", "--ignore 'Sum'", ["--ignore", "Sum"]),
        ("place,A,B,notes\nThai,9,2,hot\nDiner,6,6,ok\nSteak,2,10,far\n", "--ignore", ["--ignore", "notes"]),
        ("A,B,place\n9,2,Thai\n6,6,Diner\n2,10,Steak\n", "--names", ["--names", "place"]),
    ],
)
def test_what_is_no_option_or_goal_is_refused_with_a_remedy(run, text, hint, remedy):
    assert hint in run(text, code=2)
    assert run(text, *remedy, "--json")["action"] == "Diner"


def test_a_goal_is_never_taken_for_the_names(run):
    assert "names should be" in run("Ana,Bo\n9,2\n6,6\n", code=2)
    assert run("plan,Ana\n1,2\n2,6\n", "--json")["action"] == "2"


def test_row_numbers_get_no_vote(run):
    rows = "place,A\n0,Thai,9\n1,Diner,6\n"
    assert run("," + rows, "--names", "place", "--json")["goals"] == ["A"]
    assert "--ignore 'id'" in run("id," + rows, "--names", "place", code=2)


def test_names_stay_text(run):
    text = run('option,[red],"a, b"\n[/bold]\x1b[2J,2,1\n=1+1,1,2\n', "--minimize", "a, b")
    assert "Pick: [/bold]" in text
    assert "[red]" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "options", [["--method", "vote"], ["--units", "x"], ["--minimize", "cost"], ["--strengths", "1"]]
)
def test_bad_options_exit_with_2(run, options):
    assert run(DINNER, *options, code=2).startswith("Error: ")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Auto;Ana;Bo\nA;9;2\nC;2;10\nGesamtergebnis;11;12\n", [], "sums up"),
        ("Auto;Ana;Bo\nA;9;2\nB;1;1\nC;2;10\nYhteensä;12;13\n", [], "sums up"),
        ("Nr;Auto;Ana;Bo\n1;A;9;8\n2;B;8;7\n3;C;8;7\n", ["--names", "Auto"], "number the rows"),
    ],
)
def test_totals_in_any_language_and_row_numbers_get_no_say(text, options, cause, tmp_path, capsys):
    (tmp_path / "cars.csv").write_text(text, encoding="utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(["decide", str(tmp_path / "cars.csv"), *options])
    assert cause in capsys.readouterr().err
