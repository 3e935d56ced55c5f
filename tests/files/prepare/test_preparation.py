import numpy as np
import pytest

from gsc_cvx import Budgets, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.preparation import Roles

LOANS = """\
age,home town,debt,label,wish,w
20,Ely,1,grant,deny,1
30,ely ,2,deny,GRANT,2
40,Bath,3,Grant,grant,3
50,Ely.,4,deny,deny,1
"""
ROLES = Roles("label", side="wish", weight="w")


def test_roles_and_encoding(read):
    preparation, data, table = read(LOANS, roles=ROLES, positive="grant")
    assert preparation.features.names() == ["age", "home town=Bath", "home town=Ely", "debt"]
    assert data.X.tolist() == [[20, 0, 1, 1], [30, 0, 1, 2], [40, 1, 0, 3], [50, 0, 1, 4]]
    assert (data.y.tolist(), data.z.tolist()) == ([1, -1, 1, -1], [-1, 1, 1, -1])
    assert data.sample_weight.tolist() == [1, 2, 3, 1]
    assert any("'Ely', 'ely', 'Ely.' count as one value" in note for note in table.notes)


def test_invisible_differences_make_no_category(read):
    content = "x,label\ncafé,1\ncafe\u0301,0\ncafé\0,1\n\u200bcafé,0\n"
    assert read(content)[0].features.names() == ["x=café"]


@pytest.mark.parametrize(
    ("choices", "names"),
    [
        ({"features": ["DEBT,age"]}, ["debt", "age"]),
        ({"drop": ["home_town", "age"]}, ["debt"]),
        ({"features": ["w"], "categorical": ["w"]}, ["w=1", "w=2", "w=3"]),
    ],
)
def test_choosing_columns(read, choices, names):
    assert read(LOANS, roles=ROLES, positive="grant", **choices)[0].features.names() == names


@pytest.mark.parametrize(
    ("users", "z"), [("gaming", [1, 1]), ("aligned", [1, -1]), ("adversarial", [-1, 1])]
)
def test_kinds_of_users(read, users, z):
    assert read("x,label\n1,1\n2,0\n", roles=Roles("label", users=users))[1].z.tolist() == z


@pytest.mark.parametrize(
    ("labels", "choices", "y"),
    [
        ("2 10 2", {}, [-1, 1, -1]),
        ("Yes no NO", {}, [1, -1, -1]),
        ("FALSE TRUE TRUE", {}, [-1, 1, 1]),
        ("1 1.0 -1", {}, [1, 1, -1]),
        ("1 0 0", {"positive": "0.0"}, [-1, 1, 1]),
        ("+ - -", {"positive": "+"}, [1, -1, -1]),
        ("a b c", {"positive": "B"}, [-1, 1, -1]),
        ("5 6 7", {"threshold": 6}, [-1, 1, 1]),
    ],
)
def test_classes(read, labels, choices, y):
    content = "x,label\n" + "".join(f"1,{label}\n" for label in labels.split())
    assert read(content, **choices)[1].y.tolist() == y


@pytest.mark.parametrize(
    ("labels", "choices", "message"),
    [
        ("1 1", {}, "one class"),
        ("1 2 3", {}, "3 different numbers.*--threshold"),
        ("1 0 O", {}, "row 4, column 'label': 'O' is not a number"),
        ("good bad", {}, "'bad', 'good'; say which is \\+1 with --positive"),
        ("good bad", {"positive": "god"}, "did you mean 'good'"),
        ("good bad NA", {"positive": "good"}, "row 4, column 'label': 'NA' is a missing value"),
        ("1 2", {"threshold": 5}, "runs from 1 to 2, so --threshold 5 leaves one class"),
    ],
)
def test_unclear_classes(read, labels, choices, message):
    with pytest.raises(InvalidInput, match=message):
        read("x,label\n" + "".join(f"1,{label}\n" for label in labels.split()), **choices)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("GRANT", "maybe", "row 3, column 'wish': 'maybe' is not a value of the label"),
        ("grant,3", "grant,-1", "row 4, column 'w': -1 must not be negative"),
        ("debt", "home town=Ely", "two features named 'home town=Ely'"),
    ],
)
def test_faults_in_roles(read, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(LOANS.replace(old, new), roles=ROLES, positive="grant")


def test_incomplete_rows_are_dropped_and_counted(read):
    content = "x,town,unused,label\n1,a,,1\n,b,,0\n3,,,1\nNA,a,,1\n5,c,,0\n"
    preparation, data, table = read(content, drop=["unused"], drop_incomplete=True)
    assert preparation.features.names() == ["x", "town=a", "town=c"]
    assert data.X.tolist() == [[1, 1, 0], [5, 0, 1]]
    assert table.notes[0] == (
        "Dropped 3 of 5 rows for an empty cell; the first is row 3. "
        "Column 'x' lacks 2 of its values. --fill-missing would keep such rows."
    )


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "row 2, column 'notes'.*Most of 'notes' is empty.*--drop 'notes'"),
        ({"drop_incomplete": True}, "one class, '1', in the 2 rows used"),
    ],
)
def test_a_column_of_occasional_notes_is_found_out(read, choices, message):
    with pytest.raises(InvalidInput, match=message):
        read("x,notes,label\n1,,0\n2,,0\n3,,1\n4,call,1\n5,call,1\n", **choices)


def test_identifiers_are_not_categories_unless_the_user_says_so(read, monkeypatch):
    content = "id,label\n" + "".join(f"{'x' * (i + 1)},{i % 2}\n" for i in range(30))
    with pytest.raises(InvalidInput, match=r"like an identifier\. Pass --drop 'id'"):
        read(content)
    assert read(content, categorical=["id"])[1].X.shape == (30, 30)
    monkeypatch.setattr(limits, "CATEGORIES", 29)
    with pytest.raises(InvalidInput, match="the limit for categories is 29"):
        read(content, categorical=["id"])


@pytest.mark.parametrize("values", [("18-25", "26-40"), ("A11", "A12"), ("1st", "2nd")])
def test_codes_with_digits_are_categories(read, values):
    assert read("x,label\n{},1\n{},0\n".format(*values))[1].X.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("fit_intercept", "x"), [(True, [-1, 1]), (False, [1, 3])])
def test_standardisation(read, fit_intercept, x):
    content = "x,constant,label\n2,0.1,1\n6,0.1,0\n"
    preparation, data, _ = read(content, standardize=True, fit_intercept=fit_intercept)
    assert data.X[:, 0].tolist() == x
    coef, intercept = preparation.standardisation.from_own_units(np.array([3.0, 5.0]), 0.5)
    np.testing.assert_allclose(data.X @ coef + intercept, [7, 19])


@pytest.mark.parametrize("multiples", [Budgets([0, 0.5], [1, 3]), Budgets.worst_of([0, 0.5])])
def test_a_column_of_budgets_is_multiplied_by_each_of_several(read, multiples):
    roles = Roles("label", users="gaming", budget="b")
    preparation, data, _ = read("x,b,label\n1,2,0\n2,4,1\n", roles=roles)
    budget = preparation.problem("soft_margin", data, budget=multiples).budget
    assert (budget.values.tolist(), budget.is_worst) == ([[0, 0], [1, 2]], multiples.is_worst)
    assert budget.shares.tolist() == multiples.shares.tolist()
    assert preparation.problem("soft_margin", data, budget=9).budget.tolist() == [2, 4]
