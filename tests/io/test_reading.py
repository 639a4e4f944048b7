import csv
import gzip
import io
import random

import numpy as np
import openpyxl
import pytest

from townhall.errors import InputError
from townhall.io.tables.columns import AmbiguousNumber
from townhall.io.tables.reading import read_table

CLEAN = "option,price,Zoë\nCafé Müller,1250.5,4\nRoma,-980.25,3\n"
GERMAN = "option;price;Zoë\nCafé Müller;1.250,50 €;4\nRoma;-980,25 €;3\n"


@pytest.fixture
def read(tmp_path):
    def saved(content, **options):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "table", **options)

    return saved


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-8 that also fits Windows-1252": "My title\n\n" + GERMAN,
    "UTF-8 that names another encoding": "coding: cp1252\n\n" + CLEAN,
    "byte-order mark against a named encoding": ("charset=windows-1252\n\n" + CLEAN).encode("utf-8-sig"),
    "gzip": gzip.compress(GERMAN.encode("cp1252")),
    "title with commas": "Lunch, for two, in May\n" + GERMAN,
    "title as wide as the table": "Lunch, for two, in May\n\n" + CLEAN,
    "gap under the header": CLEAN.replace("\n", "\n\n", 1),
    "padded title": "Lunch,,\n,,\n" + CLEAN + ",,\n\n",
    "delimiter hint": "sep=;\n" + GERMAN,
    "old line ends": CLEAN.replace("\n", "\r"),
    "spaces and empty rows": CLEAN.replace(",", " , ").replace("\n", " \n\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "other case and accents": CLEAN.replace("price", "PRICE").replace("ë", "e\u0308").replace("é", "e\u0301"),
    "accounting": 'option,price,Zoë\nCafé Müller,"$1,250.50",4\nRoma,($980.25),3\n',
    "workbook": workbook(
        a=[["Lunch"], [], ["option", "price", "Zoë"], ["Café Müller", 1250.5, 4], ["Roma", "-980,25", 3]]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    table = read(FORMS[form])
    assert table.texts("Option") == ["Café Müller", "Roma"]
    assert table.matrix(["price", "zoë"]).tolist() == [[1250.5, 4], [-980.25, 3]]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12,5 %", 0.125),
        ("−3", -3),
        ("+.5", 0.5),
        ("1,5E-3", 0.0015),
        ("0,125", 0.125),
        ("1234,567", 1234.567),
        ("1.234.567", 1234567),
        ("1\u202f234,5\xa0€", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("₹1,23,456", 123456),
        ("-$5", -5),
        ("$-5", -5),
        ("$ (5.50)", -5.5),
        ("12 EUR", 12),
        ("True", 1),
        ("FALSE", 0),
        ("WAHR", 1),
        ("onwaar", 0),
    ],
)
def test_spellings_of_numbers(read, cell, value):
    assert read(f"name;x\na;{cell}\n").numbers("x").tolist() == [value]


@pytest.mark.parametrize(
    "cell", ["n/a", "NaN", "inf", "-", ".", "1-2", "1 2", "1_0", "01.02.2024", "--1", "(1", "5 kg", "1e999"]
)
def test_other_cells_are_refused_with_their_place(read, cell):
    with pytest.raises(InputError, match=r"row 5, column 2 \('x'\): '.*' is (not a number|too large)"):
        read(f"Title\nname;x\n\na;1\nb;{cell}\n").numbers("x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,x,y\na,,1\nb,1,1\n", r"row 2, column 2 \('x'\): the cell is empty"),
        ("n,x,y\na,1,1\nb,1\n", r"row 3, column 3 \('y'\): the cell is empty"),
        ("n,x,y\na,1,1\n,1,1\n", r"row 3, column 1 \('n'\): the cell is empty"),
        ("n,x,y\na,1,1\n a ,2,2\n", r"row 3, column 1 \('n'\): 'a' repeats row 2"),
        ("n,x,X\na,1,1\n", "row 1, column 3: 'X' repeats column 2"),
        ("n,,y\na,1,1\n", "row 1, column 2: the column has no name"),
        ("n,x\na,1,1\nb,2,2\n", "row 2, column 3: '1' has no column name"),
        ("a,1,2\nb,3,4\n", "row 1 holds numbers"),
        ('n,x,y\na,1,1\nb,2,"2\nc,3,3\n', "row 3.*quotation mark"),
        ("n;x;y\na;1,5;1\nb;2.5;1\n", "row 3, column 2.*another decimal mark"),
        ("n,x,y\na,$1,1\nb,€2,1\n", "row 3, column 2.*is in €"),
        ("n,x,y\na,10%,1\nb,20,1\n", "row 3, column 2.*no % sign"),
        ("n,x,z\na,1,1\n", "Unknown column.*'y'"),
        ("\n \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "neither a workbook nor text"),
        (b"\xef\xbb\xbf" + CLEAN.encode("cp1252"), "utf_8, which its byte-order mark promises"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be decompressed"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
    ],
)
def test_faults_name_their_place(read, text, message):
    with pytest.raises(InputError, match=message):
        table = read(text)
        table.texts(0, unique=True), table.matrix(["x", "y"])


def test_a_mark_that_could_go_either_way_needs_evidence(read):
    for text in ("n;x\na;1.234\nb;950\n", 'n,x\na,"1,234"\nb,950\n'):
        with pytest.raises(AmbiguousNumber, match=r"row 2, column 2.*--decimal"):
            read(text).numbers("x")
    assert read("n;x\na;1.234\n", decimal=",").numbers("x")[0] == 1234
    assert read("n;x\na;1.234\nb;0.125\n").numbers("x")[0] == 1.234
    assert read("n;x;y\na;1.234;2,5\n").matrix([1, 2])[0, 0] == 1234
    assert read("n,x\na,1.234\n").numbers("x")[0] == 1.234


def test_several_sheets_need_a_choice(read):
    book = workbook(May=[["n", "x"], [7, 1]], June=[["n", "x"], [8, 2]])
    with pytest.raises(InputError, match="several sheets: May, June"):
        read(book)
    assert read(book, sheet="June").texts("n") == ["8"]


def test_a_transposed_table_keeps_units_and_places(read):
    table = read("goal,a,b\nprice,$5,$6\nshare,10%,20%\nsize,1,big\n").transposed()
    assert table.matrix(["price", "share"]).tolist() == [[5, 0.1], [6, 0.2]]
    with pytest.raises(InputError, match=r"row 4 \('size'\), column 3: 'big'"):
        table.numbers("size")


def test_a_long_table_is_read_whole(read):
    values = np.random.default_rng(0).normal(size=60_000)
    table = read("n,x\n" + "".join(f"o{row},{value}\n" for row, value in enumerate(values)))
    np.testing.assert_allclose(table.numbers("x"), values, rtol=3e-16)
    assert table.place(59_999, "x").endswith("row 60001, column 2 ('x')")


def test_random_tables_come_back_as_saved(read):
    draw = random.Random(0)
    words = ["Smith, J.", "a;b", "Zoë", "O'Neil", '15" screen', "x|y", "=1+1", "A/B", "€uro", "plain", "two words"]
    for _ in range(400):
        delimiter, mark = draw.choice([",.", ";,", ";.", "\t.", "\t,", ",,"])
        header, names = ["name", *draw.sample(words, draw.randint(1, 4))], draw.sample(words, draw.randint(1, 6))
        values = [[draw.randint(-9999, 9999) / 100 for _ in header[1:]] for _ in names]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerows([*draw.choice([[], [["Scores"]], [["Scores"], []]]), header])
        writer.writerows(
            [name, *(str(v).replace(".", mark) for v in row)] for name, row in zip(names, values, strict=True)
        )
        table = read(text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
        assert (table.header, table.texts(0), table.matrix(header[1:]).tolist()) == (header, names, values)


def test_short_numbers_are_read_exactly(read):
    draw = random.Random(1)
    cells = [f"{draw.uniform(-1, 1) * 10 ** draw.randint(0, 6):.{draw.randint(0, 7)}f}" for _ in range(3000)]
    cells += ["5.", ".5", "-.5", "+007", "999999999999999"]
    assert read("n,x\n" + "".join(f"a,{cell}\n" for cell in cells)).numbers("x").tolist() == list(map(float, cells))


def test_a_long_sheet_may_mix_stored_numbers_and_text(read):
    table = read(workbook(a=[["n", "x"], *([row, row if row < 300 else str(row)] for row in range(900))]))
    assert table.numbers("x").tolist() == list(range(900))
    assert table.without_rows([0]).texts("n")[:2] == ["1", "2"]
