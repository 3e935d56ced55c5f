import numpy as np
import pytest

from gsc_cvx import InvalidInput, catalogue
from gsc_cvx.files import limits
from gsc_cvx.files.readers import delimited
from gsc_cvx.files.readers.table import Reading

CLEAN = "age,income,label\n30,1200.5,1\n41,-7.25,0\n52,2.125,1\n"
X, Y = [[30, 1200.5], [41, -7.25], [52, 2.125]], [1, -1, 1]
SEMICOLONS = CLEAN.replace(",", ";")

SAVED_FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and tabs": CLEAN.replace(",", " ").replace("30 ", "30\t\t"),
    "spaces under a title": "Loans, by label\n" + CLEAN.replace(",", " "),
    "quoted after spaces": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n "')[:-2],
    "a row of dashes": CLEAN.replace("label\n", "label\n-,-,\n"),
    "a row of units": CLEAN.replace("label\n", "label\n(years),(EUR),flag\n"),
    "quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "title": "Loans, 2024\n\n" + CLEAN,
    "details": "Exported,today\nTarget,label\n\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "two header rows": "person,money,outcome\n" + CLEAN,
    "capitals": CLEAN.upper(),
    "spare separator": CLEAN.replace("\n", ",\n"),
    "spare separator in data": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "spare separator in header": CLEAN.replace("label", "label,"),
    "row names": ",age,income,label\n0,30,1200.5,1\n1,41,-7.25,0\n2,52,2.125,1\n",
    "row names from R": '"age" "income" "label"\n"a" 30 1200.5 1\n"b" 41 -7.25 0\n"c" 52 2.125 1\n',
    "row numbers from R": "age,income,label\n1,30,1200.5,1\n2,41,-7.25,0\n3,52,2.125,1\n",
    "equal twins": "age,income,age,label\n30,1200.5,30,1\n41,-7.25,41,0\n52,2.125,52,1\n",
    "negative in brackets": CLEAN.replace("-7.25", "(7.25)"),
    "minus behind": SEMICOLONS.replace("-7.25", "7.25-").replace(".", ","),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands point": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands space": SEMICOLONS.replace(".", ",").replace("1200", "1\u00a0200"),
    "thousands comma": CLEAN.replace("1200.5", '"1,200.5"'),
    "typographic": CLEAN.replace("-", "−").replace("30", "３０"),
    "other notation": CLEAN.replace("30", "+3E1")
    .replace(",0\n", ",0.0\n")
    .replace("5,1", "5,1.0", 1),
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_saved_forms_read_like_the_clean_file(read, content):
    preparation, data, _ = read(content)
    assert [name.lower() for name in preparation.features.names()] == ["age", "income"]
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_the_publishers_semicolon_file_has_the_same_numbers(read):
    path = catalogue.data_path("wine_red")
    expected = np.loadtxt(path, delimiter=",", skiprows=1)
    _, data, _ = read(path.with_name("winequality-red.original.csv"), "quality", threshold=6)
    np.testing.assert_allclose(data.X, expected[:, :-1], rtol=1e-9)
    np.testing.assert_array_equal(data.y > 0, expected[:, -1] >= 6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("age,label\n", "no rows of data"),
        ("1,2\n3,4\n", "seems to have no header"),
        (CLEAN.replace("41", "forty"), "row 3, column 'age': 'forty' is not a number"),
        (CLEAN.replace("41", "inf"), "row 3, column 'age': 'inf' is too large"),
        (CLEAN.replace("41", "NaN"), "row 3, column 'age': the value is missing"),
        (CLEAN.replace("41", ""), "row 3, column 'age': the cell is empty.*--drop-incomplete"),
        ("Title\n\n" + CLEAN.replace("\n52", "\n\n \n\nx"), "row 9, column 'age': 'x'"),
        (CLEAN.replace("label\n", "label\n\n\n").replace("52", "x"), "row 6, column 'age'"),
        (CLEAN.replace("-7.25", "-7,25"), "row 3: .* has 4 cells, but the table has 3"),
        (CLEAN + CLEAN, "^[^\n]*row 5 has words in all the columns of numbers[^\n]*$"),
        (CLEAN + "```\n", "row 5: '```' has 1 cell,"),
        ("age,label\na,30,1\nb,41,0\n", "row 2: .* has 3 cells, but the table has 2"),
        ('age,label,town\n30,1,a\n41,0,"b\n52,1,c\n', "row 3, column 3: a quote opens here"),
        ("age,age,label\n1,2,1\n3,4,0\n", "2 columns named 'age'.*--names"),
        ("age;label\n1.200;1\n900;0\n", "row 2, column 'age': it is not clear.*--decimal"),
        ('age,label\n"1,200",1\n900,0\n', "row 2, column 'age': it is not clear.*--decimal"),
        ("age;label\n1,5;1\n2,5;0\n3.5;0\n", "row 4, column 'age': it is not clear"),
        ("<!DOCTYPE html>\n<html><title>label, x</title>\n", "is a web page"),
        ("@RELATION r\n@attribute label real\n@data\n1\n", "--format arff"),
        (CLEAN.replace("label", "lable"), "no column 'label'; did you mean 'lable'"),
        (CLEAN.replace("age", "âge").encode("cp1252"), "--encoding cp1252"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


@pytest.mark.parametrize(("mark", "value"), [(".", 1.2), (",", 1200)])
def test_the_user_settles_an_ambiguous_number(read, mark, value):
    _, data, _ = read("age;label\n1.200;1\n900;0\n", reading=Reading(decimal=mark))
    assert data.X.tolist() == [[value], [900]]


def test_a_named_encoding(read):
    content = CLEAN.replace("age", "âge").encode("utf-16")
    preparation, data, _ = read(content, reading=Reading(encoding="utf-16"))
    assert (preparation.features.names(), data.X.tolist()) == (["âge", "income"], X)


def test_a_cell_may_hold_a_line_break(read):
    preparation, _, table = read('label,town\n1,"Upper\nTown"\n0,b\n')
    assert preparation.features.names() == ["town=b", "town=Upper\nTown"]
    assert table.rows.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("limit", "things"),
    [("ROWS", "3 rows"), ("COLUMNS", "3 columns"), ("CELLS", "cells"), ("DATA_BYTES", "bytes")],
)
def test_limits(read, monkeypatch, limit, things):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InvalidInput, match=f"{things}; the limit is 2"):
        read(CLEAN)


@pytest.mark.parametrize("separator", ",; ")
def test_quotes_after_a_space_hold_in_header_and_body_alike(read, separator):
    content = 'x| "a| b"| label\n1| "a| ""b"" "| "yes"\n2|\t"c"| "no"\n'.replace("|", separator)
    preparation, data, _ = read(content)
    name = f"a{separator} b".replace("  ", " ")
    assert preparation.features.names() == ["x", f'{name}={name[:-1]}"b"', f"{name}=c"]
    assert (preparation.classes.positive, data.y.tolist()) == ("yes", [1, -1])


@pytest.mark.parametrize("separator", [None, "tab"])
@pytest.mark.parametrize("first", ["2024-01-01 09:31", "5\t10:31"])
def test_times_do_not_make_a_table_libsvm(read, separator, first):
    names = ["n", "time"][-len(first.split("\t")) :]
    content = "\t".join([*names, "x", "label"]) + f"\n{first}\t7\t1\n{first}\t8\t0\n"
    _, data, _ = read(content, drop=names, reading=Reading(separator=separator))
    assert data.X.tolist() == [[7], [8]]


def test_another_encoding_is_not_advised_twice(read):
    with pytest.raises(InvalidInput, match="an encoding other than cp1252") as error:
        read(b"a,label\n\x81,1\n", reading=Reading(encoding="cp1252"))
    assert "--encoding" not in str(error.value)


@pytest.fixture
def small_blocks(monkeypatch):
    for name in ("_BLOCK_CHARACTERS", "_BLOCK_CHARACTERS_PER_COLUMN", "SAMPLE_CELLS"):
        monkeypatch.setattr(delimited, name, 1)


@pytest.mark.usefixtures("small_blocks")
def test_blocks_end_between_rows_and_a_late_word_keeps_the_earlier_spellings(read):
    content = 'size,code,x,label\n5" disk,1.10,1,0\n\n "a""\n\nb",u,NA,1\nc,v,,0\nc,w,4,1\n'
    preparation, data, table = read(content, fill_missing=True)
    size, code, _ = preparation.columns()
    assert (size.categories, code.categories) == (['5" disk', 'a"\n\nb', "c"], ["1.10", *"uvw"])
    assert (data.X[:, -2].tolist(), table.rows.tolist()) == ([1, 2.5, 2.5, 4], [2, 4, 5, 6])
    with pytest.raises(InvalidInput, match="row 7: 'd,e' has 2 cells"):
        read(content + "d,e\n")


def test_numbers_are_held_as_doubles_unless_their_spelling_is_asked_for(read, tmp_path):
    preparation, _, table = read(
        "x,label\n1.50,1\n-9,0\n2,0\n", drop_incomplete=True, reading=Reading(missing=["-9"])
    )
    assert table.cells("x").to_pylist() == [1.5, 2]
    table = preparation.read(tmp_path / "data.csv", Reading(), verbatim=["X,label"])
    assert table.written("x").to_pylist() == ["1.50", "-9", "2"]
