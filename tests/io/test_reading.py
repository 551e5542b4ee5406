import csv
import datetime
import io
import itertools
import zipfile
from importlib.resources import files

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import coursekit as ck

NAN = np.nan
FRENCH = "défaut;score;montant\noui;0,9;1\u00a0234,5\nnon;0,25;12\n"
CLEAN = {"défaut": ["oui", "non"], "score": [0.9, 0.25], "montant": [1234.5, 12]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.CSV"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ck.read_table(path, **options)

    return read


@pytest.fixture
def read_book(read):
    def read_book(sheets, **options):
        book, content = openpyxl.Workbook(), io.BytesIO()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(content)
        return read(content.getvalue(), **options)

    return read_book


def assert_table(frame, columns, index=None):
    assert_frame_equal(frame, pd.DataFrame(columns, index=index))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("sep", ";\t")
def test_french_spreadsheet(read, encoding, newline, sep):
    assert_table(read(FRENCH.replace("\n", newline).replace(";", sep).encode(encoding)), CLEAN)


@pytest.mark.parametrize(
    "content",
    [
        FRENCH.replace("\u00a0", "\u202f"),
        FRENCH.replace("\u00a0", " "),
        FRENCH.replace("\u00a0", "."),
        FRENCH.replace("é", "e\u0301"),
        FRENCH.replace(";", " ; "),
        FRENCH.replace("\n", ";;\n"),
        FRENCH.replace("\n", "\n\n;;\n"),
        FRENCH.rstrip(),
        "sep=;\n" + FRENCH,
        "Enquête, mars 2024\n" + FRENCH,
        "Enquête;;\nDate;2024;\n;;\n" + FRENCH,
        ";" + FRENCH.replace("\n", "\n;"),
        'défaut,score,montant\noui,"0,9","1 234,5"\nnon,"0,25",12\n',
        'défaut, score, montant\n "oui" , 0.9, "1,234.5"\nnon, .25, 12\n',
        '"défaut" "score" "montant"\n"1" "oui" 0.9 1234.5\n"2" "non" 0.25 12\n',
        '"défaut" "score" "montant"\n"1" "oui" 0,9 1234,5\n"2" "non" 0,25 12\n',
        '"";"défaut";"score";"montant"\n"1";"oui";0,9;1234,5\n"2";"non";0,25;12\n',
        "défaut  score montant\n oui   0.9  1234.5\nnon  0.25  12 \n",
        "défaut;score;montant\noui;90 %;1 234,50 €\nnon;25 %;12,00 €\n",
    ],
)
def test_dialects_give_the_same_table(read, content):
    assert_table(read(content), CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_short_files_are_decoded_right(read, encoding):
    for word, end in itertools.product(["é", "Zoé", "œ€", "ÉÀ", "µ°", "l’ÿ", "ab"], ["", "\n"]):
        assert_table(read(f"x\n{word}{end}".encode(encoding)), {"x": [word]})


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ("a;b\n1,234;x\n0,5;y\n", {}, {"a": [1.234, 0.5], "b": ["x", "y"]}),
        ("a;b\n1,234;0,5\n", {}, {"a": [1.234], "b": [0.5]}),
        ("x\n°C\n", {}, {"x": ["°C"]}),
        ("x\n−88\n", {}, {"x": [-88]}),
        ("Author: Zoé\nYear: 2024\n\nx\n0,5\n2\n", {}, {"x": [0.5, 2]}),
        (";Towns;\n;a;b\n;u;v\n;w;z\n", {}, {"a": ["u", "w"], "b": ["v", "z"]}),
        ("tel,n\n+33612345678,+1\n", {}, {"tel": ["+33612345678"], "n": [1]}),
        ("a\tb\n1,234\tx\n1,234,567\ty\n", {}, {"a": [1234.0, 1234567], "b": ["x", "y"]}),
        ("a;b\n1,234;1\n", {"decimal": ","}, {"a": [1.234], "b": [1]}),
        ("a;b\n1,234;1\n", {"decimal": "."}, {"a": [1234.0], "b": [1]}),
        ("a;b\n1.234;0,5\n", {"decimal": ","}, {"a": [1234.0], "b": [0.5]}),
        ("a;b\n1.234;0.5\n", {}, {"a": [1.234], "b": [0.5]}),
        ("a,b\n1.234,−88\n", {}, {"a": [1.234], "b": [-88]}),
        ("score\n0,9\n1,5\n", {}, {"score": [0.9, 1.5]}),
        ("prix net\n1 200\n3 400\n", {}, {"prix net": [1200, 3400]}),
        ("full name\nAda King\nAl Roy\n", {}, {"full name": ["Ada King", "Al Roy"]}),
        ("town\nAix, Sud\nPau, Sud\n", {"sep": ";"}, {"town": ["Aix, Sud", "Pau, Sud"]}),
        ("zip,n\n75001,1\n01000,2\n", {}, {"zip": ["75001", "01000"], "n": [1, 2]}),
        ("id,n\n12345678901234567,1\n,2\n", {}, {"id": ["12345678901234567", NAN], "n": [1, 2]}),
        ("a,b\nNone,None\nLow,2\nNA,-\n", {}, {"a": ["None", "Low", NAN], "b": [NAN, 2, NAN]}),
        ("a,b\nNA,1\nEU,2\n", {"text": ["a", "b"]}, {"a": ["NA", "EU"], "b": ["1", "2"]}),
        ("a,b\nx,-999\nzz,2\n", {"missing": [-999, "zz"]}, {"a": ["x", NAN], "b": [NAN, 2]}),
        ("a,b\nNA,NA\n1,2\n", {}, {"a": [NAN, 1], "b": [NAN, 2]}),
        ("a;b\nVRAI;1\nFAUX;2\n", {}, {"a": [True, False], "b": [1, 2]}),
        ('a,b\r\n"x,\r\n""y""",1\r\nz,2\r\n', {}, {"a": ['x,\n"y"', "z"], "b": [1, 2]}),
        ('a,b\n5" disk,1\n3" disk,2\n', {}, {"a": ['5" disk', '3" disk'], "b": [1, 2]}),
        ('"a" "b"\n"1" "x \\"y\\" z" 2\n', {}, {"a": ['x "y" z'], "b": [2]}),
        ("x,x,,x_2\n1,2,3,4\n", {}, {"x": [1], "x_3": [2], "column_3": [3], "x_2": [4]}),
        ("land,2019,2020\nFR,1,2\n", {}, {"land": ["FR"], "2019": [1], "2020": [2]}),
        ("850,852,fat\n1,2,3\n", {}, {"850": [1], "852": [2], "fat": [3]}),
        ("850,852\n1,2\n", {"header_line": 1}, {"850": [1], "852": [2]}),
        ("1,x\n2,y\n", {"header_line": 0}, {"column_1": [1, 2], "column_2": ["x", "y"]}),
        ("<b>x</b>,$a_b$\n=1+1,_x\n", {}, {"<b>x</b>": ["=1+1"], "$a_b$": ["_x"]}),
        ("a,b\n1,2\n3,4,5\n6\n7,8\n", {"ragged": "skip"}, {"a": [1, 7], "b": [2, 8]}),
        ("a,b\n1,2\n6\n", {"ragged": "pad"}, {"a": [1, 6], "b": [2, NAN]}),
        ("a,b,c\n1,2\n6,7\n", {"ragged": "pad"}, {"a": [1, 6], "b": [2, 7], "c": [NAN, NAN]}),
        (
            'a,b\n-$1.75,1-\n"$(1,037.25)",2\n$-,3\n',
            {},
            {"a": [-1.75, -1037.25, NAN], "b": [-1, 2, 3]},
        ),
        ("a,b\n5 kg,3A\n7.5 kg,4A\n", {}, {"a": [5, 7.5], "b": ["3A", "4A"]}),
        ("a,b\n5,1\n05,2\n12,3\n", {}, {"a": [5, 5, 12], "b": [1, 2, 3]}),
        ("t,h\n°C,cm\n1,2\n3,4\n", {}, {"t": [1, 3], "h": [2, 4]}),
        ("t,h\n-,-\n1,2\n3,4\n", {}, {"t": [1, 3], "h": [2, 4]}),
        ("id,a,b\n,2019,2019\nu,1,2\nv,3,4\n", {}, {"id": ["u", "v"], "a": [1, 3], "b": [2, 4]}),
        ("id,a,b\nu,2000,2000\nv,3,4\n", {}, {"id": ["u", "v"], "a": [2000, 3], "b": [2000, 4]}),
        ("# By: Zoé\n# In: Pau\nx\n1\n2\n", {}, {"x": [1, 2]}),
        (
            'a   b\tc\n1.5   4\t"x y"\n2.5   ?\t"z"\n',
            {},
            {"a": [1.5, 2.5], "b": [4, NAN], "c": ["x y", "z"]},
        ),
        ("n,a\n1,5\n2,6\nTotal,11\n\nSource: INSEE, 2024, p. 3\n", {}, {"n": [1, 2], "a": [5, 6]}),
        (
            "n,a\nx,5\ny,6\nTotal,11\n",
            {"footer_rows": 0},
            {"n": ["x", "y", "Total"], "a": [5, 6, 11]},
        ),
        ("n,a\nx,5\ny,6\nTotal,99\n", {"footer_rows": 1}, {"n": ["x", "y"], "a": [5, 6]}),
        ("a,b\n1.50,1\n", {"text": "a"}, {"a": pd.Categorical(["1.50"]), "b": [1]}),
        ("a,b\n1,2,\n3,4,\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ("a,b\né,2\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, {"a": ["é"], "b": [2]}),
    ],
)
def test_cells_and_layouts(read, content, options, columns):
    assert_table(read(content, **options), columns)


@pytest.mark.parametrize("content", ['"a"\n"u" 1\n"v" 2\n', ",a\nu,1\nv,2\n", "a\nu 1\nv 2\n"])
def test_row_names_become_the_index(read, content):
    assert_table(read(content), {"a": [1, 2]}, index=["u", "v"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a;b\n\nx;7\ny;1,234\n", {}, "Line 4, column 'b': '1,234' is ambiguous. Pass decimal="),
        ("a\tb\nx\t1,234\n", {}, "'1,234' is ambiguous"),
        ("a;b\n0,5;1.234\n", {}, "'1.234' is ambiguous"),
        ("a;b\n5;1.234\n", {}, "'1.234' is ambiguous"),
        ("a,b\n1,2\n3,4,5\n", {}, 'Line 3 has 3 fields where the header has 2.*ragged="skip"'),
        ("a,b\n1,5,2\n2,5,3\n", {}, "Line 2 has 3 fields"),
        ("a\tb\n1,234\t0.5\n", {}, "'1,234' is ambiguous"),
        ('"1" 1.5 1\n"2" 2.5 20\n"3" 3.5 300\n', {}, "Line 1 looks like data"),
        (",a,b\nu,abs,x\nv,1,y\nw,2,z\n", {}, "Lines 1 and 2 both look like column names"),
        ("My towns\n\ntown\nAix\nPau\n", {}, "Lines 1 and 3 both look like column names"),
        ("\ufeff", {}, "empty"),
        ('a,b\n"x\ny",2\n3\n', {}, 'Line 4 has 1 field .*ragged="pad"'),
        ('a,b\nw,0\n"x,1\n"y,2\n', {}, "Line 3 has a quotation mark"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", {}, "Line 1 looks like data.*header_line=0"),
        ("a;b\n1;2\n3\n4\n5\n6\n", {}, "Line 3 has 1 field"),
        ("town\nAix, Sud\nPau, Sud\n", {}, "the only column. Pass sep="),
        ("n,a\nx,5\ny,6\nTotal,99\n", {}, "Line 4 is labelled 'Total'.*footer_rows=1"),
        ("By Zoé,in May\nsize,colour\n" + "S,red\nL,blue\n" * 10, {}, "Lines 1 and 2 both"),
        ("S,red\nL,blue\n" * 10, {}, "Line 1 looks like data"),
        ("<html><table>", {}, "HTML"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", {}, "ARFF file is sparse"),
        ("", {}, "empty"),
        ("\n;;\n", {}, "empty"),
        ("a,b\n", {}, "no rows below"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "neither a workbook nor text"),
        (b"PK\x03\x04 cut off", {}, "not a readable workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), {}, "not a readable workbook"),
        (FRENCH, {"encoding": "ascii"}, "pass its encoding"),
        (FRENCH, {"encoding": "french"}, "Unknown encoding"),
        (FRENCH, {"sheet": 0}, "no sheets"),
        (FRENCH, {"text": "scor"}, "Did you mean 'score'"),
        (FRENCH, {"sep": "tab"}, "Unknown sep"),
        (FRENCH, {"decimal": ";"}, "Unknown decimal"),
        (FRENCH, {"header_line": 9}, "no row starts"),
    ],
)
def test_ambiguous_or_broken_files(read, content, options, message):
    with pytest.raises(ck.InputError, match=message):
        read(content, **options)


def test_stray_word_among_numbers_warns(read):
    with pytest.warns(UserWarning, match=r"Line 5, column 'b': 'abs'.*missing=\['abs'\]"):
        assert list(read("a,b\nx,1\nx,2\nx,3\nx,abs\n")["b"]) == ["1", "2", "3", "abs"]
    with pytest.warns(UserWarning, match="Line 10, column 'a': 'x' is not a number"):
        read("a,b\n" + "1,2\n" * 8 + "x,2\n")


@pytest.mark.parametrize("name", ["la_ozone", "meat_nir", "bank_deposit"])
def test_a_clean_file_is_read_as_by_pandas(name):
    path = files("coursekit.data") / f"{name}.csv"
    assert_frame_equal(ck.read_table(path), pd.read_csv(path), check_exact=True)


def test_invalid_path_or_oversized_file_raises(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(251 * 10**6)
    for path, message in [
        (tmp_path / "big.csv", "limit is 250 MB"),
        (tmp_path, "is a directory"),
        (tmp_path / "absent.csv", "no such file"),
        (pd.DataFrame(), "must be a file name"),
    ]:
        with pytest.raises(ck.InputError, match=message):
            ck.read_table(path)


def test_size_limit_applies_to_uncompressed_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr("coursekit.io.header.MAX_MEGABYTES", 1)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2 * 10**6))
    with pytest.raises(ck.InputError, match="holds 2 MB"):
        ck.read_table(tmp_path / "big.xlsx")


LONG = "n;x;word\n" + "12;0.5;oui\n" * 30_000


@pytest.mark.parametrize(
    ("last", "first_row", "last_row"),
    [
        ("07;0.5;non", ["12", 0.5, "oui"], ["07", 0.5, "non"]),
        ("1 200;2,5; été ", [12, 0.5, "oui"], [1200, 2.5, "été"]),
        ("12345678901234567;1;3", ["12", 0.5, "oui"], ["12345678901234567", 1, "3"]),
    ],
)
def test_unusual_cell_below_the_sample(read, last, first_row, last_row):
    frame = read((LONG + last).encode("cp1252"))
    assert [list(frame.iloc[0]), list(frame.iloc[-1])] == [first_row, last_row]


@pytest.mark.parametrize("last", ["1;2", "1;2;x;y", '1;2;"x', "1;2\n1;2;x;y", "1;2;x" + ";y" * 256])
def test_malformed_row_below_the_sample(read, last):
    with pytest.raises(ck.InputError, match="Line 30002 has"):
        read(LONG + last)


def test_a_wide_table_of_converted_columns(read):
    names = [f"x{index}" for index in range(150)]
    content = ";".join(names) + "\n" + ";".join(["1 000,5"] * 150)
    assert_table(read(content), {name: [1000.5] for name in names})


def test_workbook(read_book):
    day = datetime.datetime(2024, 3, 1)
    rows = [
        ["Enquête"],
        [],
        [None, "code", "x", "as text", 2024, "day", "ok"],
        [None, "007", 1.234, "1 234,5", 1, day, True],
        [],
        [None, 12, "n/a", 2, 2, day, False],
    ]
    columns = {"code": ["007", "12"], "x": [1.234, NAN], "as text": [1234.5, 2], "2024": [1, 2]}
    assert_table(
        read_book({"data": rows}), {**columns, "day": ["2024-03-01"] * 2, "ok": [True, False]}
    )


def test_second_header_row_of_years_is_merged(read_book):
    rows = [["Town", "Births", None, "Deaths", None], [None, 2019, 2020, 2019, 2020]]
    frame = read_book({"data": [*rows, ["Aix", 1, 2, 3, 4], ["Pau", 5, 6, 7, 9]]})
    assert list(frame) == ["Town", "Births 2019", "Births 2020", "Deaths 2019", "Deaths 2020"]
    assert frame.to_numpy().tolist() == [["Aix", 1, 2, 3, 4], ["Pau", 5, 6, 7, 9]]


def test_sparse_xlsx_exceeds_cell_limit(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["CQ1048576"] = "a", " "
    book.save(content)
    with pytest.raises(ck.InputError, match="1,048,576 rows and 95 columns"):
        read(content.getvalue())


def make_ods(repeat_count):
    cell = '<table:table-cell office:value-type="float" office:value="7"/>'
    blank = f'<table:table-cell table:number-columns-repeated="{repeat_count}"/>'
    rows = f'<table:table-row table:number-rows-repeated="{repeat_count}">{blank}{cell}'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="s">{rows}</table:table-row></table:table>'
        archive.writestr("content.xml", table)
    return content.getvalue()


def test_ods_and_its_cell_limit(read):
    assert_table(read(make_ods(2), header_line=0), {"column_3": [7, 7]})
    with pytest.raises(ck.InputError, match="9,000 rows and 9,001 columns"):
        read(make_ods(9000))


def test_damaged_workbook_raises_input_error(read):
    content = io.BytesIO()
    pd.DataFrame({"a": [1]}).to_excel(content)
    for damaged in [content.getvalue()[:2000], content.getvalue().replace(b"PK\x01\x02", b"XXXX")]:
        with pytest.raises(ck.InputError, match="not a readable workbook"):
            read(damaged)


def test_arff(read):
    content = """% A comment, with a comma
@RELATION parts
@attribute 'net width' real
@attribute kind {écrou,'a, b'}
@attribute note string
@data
1.234, écrou, 'it\\'s 5%'
% Another comment
?,'a, b',?
"""
    expected = {"net width": [1.234, NAN], "kind": ["écrou", "a, b"], "note": ["it's 5%", NAN]}
    assert_table(read(content), expected)


def test_line_longer_than_the_csv_field_limit(read):
    names = [f"{'g' * 500}{index}" for index in range(300)]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 300)), columns=names)
    assert_frame_equal(read(frame.to_csv(index=False)), frame)


def test_choice_of_sheet(read_book):
    sheets = {"one": [["a"], [1]], "two": [["b"], [2]], "three": [["c"], [0.5], ["1,234"]]}
    assert_table(read_book(sheets, sheet="two"), {"b": [2]})
    assert_table(read_book(sheets, sheet=1), {"a": [1]})
    for sheet, message in [
        (None, "several sheets: 'one', 'two', 'three'"),
        ("tow", "Did you mean 'two'"),
        ("three", "Line 3, column 'c': '1,234' is ambiguous"),
        ("Sheet", "empty"),
    ]:
        with pytest.raises(ck.InputError, match=message):
            read_book(sheets, sheet=sheet)


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_round_trip(read, seed):
    rng = np.random.default_rng(seed)
    words = ["été", "a;b", "c, d", 'say "x"', "two\n\nlines", "None", "tab\tbed"]
    frame = pd.DataFrame(
        {
            "word": rng.choice(words, 30),
            "x": np.where(rng.random(30) < 0.2, NAN, rng.normal(0, 100, 30).round(4)),
            "n": rng.integers(-5, 5000, 30),
            "code": [f"{code:03}" for code in rng.permutation(30) * 5],
        }
    ).sample(frac=1, axis=1, random_state=seed)
    content = frame.to_csv(
        index=False,
        sep=str(rng.choice([",", ";", "\t"])),
        decimal=str(rng.choice([".", ","])),
        lineterminator=str(rng.choice(["\n", "\r\n", "\n\n"])),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    assert_frame_equal(read(content.encode(rng.choice(["utf-8", "utf-16", "cp1252"]))), frame)
