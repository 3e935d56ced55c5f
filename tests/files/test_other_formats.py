import decimal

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


def test_a_true_number_among_decimal_commas_is_not_taken_for_thousands(read, workbook):
    rows = [["age", "label"], ["1,5", 1], ["2,5", 0], [4.125, 1]]
    with pytest.raises(InvalidInput, match="row 4, column 'age': it is not clear"):
        read(workbook(data=rows))


def test_sheets_that_both_fit_need_a_choice(read, workbook):
    path = workbook(train=ROWS, test=ROWS[:3])
    with pytest.raises(InvalidInput, match="'train', 'test'; choose one with --sheet"):
        read(path)
    assert len(read(path, reading=Reading(sheet="Test"))[1].y) == 2
    with pytest.raises(InvalidInput, match="did you mean 'train'"):
        read(path, reading=Reading(sheet="trian"))


def test_a_spreadsheet_error_is_named_by_its_row(read, workbook):
    with pytest.raises(InvalidInput, match="row 6, column 'age': '#DIV/0!' is not a number"):
        read(workbook(data=[[], *ROWS, ["#DIV/0!", "a", True]]))


def test_a_workbook_is_measured_before_it_is_unpacked(read, workbook, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    with pytest.raises(InvalidInput, match="bytes when unpacked; the limit is 100"):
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
