"""What is learnt from a training file, how weights count in it, and how it is learnt again."""

import numpy as np
import pytest
import scipy.sparse as sp
from msgspec.structs import replace

import gsc_cvx as gsc
from gsc_cvx import InvalidInput
from gsc_cvx.data.ranges import column_range
from gsc_cvx.files import data as data_module
from gsc_cvx.files import read_data
from gsc_cvx.files.prepare import weighted
from gsc_cvx.files.prepare.features import Standardisation
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.prepare.recheck import differences, read_training
from gsc_cvx.files.readers.table import Reading

WEIGHTED = Roles("label", users="gaming", weight="w")
FULLY = {"fill_missing": True, "standardize": True}


def table_of(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names.split(), *rows])


@pytest.mark.parametrize(
    ("content", "weight"),
    [
        ("x,w,y/1,1,0/2,1,0/3,1,1/4,1,0/5,1,1/6,1,1/9999,0,1", "w"),
        (
            "x,fee,y/1,0.3,0/2,0.30000000000000004,1/3,0.3,0/4,0.3,1/5,0.30000000000000004,1/0,0.3,0",
            None,
        ),
    ],
    ids=["a row of weight 0", "a constant with rounding errors"],
)
def test_what_does_not_count_leaves_the_optimum_alone(tmp_path, content, weight):
    (tmp_path / "data").write_text(content.replace("/", "\n"))
    data = read_data(tmp_path / "data", "y", weight=weight, standardize=True)
    problem = gsc.SoftMarginProblem(
        data.X, data.y, 1, budget=0, loss="logistic", sample_weight=data.sample_weight
    )
    assert gsc.solve(problem).objective == pytest.approx(0.447207, abs=1e-6)


def test_a_weight_is_a_number_of_copies(read):
    rows = [[1, "a", 7, 0, 3], ["", "b", 7, 1, 2], [4, "", 7, 0, 1], [9, "b", 7, 1, 2]]
    nobody = [[500, "new", "", 1, 0], [600, "a", 8, 0, 0]]
    copies = [row[:-1] for row in rows for _ in range(row[-1])]
    ours, data, _ = read(table_of("x town c label w", rows + nobody), roles=WEIGHTED, **FULLY)
    theirs, copied, _ = read(table_of("x town c label", copies), **FULLY)
    assert ours.features == theirs.features
    assert ours.columns()[0].median == 2.5
    np.testing.assert_allclose(np.repeat(data.X[:4], [3, 2, 1, 2], axis=0), copied.X, atol=1e-12)
    np.testing.assert_allclose(copied.X[:, :-1].std(axis=0), 1)


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_weighted_statistics_against_numpy(container, monkeypatch):
    monkeypatch.setattr(weighted, "_BLOCK_ENTRIES", 20)
    rng = np.random.default_rng(0)
    X, counts = rng.integers(0, 3, (40, 5)) * rng.normal(size=(40, 5)), rng.integers(0, 4, 40)
    copies = np.repeat(X, counts, axis=0)
    found = weighted.mean_and_deviation(container(X), counts * 0.1)
    np.testing.assert_allclose(found, [copies.mean(axis=0), copies.std(axis=0)])
    ends = column_range(container(X), counts)
    np.testing.assert_array_equal(ends, [copies.min(axis=0), copies.max(axis=0)])
    assert [weighted.median(x, counts * 0.1) for x in X.T] == np.median(copies, axis=0).tolist()


def test_many_categories_give_a_sparse_matrix_with_the_same_scores(read, tmp_path, monkeypatch):
    rows = [[i % 7 if i else "", f"t{i % 250:03}", i % 2] for i in range(750)]
    preparation, data, _ = read(table_of("x town label", rows), keep_rare=True, **FULLY)
    own = np.column_stack([[r[0] if i else 3 for i, r in enumerate(rows)], np.arange(750) == 0])
    own = np.column_stack([own, np.tile(np.eye(250), (3, 1))])
    assert data.X.nnz == 3 * 750
    np.testing.assert_allclose(data.X.toarray()[:, :2].mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(data.X.toarray().std(axis=0), 1)
    coef = np.random.default_rng(0).normal(size=252)
    scaled, intercept = preparation.standardisation.from_own_units(coef, 0.0)
    np.testing.assert_allclose(data.X @ scaled + intercept, own @ coef)
    for cells in (0, 10**6):
        monkeypatch.setattr(data_module, "_DENSE_CELLS", cells)
        frame = read_data(tmp_path / "data.csv", "label", fill_missing=True, keep_rare=True).X
        assert hasattr(frame, "sparse") == (cells == 0)
        np.testing.assert_array_equal(frame.to_numpy(), own)


@pytest.mark.parametrize(
    ("name", "order"),
    [("number", np.sort), ("number", lambda ids: ids), ("customer_id", lambda ids: ids * 10**6)],
    ids=["in order", "no ties", "by name"],
)
def test_whole_numbers_that_name_rows_are_no_feature(read, name, order):
    ids = order(1000 + np.random.default_rng(0).permutation(1500)[:500])
    content = table_of(f"{name} label", [[value, i % 2] for i, value in enumerate(ids)])
    with pytest.raises(InvalidInput, match=f"like an identifier. Pass --drop '{name}'.*--features"):
        read(content)
    assert read(content, features=[name])[1].X.ravel().tolist() == ids.tolist()


def test_codes_are_not_taken_for_amounts(read):
    content = "zip,label\n10001,0\n02134,1\n"
    with pytest.raises(InvalidInput, match="start with 0, as codes do"):
        read(content)
    assert read(content, categorical=["zip"])[0].columns()[0].categories == ["02134", "10001"]
    assert read(content, features=["zip"])[1].X.tolist() == [[10001], [2134]]


def test_amounts_without_a_tie_are_a_feature(read):
    incomes = np.random.default_rng(0).choice(10**6, 500, replace=False)
    assert len(read(table_of("paid label", [[v, v % 2] for v in incomes]))[1].y) == 500


def test_groups_are_no_features_and_unused_columns_are_recorded(read):
    content = "id,x,sex,race,label\n7,1,f,01,0\n8,2,m,1,1\n"
    preparation, _, table = read(content, groups=["SEX", "race"], drop=["id"])
    assert preparation.features.names() == ["x"]
    assert (preparation.groups, preparation.unused) == (("sex", "race"), ("id",))
    assert table.cells("race").to_pylist() == ["01", "1"]
    preparation = read(content, groups=["sex"], features=["sex"])[0]
    assert preparation.features.names() == ["sex=f", "sex=m"]
    assert preparation.unused == ("id", "x", "race")


GAPS = "debt,job,label,w\n1,a,1,5\n,b,0,1\n3,a,1,1\n10,b,0,1\n20,a,0,1\n"


def learnt_again(preparation, path, training=slice(None)):
    table, X = read_training(path, preparation, Reading())
    return differences(preparation, table, X, training, fit_intercept=True)


@pytest.mark.parametrize(
    ("position", "edit", "phrase"),
    [
        (0, {"median": 1e9}, "the median of 'debt'"),
        (0, {"marks_missing": False}, "whether 'debt' has missing cells"),
        (1, {"categories": ["a", "b", "c"]}, "the categories of 'job'"),
    ],
)
def test_an_edited_column_is_found_out(read, tmp_path, position, edit, phrase):
    preparation = read(GAPS, roles=WEIGHTED, fill_missing=True)[0]
    assert learnt_again(preparation, tmp_path / "data.csv") == []
    columns = preparation.columns()
    columns[position] = replace(columns[position], **edit)
    assert learnt_again(preparation, tmp_path / "data.csv") == [phrase]


def test_scales_are_learnt_again_from_the_same_rows_and_by_the_same_rules(read, tmp_path):
    path, mask = tmp_path / "data.csv", np.array([1, 1, 1, 1, 0], bool)
    choices = {"roles": WEIGHTED, "features": ["job"], "standardize": True}
    preparation = read(GAPS, training=lambda y: mask, **choices)[0]
    wrong = ["the means and standard deviations"]
    assert preparation.standardisation.centre == pytest.approx([0.75, 0.25])
    assert (learnt_again(preparation, path, mask), learnt_again(preparation, path)) == ([], wrong)
    unweighted = replace(preparation, standardisation=Standardisation([0.5, 0.5], [0.5, 0.5]))
    assert learnt_again(unweighted, path, mask) == wrong
    assert learnt_again(replace(unweighted, revision=0), path, mask) == []


def test_a_raw_table_keeps_its_gaps_and_codes_and_takes_new_categories(tmp_path):
    path = tmp_path / "data"
    path.write_text("pay,town,w,bad\n$10,Ely,1,1\n,ely,2,0\n$-999,,1,0\nNA,Bath,1,1\n")
    data = read_data(path, "bad", raw=True, weight="w", users="gaming")
    np.testing.assert_array_equal(data.X["pay"], [10, np.nan, -999, np.nan])
    assert data.X["town"].astype(object).fillna("").tolist() == ["Ely", "Ely", "", "Bath"]
    assert (data.y.tolist(), data.sample_weight.tolist()) == ([1, -1, -1, 1], [1, 2, 1, 1])
    assert learnt_again(data._preparation, path) == []
    path.write_text("TOWN,pay\nELY,\nHull,\n")
    later = read_data(path, like=data).X
    assert (later["town"].tolist(), later["pay"].isna().all()) == (["Ely", "Hull"], True)
    with pytest.raises(InvalidInput, match="standardize does not apply"):
        read_data(path, "pay", raw=True, standardize=True)
