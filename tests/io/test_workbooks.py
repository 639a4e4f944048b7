"""What a workbook holds besides values: errors, truth values, and parts that are hidden."""

import json
import zipfile

import openpyxl
import pytest

from townhall.cli.app import main
from townhall.errors import InputError
from townhall.io.tables.reading import read_table

ROWS = [["name", "a", "b"], ["x", 1, 5], ["y", 5, 1], ["z", 3, 3]]


@pytest.fixture
def book():
    made = openpyxl.Workbook()
    for row in ROWS:
        made.active.append(row)
    return made


@pytest.fixture
def decide(book, tmp_path, capsys):
    def tied_or_message(*options):
        book.save(tmp_path / "book.xlsx")
        with pytest.raises(SystemExit) as end:
            main(["decide", str(tmp_path / "book.xlsx"), "--json", "--units", "same", *options])
        printed = capsys.readouterr()
        return printed.err if end.value.code else json.loads(printed.out)["tied"]

    return tied_or_message


@pytest.mark.parametrize(
    ("cells", "error", "place"),
    [
        ("B4", "#DIV/0!", "row 4, column 2"),
        ("A3", "#N/A", "row 3, column 1"),
        ("A3 B3 C3", "#REF!", "row 3, column 1"),
        ("D1 D2 D3 D4", "#VALUE!", "row 2, column 4"),
    ],
)
def test_an_error_is_named_with_its_cell(book, decide, cells, error, place):
    for cell in cells.split():
        book.active[cell] = error
        assert book.active[cell].data_type == "e"
    assert place in decide() and f"{error!r} is a formula's error" in decide()


def test_an_error_in_an_unused_column_does_no_harm(book, decide):
    book.active["D1"], book.active["D2"] = "ratio", "#DIV/0!"
    assert decide("--ignore", "ratio") == ["z"]


def test_true_is_one_and_false_zero(book, tmp_path):
    book.active["B2"], book.active["B3"] = True, False
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").numbers("a").tolist() == [1, 0, 3]


def test_hidden_rows_and_columns_are_named_unless_they_are_left_out(book, decide):
    book.create_sheet("empty", 0)
    book["Sheet"].row_dimensions[9].hidden = True
    assert decide() == ["z"]
    book["Sheet"].row_dimensions[4].hidden = True
    assert "hidden or filtered rows: 4 ('z')" in decide()
    assert "'z' is hidden" in decide("--transpose")
    assert decide("--ignore", "z") == ["x", "y"]
    book["Sheet"].column_dimensions["C"].hidden = True
    assert "'b' is hidden" in decide("--ignore", "z")
    assert decide("--ignore", "z,b") == ["y"]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_when_it_is_named(book, decide, state):
    lists = book.create_sheet("lists")
    lists.append(["name", "a"]), lists.append(["secret", 1])
    lists.sheet_state, lists.row_dimensions[3].hidden = state, True
    assert decide() == ["z"]
    assert decide("--sheet", "lists") == ["secret"]


def test_a_filtered_row_of_an_ods_file_is_named(tmp_path):
    def row(cells, attributes=""):
        texts = (f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>' for c in cells)
        return f"<table:table-row {attributes}>{''.join(texts)}</table:table-row>"

    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    rows = row(ROWS[0]) + row(ROWS[1], 'table:number-rows-repeated="2"') + row(ROWS[2], 'table:visibility="filter"')
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="one">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    with pytest.raises(InputError, match=r"hidden or filtered rows: 4 \('y'\)"):
        read_table(tmp_path / "book.ods").numbers("a")
