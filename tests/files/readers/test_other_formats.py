import datetime
import decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from gsc_cvx import InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading

ROWS = [["age", "town", "label"], [30, "b", True], [4.125, "a", False], [52, "b", True]]
X, Y = [[30, 0, 1], [4.125, 1, 0], [52, 0, 1]], [1, -1, 1]
LIBSVM = "# a comment\n+1 1:0.5 3:2\n\n-1 2:-1 # another\n"


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"notes": [["label"], ["is true for repaid loans"]], "empty": [], "data": ROWS},
        {
            "data": [
                ["Loans"],
                [],
                *([None, *row] for row in ROWS[:2]),
                [],
                *([None, *row] for row in ROWS[2:]),
            ]
        },
        {"data": [[f" {cell} " for cell in row] for row in ROWS]},
    ],
    ids=["clean", "other sheets", "title and margins", "numbers as text"],
)
def test_workbooks(read, workbook, sheets):
    _, data, _ = read(workbook(**sheets))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("texts", "decimal"), [(["1,5", "2,5"], None), (["1.5", "2.5"], None), (["1,5", "2,50"], ",")]
)
def test_a_true_number_among_texts_stays_itself(read, workbook, texts, decimal):
    rows = [["age", "label"], [texts[0], 1], [texts[1], 0], [4.125, 1]]
    _, data, _ = read(workbook(data=rows), reading=Reading(decimal=decimal))
    assert data.X.ravel().tolist() == [1.5, 2.5, 4.125]


def test_a_sheet_without_a_header(read, workbook):
    path = workbook(notes=[["About this"]], data=[["Loans"], *ROWS[1:]])
    with pytest.raises(InvalidInput, match="seems to have no header"):
        read(path, "30")
    _, data, table = read(path, "3", reading=Reading(header=False))
    assert (data.X.tolist(), data.y.tolist(), table.rows.tolist()) == (X, Y, [2, 3, 4])


def test_a_date_is_one_category_with_or_without_its_midnight(read, workbook):
    days = [datetime.datetime(2020, 1, 2), datetime.datetime(2020, 1, 2, 3, 4)]
    path = workbook(data=[["d", "label"], [days[0], 1], [days[1], 0]])
    assert read(path)[0].features.names() == ["d=2020-01-02", "d=2020-01-02 03:04:00"]
    fitted = read("d,label\n{},1\n{},0\n".format(*days))[0]
    assert fitted.matrix(fitted.read(path, Reading())).tolist() == [[1, 0], [0, 1]]


def test_sheets_that_both_fit_need_a_choice(read, workbook):
    path = workbook(train=ROWS, test=ROWS[:3])
    with pytest.raises(InvalidInput, match="'train', 'test'; choose one with --sheet"):
        read(path)
    assert len(read(path, reading=Reading(sheet="Test"))[1].y) == 2
    with pytest.raises(InvalidInput, match="did you mean 'train'"):
        read(path, reading=Reading(sheet="trian"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["#DIV/0!", "a", True], "'age': '#DIV/0!' is a spreadsheet's error"),
        ([1, "#REF!", True], "'town': '#REF!' is a spreadsheet's error"),
        ([1, "#N/A", True], "'town': '#N/A' is a spreadsheet's error"),
        (["=1+1", "a", True], "'age': the formula has no saved value"),
        (["=1+1", "=B3", "=C3"], "'town': the formula has no saved value"),
    ],
)
def test_errors_and_unsaved_formulas_are_not_filled_in(read, workbook, row, message):
    rows = [[None, *cells] for cells in ([], *ROWS, row)]
    with pytest.raises(InvalidInput, match=f"row 6, column {message}"):
        read(workbook(notes=[["=1"]], data=rows), fill_missing=True)


def test_a_stray_cell_in_the_far_corner_is_refused_without_filling_the_sheet(read, workbook):
    book = openpyxl.load_workbook(path := workbook(data=ROWS))
    book.active["XFD1048576"].number_format = "0"  # a format alone does no harm
    book.save(path)
    assert read(path)[1].X.tolist() == X
    book.active["CA1000000"] = 1
    book.save(path)
    with pytest.raises(
        InvalidInput, match="13 cells, but they reach to row 1,000,000 and column 79"
    ):
        read(path)


def test_a_workbook_is_measured_before_it_is_unpacked(read, workbook, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 10_000)
    with pytest.raises(InvalidInput, match="bytes when unpacked; the limit is 10,000"):
        read(workbook(data=ROWS))


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"])
def test_broken_binary_files(read, start):
    with pytest.raises(InvalidInput, match="cannot be read as"):
        read(start + bytes(100))


def test_parquet_from_a_data_frame(read, tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[7, 3, 4])
    frame.astype({"town": "category", "age": "float32"}).to_parquet(tmp_path / "data.parquet")
    _, data, _ = read(tmp_path / "data.parquet")
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_parquet_decimals_nulls_and_lists(read, tmp_path):
    amounts = [decimal.Decimal("1.125"), None, decimal.Decimal("0.1")]
    columns = {"amount": amounts, "tags": [[1], [], [2]], "label": [1, 1, 0]}
    pq.write_table(pa.table(columns), path := tmp_path / "data.parquet")
    with pytest.raises(InvalidInput, match="row 2, column 'amount': the cell is empty"):
        read(path)
    _, data, table = read(path, drop_incomplete=True)
    assert data.X.tolist() == [[1.125], [0.1]]
    assert "'tags' holds list" in table.notes[0]


@pytest.mark.parametrize("index", ["id", "__null_dask_index__"])
def test_a_parquet_index_is_a_feature_only_on_request(read, tmp_path, index):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0], index=pd.Index([7, 3, 4], name=index))
    frame.to_parquet(path := tmp_path / "data.parquet")
    assert read(path)[1].X.tolist() == X
    assert read(path, features=[index])[1].X.tolist() == [[7], [3], [4]]


@pytest.mark.parametrize("mark", [None, ","])
def test_parquet_types_are_kept(read, tmp_path, mark):
    columns = {
        "typed": pa.array([decimal.Decimal("1.250")] * 2, pa.decimal128(9, 3)),
        "text": ["1,5", "2,5"],
        "code": pa.array(["7", "8"]).dictionary_encode(),
        "long": [2**60, 2**60 + 1],
        "image": [b"\xff\xfe", b"\x00"],
        "bytes": [b"a", b"b"],
        "label": [1, 0],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "data.parquet")
    _, data, table = read(path, categorical=["long"], reading=Reading(decimal=mark))
    assert data.X.tolist() == [[1.25, 1.5, 1, 0, 1, 0], [1.25, 2.5, 0, 1, 0, 1]]
    for name in ("image", "bytes"):
        assert f"Column {name!r} holds binary and is not used." in table.notes


ARFF = """\
% a comment, with commas
@RELATION 'two words'
@ATTRIBUTE\t'net pay'\tINTEGER % by mistake
@attribute 'grade' { '1', 2 }
@attribute town string
@attribute day date "yyyy-MM-dd"
@attribute label {no,yes}
@data
2.5, 2, 'São Paulo, SP', 2020-01-01, yes
% sparse rows leave out zeros and first values
{2 b, 3 2020-01-01}
"""


def test_arff(read):
    preparation, data, table = read(ARFF, name="data.ARFF", drop=["day"])
    names = ["net pay", "grade=1", "grade=2", "town=b", "town=São Paulo, SP"]
    assert (preparation.features.names(), table.rows.tolist()) == (names, [9, 11])
    assert (data.X.tolist(), data.y.tolist()) == ([[2.5, 0, 1, 0, 1], [0, 1, 0, 1, 0]], [1, -1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5, 2,", "2.5, '3%',", "row 9: .* its @attribute does not list"),
        ("2.5, 2,", "2.5,", "row 9: .* one value for each"),
        ("2.5", "x", "row 9, column 'net pay': .* is numeric"),
        ("2.5", "?", "row 9, column 'net pay': the cell is empty"),
        ("{no,yes}", "{" + "a," * 60 + "b c}", "row 7: .* cannot be read as ARFF"),
    ],
)
def test_arff_faults(read, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(ARFF.replace(old, new), reading=Reading(format="arff"))


def test_libsvm_stays_sparse(read):
    preparation, data, table = read(LIBSVM, label="")
    assert sp.issparse(data.X)
    assert data.X.toarray().tolist() == [[0.5, 0, 2], [0, -1, 0]]
    assert (preparation.features.names(), table.rows.tolist()) == (["1", "2", "3"], [2, 4])


def test_libsvm_columns_can_have_roles(read):
    roles = Roles("", users="gaming", budget="3")
    preparation, data, _ = read(LIBSVM, roles=roles, drop=["1"])
    assert (preparation.features.names(), data.budget.tolist()) == (["2"], [2, 0])


def test_standardised_libsvm_is_scaled_but_not_shifted(read):
    _, data, _ = read(LIBSVM, standardize=True, n_features=4)
    np.testing.assert_allclose(data.X.toarray(), [[2, 0, 2, 0], [0, -2, 0, 0]])


@pytest.mark.parametrize(
    ("training", "test", "expected"),
    [
        (LIBSVM, "1 1:7\n", [7, 0, 0]),
        ("1 0:1\n-1 2:1\n", "1 1:7\n", [0, 7, 0]),
        (LIBSVM, "1 2:1\n1 5:7\n", "row 2, column '5'.*--n-features 5"),
        (LIBSVM, "1 0:7\n", "start at 1"),
    ],
    ids=["narrower", "base 0", "wider", "other base"],
)
def test_a_libsvm_test_file_takes_the_training_files_layout(
    read, tmp_path, training, test, expected
):
    features = read(training)[0].features
    (tmp_path / "test").write_text(test)
    table = read_table(tmp_path / "test", Reading(), [])
    if isinstance(expected, str):
        with pytest.raises(InvalidInput, match=expected):
            features.matrix(table)
    else:
        assert features.matrix(table).toarray().tolist() == [expected]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:nan", "row 5, column '2': nan is not a finite number"),
        ("1 2:inf", "row 5, column '2': inf is not a finite number"),
        ("nan 2:1", "row 5, column 'label'"),
        ("1 2:x", "row 5: '1 2:x' is not a label followed by"),
        ("1 3:1 2:1", "row 5: .* in rising order"),
        ("1 2000000000:1", "features; the limit is 5,000,000"),
        ("1 99999999999999999999:1", "row 5"),
    ],
)
def test_libsvm_faults(read, line, message):
    with pytest.raises(InvalidInput, match=message):
        read(f"{LIBSVM}{line}\n1 1:1\n")


def test_declared_categories_stay_apart(read, tmp_path):
    arff = "@relation r\n@attribute g {Aa,AA,B}\n@attribute label {0,1}\n@data\nAa,0\nAA,1\nB,0\n"
    frame = pd.DataFrame({"g": pd.Categorical(["Aa", "AA", "B"]), "label": [0, 1, 0]})
    frame.to_parquet(tmp_path / "data.parquet")
    frame.to_stata(tmp_path / "data.dta", write_index=False)
    frame.to_csv(tmp_path / "later.csv", index=False)
    for content in (arff, tmp_path / "data.parquet", tmp_path / "data.dta"):
        preparation, data, _ = read(content, name="data.arff")
        assert preparation.features.names() == ["g=AA", "g=Aa", "g=B"]
        later = preparation.matrix(preparation.read(tmp_path / "later.csv", Reading()))
        assert data.X.tolist() == later.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_a_parquet_categorical_of_numbers(read, tmp_path):
    frame = pd.DataFrame({"g": pd.Categorical([10, 20, 30]), "label": [0, 1, 0]})
    frame.to_parquet(path := tmp_path / "data.parquet")
    assert read(path)[0].features.names() == ["g=10", "g=20", "g=30"]


@pytest.mark.parametrize("kind", ["decimal32", "decimal64", "decimal256", "float16", "int8"])
def test_every_parquet_number_takes_a_missing_code(read, tmp_path, kind):
    if not hasattr(pa, kind) or (kind == "decimal32" and not hasattr(pa, "decimal64")):
        pytest.skip("this version of Arrow lacks the type")
    if kind.startswith("decimal"):
        x = pa.array(map(decimal.Decimal, (1, -9, 2)), getattr(pa, kind)(5, 2))
    else:
        x = pa.array(np.array([1, -9, 2], kind))
    pq.write_table(pa.table({"x": x, "label": [0, 1, 1]}), path := tmp_path / "data.parquet")
    _, data, _ = read(path, drop_incomplete=True, reading=Reading(missing=["-9"]))
    assert data.X.tolist() == [[1], [2]]


@pytest.mark.parametrize("form", ["csv", "parquet", "arff", "libsvm"])
def test_whole_numbers_that_doubles_cannot_tell_apart(read, tmp_path, form):
    def content(step):
        x = [2**60 + 1, 2**60 + 1 + step]
        pq.write_table(pa.table({"x": x, "label": [0, 1]}), tmp_path / "data.parquet")
        rows = "{},0\n{},1\n".format(*x)
        return {
            "csv": "x,label\n" + rows,
            "parquet": tmp_path / "data.parquet",
            "arff": "@relation r\n@attribute x numeric\n@attribute label {0,1}\n@data\n" + rows,
            "libsvm": "0 1:{}\n1 1:{}\n".format(*x),
        }[form]

    with pytest.raises(InvalidInput, match=r"1152921504606846977'? has too many digits"):
        read(content(40), name=f"data.{form}")
    if form != "libsvm":
        assert read(content(2**40), name=f"data.{form}")[1].X[1, 0] == 2**60 + 2**40


@pytest.mark.parametrize("encoding", [None, "DELTA_BYTE_ARRAY"])
def test_a_text_that_parquet_stores_once_counts_for_each_row(read, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(limits, "DATA_BYTES", 10**6)
    table = pa.table({"text": ["x" * 1000] * 1001, "label": [0, 1] * 500 + [0]})
    how = {"use_dictionary": False, "column_encoding": {"text": encoding}} if encoding else {}
    pq.write_table(table, path := tmp_path / "data.parquet", **how)
    with pytest.raises(InvalidInput, match="when unpacked; the limit is 1,000,000"):
        read(path)


def test_nor_does_sparse_arff_or_stata_hide_one(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 10**5)
    head = f"@relation r\n@attribute t {{{'x' * 1000}}}\n@attribute label real\n@data\n"
    frame = pd.DataFrame({"t": ["x" * 1000] * 101, "label": 1})
    frame.to_stata(tmp_path / "data.dta", version=118, convert_strl=["t"])
    for content in (head + "{1 1}\n" * 101, tmp_path / "data.dta"):
        with pytest.raises(InvalidInput, match="when unpacked; the limit is 100,000"):
            read(content, name="data.arff")


@pytest.mark.parametrize("version", [114, 118])
def test_stata(read, tmp_path, version):
    frame = pd.DataFrame([*ROWS[1:], [None, "a", True]], columns=ROWS[0])
    frame.to_stata(path := tmp_path / "data", write_index=False, version=version)
    _, data, _ = read(path, drop_incomplete=True)
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    with pytest.raises(InvalidInput, match="cannot be read as a Stata file"):
        read(path.read_bytes()[:200])


def test_sas(read):
    path = Path(__file__).parents[1] / "fixtures" / "people.sas7bdat.gz"  # written by ReadStat
    _, data, _ = read(path, drop_incomplete=True)
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert read(path, fill_missing=True)[0].columns()[1].categories == ["a", "b", "é"]


@pytest.mark.parametrize(("name", "advice"), [("d.rda", "write.csv"), ("d.sav", "an SPSS file")])
def test_a_format_that_is_not_read_is_named(read, name, advice):
    with pytest.raises(InvalidInput, match=advice):
        read(b"\x1f\x8b\x08", name=name)
