import pytest
from msgspec.structs import replace

from gsc_cvx.files.prepare.recheck import read_training
from gsc_cvx.files.readers.table import Reading

ROWS = ["A,30,5,0", "B,20,9,1", "C,45,2,0", "D,25,8,1", "E,50,9,0"]
X = [[30, 5], [20, 9], [45, 2], [25, 8], [50, 9]]
TOTAL = "Total,170,33,2"


@pytest.fixture
def prepared(read):
    def prepared(rows):
        content = "\n".join(["branch,income,debt,label", *rows])
        return read(content, positive="0", drop=["branch"])

    return prepared


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, TOTAL],
        [TOTAL, *ROWS],
        [*ROWS, "", ",170,33,2"],
        [*ROWS, "Grand total,170,,"],
        [*ROWS, TOTAL, "Average,34,6.6,0.4"],
        [*ROWS[:2], "North Total,50,14,1", *ROWS[2:], "South Total,120,19,1", TOTAL],
    ],
    ids=["last", "first", "no word", "one sum", "an average", "subtotals"],
)
def test_totals_are_nobody(prepared, rows):
    _, data, table = prepared(rows)
    assert data.X.tolist() == X
    assert "holds totals of other rows" in table.notes[0]


@pytest.mark.parametrize("word", ["Total", "Average", "All"])
def test_a_word_alone_is_a_category(prepared, word):
    assert len(prepared([*ROWS, f"{word},31,4,1"])[1].y) == 6


def test_the_training_file_of_an_earlier_result_keeps_its_totals(prepared, tmp_path):
    preparation = replace(prepared([*ROWS, TOTAL])[0], revision=0)
    assert read_training(tmp_path / "data.csv", preparation, Reading())[1].tolist() == [
        *X,
        [170, 33],
    ]
