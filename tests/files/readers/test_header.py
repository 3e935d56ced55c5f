import pytest

from gsc_cvx import InvalidInput
from gsc_cvx.files.readers.table import Reading

PEOPLE = """\
39, Private, 13, 40, 0
50, State, 9, 13, 1
38, Private, 9, 45, 0
53, State, 7, 50, 1
28, Private, 5, 35, 0
37, State, 14, 60, 1
49, Private, 6, 16, 0
52, State, 10, 45, 1
31, Private, 12, 50, 1
42, State, 11, 38, 0
"""
FIRST_ROW = [39, 1, 0, 13, 40]
NAMES = ["age", "work", "school", "hours", "rich"]
HEADER = ",".join(NAMES) + "\n"
NO_HEADER = Reading(header=False)


@pytest.mark.parametrize("above", ["", "| a comment\n", "Census, 1994\n\n"])
@pytest.mark.parametrize("label", ["0", "1", "5", "State", "rich", ""])
def test_a_row_of_data_is_never_the_header(read, above, label):
    with pytest.raises(InvalidInput, match=r"seems to have no header\. Pass --no-header"):
        read(above + PEOPLE, label)


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ("p,x,s\ne,x,y\ne,b,s\np,b,y\n", "p"),
        ("ann,a@b,Ely,5,0\nbob,c@d,Bath,6,1\ncy,e@f,Hull,7,0\n", "0"),
        ("3,1,0\n0,1,2\n4,0,1\n", "2"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n7,3.2,other\n", "other"),
    ],
    ids=["only text", "identifiers", "0, 1, 2 lower down", "a rare value"],
)
def test_nor_in_other_kinds_of_table(read, content, label):
    with pytest.raises(InvalidInput, match="seems to have no header"):
        read(content, label)


@pytest.mark.parametrize(
    ("header", "label", "stated"),
    [
        ("0,1,2,3,4", "4", None),
        ("400,410,420,430,rich", "rich", None),
        ("age,work,school,hours,2024", "2024", None),
        ("2020,2021,2022,2023,2024", "2024", True),
    ],
)
def test_numbers_can_be_names(read, header, label, stated):
    _, data, _ = read(f"{header}\n{PEOPLE}", label, reading=Reading(header=stated))
    assert (len(data.y), data.X[0].tolist()) == (10, FIRST_ROW)


def test_a_wrong_number_does_not_move_pandas_header(read):
    with pytest.raises(InvalidInput, match="has no column '5'"):
        read("0,1,2,3,4\n" + PEOPLE, "5")


@pytest.mark.parametrize("above", ["", "|1x3 Cross validator\n", "# 1994 census of 10\n"])
@pytest.mark.parametrize("separator", [", ", ";", "\t", "  "])
@pytest.mark.parametrize("end", ["", "spare"])
def test_without_a_header(read, above, separator, end):
    content = PEOPLE.replace("\n", ", \n" if end else "\n").replace(", ", separator)
    preparation, data, _ = read(above + content, "5", reading=NO_HEADER)
    assert preparation.features.names() == ["1", "2=Private", "2=State", "3", "4"]
    assert (len(data.y), data.X[0].tolist()) == (10, FIRST_ROW)


@pytest.mark.parametrize("separator", [";", " "])
def test_decimal_commas_are_not_taken_for_the_separator(read, separator):
    _, data, _ = read("1,5|2,5|1\n3,5|4,5|0\n".replace("|", separator), "3", reading=NO_HEADER)
    assert data.X.tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_a_stated_separator(read):
    reading = Reading(header=False, separator=",")
    assert read("1,a;2;3\n0,b;4;5\n", "1", reading=reading)[1].X.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("first", ["forty, State, 9, 13, 1\n", "40, State, 9, 13\n"])
def test_a_faulty_first_row_is_not_skipped(read, first):
    with pytest.raises(InvalidInput, match="row 1"):
        read(first + PEOPLE, "5", reading=NO_HEADER)


@pytest.mark.parametrize(
    ("above", "header"), [("", None), (HEADER, None), ("a,b,c,d,e\n", None), ("1,2,3,4,5\n", True)]
)
def test_given_names(read, above, header):
    preparation, data, _ = read(above + PEOPLE, "rich", reading=Reading(names=NAMES, header=header))
    assert (preparation.features.names()[0], len(data.y)) == ("age", 10)


@pytest.mark.parametrize("names", [NAMES[1:], [*NAMES, "more"]])
def test_there_must_be_a_name_for_each_column(read, names):
    with pytest.raises(InvalidInput, match=f"has 5 columns, and there are {len(names)} names"):
        read(PEOPLE, "rich", reading=Reading(names=names))


@pytest.mark.parametrize("label", ["Y", "rich"])
@pytest.mark.parametrize("drop", ["X2", "school"])
def test_either_of_two_header_rows_names_a_column(read, label, drop):
    preparation, data, _ = read(",X1,X2,X3,Y\n" + HEADER + PEOPLE, label, drop=[drop])
    assert preparation.features.names() == ["age", "work=Private", "work=State", "hours"]
    assert (preparation.roles.label, len(data.y)) == ("rich", 10)


def test_names_tell_twins_apart_in_later_files_too(read, tmp_path):
    content, names = "age,priors,priors,y\n20,1,2,0\n30,0,3,1\n", ["age", "priors", "later", "y"]
    preparation, data, _ = read(content, "y", drop=["later"], reading=Reading(names=names))
    again = preparation.matrix(preparation.read(tmp_path / "data.csv", Reading()))
    assert data.X.tolist() == again.tolist() == [[20, 1], [30, 0]]


def test_names_rename_a_header_but_move_no_name_to_other_data(read):
    names = ["years", *NAMES[1:]]
    assert (
        read(HEADER + PEOPLE, "rich", reading=Reading(names=names))[0].columns()[0].name == "years"
    )
    with pytest.raises(InvalidInput, match=r"'age' as column 1, but --names gives .* column 2"):
        read(HEADER + PEOPLE, "rich", reading=Reading(names=["a", "age", *NAMES[2:]]))
