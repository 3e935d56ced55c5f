"""Units, codes and missing cells."""

import pytest

from gsc_cvx import InvalidInput
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.table import Reading


def column(cells):
    return "x,label\n" + "".join(f'"{cell}",{i % 2}\n' for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "unit", "values"),
    [
        (["25.54%", "7 %", "0"], "%", [25.54, 7, 0]),
        (["$1,200", "$900"], "$", [1200, 900]),
        (["-$7.50", "$-1", "($2.25)"], "$", [-7.5, -1, -2.25]),
        (["1.200,5\u00a0€", "3 €"], "€", [1200.5, 3]),
        (["$(685)", "$685-", "$1"], "$", [-685, -685, 1]),
        (["USD 5", "USD 6"], "USD", [5, 6]),
        (["36 months", "60 months", "1 Month"], "months", [36, 60, 1]),
        (["80m²", "95 m²"], "m²", [80, 95]),
    ],
)
def test_one_unit_throughout(read, cells, unit, values):
    _, data, table = read(column(cells))
    assert data.X.ravel().tolist() == values
    assert table.notes == [f"Column 'x' was read as numbers, in {unit!r}."]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5 kg", "6 kg", "7 lb"], "'7 lb' is not in 'kg'"),
        (["$5", "$6", "€7"], r"'€7' is not in '\$'"),
        (["5 ms", "6 ms", "7 m"], "'7 m' is not in 'ms'"),
        (["5%", "6%", "0.07"], "'0.07' is not in '%'"),
        (["$5", "$6", "ask"], "'ask' is not a number.*--missing 'ask'"),
        (["5 kg", "6 kg", "1,200 kg"], "it is not clear which number '1,200 kg' is"),
    ],
)
def test_mixed_units_name_the_cell(read, cells, message):
    with pytest.raises(InvalidInput, match=f"row 4, column 'x': {message}"):
        read(column(cells))


@pytest.mark.parametrize(
    "codes",
    [
        [f"c{i}" for i in range(30)],
        ["9th", "10th"],
        ["1a", "2b"],
        ["Ely", "Hull", "1978", "4Bath"],
        ["Ely", "1978", "4Bath"],
        ["1978", "4Bath"],
        ["1978", "4Bath", "12", "7Oaks"],
        ["1 Low", "2 High"],
        ["< 1 year", "2 years", "3 years", "4 years", "10+ years"],
    ],
)
def test_codes_and_ranges_are_categories(read, codes):
    assert sorted(read(column(codes * 3))[0].columns()[0].categories) == sorted(codes)


@pytest.mark.parametrize("slip", ["6kg", "6 Years", "ask"])
def test_one_number_and_one_slip_are_no_categories(read, slip):
    with pytest.raises(InvalidInput, match="--categorical"):
        read(column(["5", slip] * 3))


def test_codes_that_are_one_number_stay_apart(read):
    cells = ["01", "1", "1E2", "100", "1.1", "1.10", "100.0"]
    preparation, _, table = read(column(cells), categorical=["x"])
    assert sorted(preparation.columns()[0].categories) == sorted(cells[:-1])
    assert "In column 'x', '100', '100.0' count as one value." in table.notes


@pytest.mark.parametrize(("fitted", "later"), [(["1", "2"], "02"), (["01", "02"], "2.0")])
def test_a_code_is_found_by_its_number_with_a_note(read, tmp_path, fitted, later):
    preparation = read(column(fitted), categorical=["x"])[0]
    (tmp_path / "later").write_text(column([later]))
    table = preparation.read(tmp_path / "later", Reading())
    assert preparation.features.matrix(table).tolist() == [[0, 1]]
    assert table.notes == [f"In column 'x', {later!r} was taken for {fitted[1]!r}."]


GAPS = "debt,job,age,label\n1,a,20,1\n,b,30,0\n3,,-9,1\n10,?,50,0\nNA,a,-9.0,1\n"


def test_filling(read):
    preparation, data, _ = read(GAPS, fill_missing=True, reading=Reading(missing=["age=-9", "?"]))
    names = ["debt", "debt was missing", "job=a", "job=b", "job=(missing)", "age"]
    assert preparation.features.names() == [*names, "age was missing"]
    assert data.X.tolist() == [
        [1, 0, 1, 0, 0, 20, 0],
        [3, 1, 0, 1, 0, 30, 0],
        [3, 0, 0, 0, 1, 30, 1],
        [10, 0, 0, 0, 1, 50, 0],
        [3, 1, 1, 0, 0, 30, 1],
    ]


def test_medians_and_scales_come_from_the_training_rows(read):
    choices = {"features": ["debt"], "fill_missing": True, "standardize": True}
    preparation, _, _ = read(GAPS, training=lambda y: y > 0, **choices)
    assert preparation.columns()[0].median == 2
    assert preparation.standardisation.centre == pytest.approx([2, 1 / 3])


def test_a_label_is_never_filled_in(read):
    content = GAPS + "4,a,40,\n"
    with pytest.raises(InvalidInput, match=r"row 7, column 'label'.*--drop-incomplete"):
        read(content, fill_missing=True)
    assert len(read(content, fill_missing=True, drop_incomplete=True)[1].y) == 5


def test_no_advice_to_lose_half_the_rows_or_to_encode_numbers(read):
    with pytest.raises(InvalidInput, match=r"'debt' \(2\), 'job' \(1\).*--fill-missing") as error:
        read(GAPS)
    assert "--drop-incomplete" not in str(error.value)
    for cells in ([*range(30), "x"], [f"{i} {'kg' if i else 'lb'}" for i in range(30)]):
        with pytest.raises(InvalidInput) as error:
            read(column(cells))
        assert "--categorical" not in str(error.value)


def test_one_run_names_every_column_at_fault(read):
    rows = [[f"id{i}", i, f"{i} kg", i % 7, "a", "", "ab"[i % 2], 1] for i in range(30)]
    rows[1][1], rows[2][2], rows[3][3], rows[4][4], rows[5][7] = "x", "2 lb", "", "#REF!", -1
    names = ["id", "word", "unit", "gap", "error", "empty", "label", "w"]
    content = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    with pytest.raises(InvalidInput) as error:
        read(content, roles=Roles("label", users="gaming", weight="w"))
    lines = str(error.value).splitlines()
    assert sorted(line.split("column '")[1].split("'")[0] for line in lines) == sorted(names)
    with pytest.raises(InvalidInput, match=r"(?s)no column 'lable'.*no column 'idd'"):
        read(content, "lable", drop=["idd"])


@pytest.mark.parametrize(
    ("roles", "choices", "words"),
    [
        (Roles("label", users="gaming"), {}, "everyone wants label = 1"),
        (Roles("label", users="gaming"), {"threshold": 0.5}, "everyone wants label >= 0.5"),
        (Roles("label", users="aligned"), {}, "everyone wants their true label"),
    ],
)
def test_wishes_in_the_files_own_words(read, roles, choices, words):
    assert read(column([1, 2]), roles=roles, **choices)[0].describe_wishes() == words
