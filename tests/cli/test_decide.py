import io
import json
import re

import pytest

import townhall as th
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
        ("A,B,notes\n9,2,Thai\n6,6,Diner\n2,10,Steak\n", "--names", ["--names", "notes"]),
        (DINNER + "MAX,9,10\n", "--ignore 'MAX'", ["--ignore", "max"]),
        (DINNER + "Weights:,50%,50%\n", "row 5.*the goals' weights", ["--ignore", "Weights:"]),
        (DINNER.replace("\n", "\nweight,3,1\n", 1), "row 2.*--strengths", ["--ignore", "weight"]),
        (DINNER.replace("\n", "\ntype,MIN,Max\n", 1), "row 2.*--minimize Ana", ["--ignore", "type"]),
        (DINNER + "better,benefit,cost\n", "row 5.*--minimize 'José'", ["--ignore", "better"]),
        ("n,A,B,C\npaino,.5,.3,.2\nThai,9,2,1\nDiner,6,6,1\nSteak,2,9,1\n", "'paino' seems", ["--ignore", "paino"]),
        (DINNER + "#REF!,#REF!,#REF!\n" * 2, "row 5.*'#REF!' is a formula's error", ["--ignore", "#REF!"]),
    ],
)
def test_what_is_no_option_or_goal_is_refused_with_a_remedy(run, text, hint, remedy):
    assert re.search(hint, run(text, code=2))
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


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Ana,José,place\n9,2,Thai\n6,6,Diner\n2,10,Steak\n", []),
        ("Ana,place,José\n9,Thai,2\n6,Diner,6\n2,Steak,10\n", []),
        (",Ana,José,place\n0,9,2,Thai\n1,6,6,Diner\n2,2,10,Steak\n", []),
        ("Ana,José,town,place\n9,2,Rome,Thai\n6,6,Rome,Diner\n2,10,Oslo,Steak\n", ["--ignore", "town"]),
    ],
)
def test_the_names_can_be_in_any_column(run, text, options):
    assert run(text, *options, "--json") == run(DINNER, "--json")


def test_options_may_be_called_max_or_priority(run):
    assert run("who,A,B\nMax,9,2\nPriority,6,6\nMin,2,10\n", "--json")["action"] == "Priority"


def test_redirected_output_is_utf_8_with_single_line_ends(tmp_path, monkeypatch):
    """As on Windows, where it would be in the local code page, with each line feed made two characters."""
    with th.Bandit(["東京", "大阪"], store=tmp_path / "arms.db", seed=0) as bandit:
        arms = [bandit.choose().arm for _ in range(10)]
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.setattr("sys.stdout", output)
    with pytest.raises(SystemExit, match="0"):
        main(["bandit", "history", str(tmp_path / "arms.db")])
    output.flush()
    header, *rows = (line.split(",") for line in output.buffer.getvalue().decode().splitlines())
    assert [row[header.index("arm")] for row in rows] == arms and len(set(arms)) == 2
