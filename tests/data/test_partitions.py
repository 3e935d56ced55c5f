"""Rows that belong together stay together, under any Dask graph."""

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from tests.data.graphs import GRAPHS

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(240, 3)), columns=list("abe")).assign(k=range(240))
TABLE = TABLE.assign(k=TABLE.k % 30, y=TABLE.a - TABLE.b + 0.3 * TABLE.e)
LOOKUP = pd.DataFrame({"k": range(30), "c": RANDOM.normal(size=30)})
WHOLE = TABLE.merge(LOOKUP, on="k")


def lazy(graph):
    return GRAPHS[graph](dd.from_pandas(TABLE, 4), dd.from_pandas(LOOKUP, 3))


def problem_of(rows):
    z, weights = rows.y.clip(lower=0), rows.e**2
    return gsc.StackelbergProblem(rows[list("abc")], rows.y, z, sample_weight=weights)


def assert_matches_pandas(problem):
    expected = gsc.solve(problem_of(WHOLE))
    result = gsc.solve(problem)
    assert result.status == "optimal"
    assert result.coef == pytest.approx(expected.coef)
    assert problem.objective(expected) == pytest.approx(expected.objective)  # a second pass


@pytest.mark.parametrize(
    ("graph", "method"), [*((graph, "disk") for graph in GRAPHS), ("merge", "tasks")]
)
def test_columns_of_one_frame_stay_together(graph, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_matches_pandas(problem_of(lazy(graph)))


def test_they_do_on_a_cluster_too():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=2, dashboard_address=None):
        assert_matches_pandas(problem_of(rows := lazy("merge")))
        with pytest.raises(gsc.InvalidInput, match="share no source"):
            gsc.SoftMarginProblem(rows[list("abc")].persist(), WHOLE.y > 0, True)


def test_parts_that_were_each_persisted_after_a_merge_are_refused():
    rows = lazy("merge").assign(label=lambda frame: frame.y > 0)
    X, y = rows[list("abc")].persist(), rows.label.persist()
    arrays = [part.to_dask_array().persist() for part in (rows[list("abc")], rows.label)]
    for make in gsc.StackelbergProblem, gsc.SoftMarginProblem:
        for arguments in (X, y), (X, y.compute()), (X.compute(), y), (X + 1, y.values), arrays:
            with pytest.raises(gsc.InvalidInput, match="X and y share no source"):
                make(*arguments, True)


def test_predictions_follow_the_rows_of_a_merged_frame_once_it_is_persisted():
    model = [1, -1, 0.5]
    with pytest.raises(gsc.InvalidInput, match="no fixed order for predictions"):
        problem_of(lazy("merge")).predict(model)
    rows = lazy("merge").persist()
    assert_matches_pandas(problem := problem_of(rows))
    expected = problem_of(rows.compute()).predict(model)
    assert problem.predict(model).compute() == pytest.approx(expected)


def test_a_shuffled_frame_may_be_converted_once():
    table = lazy("merge")[list("abcye")].to_dask_array(lengths=True)
    X, y, weights = table[:, :3], table[:, 3], table[:, 4] ** 2
    assert_matches_pandas(gsc.StackelbergProblem(X, y, da.maximum(y, 0), sample_weight=weights))


@pytest.mark.parametrize("graph", ["merge", "broadcast", "sort"])
def test_rows_that_cannot_be_matched_are_refused(graph):
    rows = lazy(graph)
    X, y = (part.to_dask_array(lengths=True) for part in (rows[list("abc")], rows.y))
    for arguments in (X, y), (X, WHOLE.y), (WHOLE[list("abc")], rows.y):
        with pytest.raises(gsc.InvalidInput, match="no fixed order"):
            gsc.StackelbergProblem(*arguments, 1)


def test_twelve_parquet_files_with_a_column_that_is_not_needed(tmp_path):
    dd.from_pandas(WHOLE.assign(note="text"), 12).to_parquet(tmp_path / "all")
    rows = dd.read_parquet(tmp_path / "all")
    assert_matches_pandas(problem_of(rows))
    dd.from_pandas(WHOLE[["y"]], 12).to_parquet(tmp_path / "labels")
    with pytest.raises(gsc.InvalidInput, match="L and b share no source"):
        gsc.SphereProblem(rows[list("abc")], dd.read_parquet(tmp_path / "labels").y)
    L, b = (
        dd.read_parquet(tmp_path / name, calculate_divisions=True) for name in ("all", "labels")
    )
    apart = gsc.SphereProblem(L[list("abc")], b.y)
    expected = gsc.solve(gsc.SphereProblem(WHOLE[list("abc")], WHOLE.y))
    assert gsc.solve(apart).coef == pytest.approx(expected.coef)


@pytest.mark.parametrize("change", ["one entry", "two signs", "two labels swapped", "two low bits"])
def test_a_later_pass_that_meets_other_rows_is_refused(change):
    table = np.arange(30.0).reshape(10, 3) % 7
    chunked = da.from_delayed(dask.delayed(lambda: table.copy())(), table.shape, float)
    problem = gsc.SphereProblem(chunked[:, :2], chunked[:, 2])
    expected = np.sum((table[:, 0] - table[:, 2]) ** 2)
    table[:] = table[::-1]
    assert problem.objective([1, 0]) == pytest.approx(expected)
    if change == "one entry":
        table[3, 1] = np.nextafter(table[3, 1], 9)
    elif change == "two signs":
        table[:, :2] *= -1
    elif change == "two low bits":  # which cancel in any sum of odd multiples of whole entries
        table.view(np.uint64)[3, :2] ^= 128
    else:
        table[:2, 2] = table[1::-1, 2]
    with pytest.raises(gsc.InvalidInput, match="other rows than when the problem was made"):
        problem.objective([1, 0])


def test_an_assignment_to_a_collection_is_seen():
    X, y = WHOLE[list("abc")].to_numpy(), WHOLE.y.to_numpy()
    problem = gsc.SphereProblem(da.from_array(X, chunks=100), y)
    problem.L[:, 0] *= 100
    expected = gsc.solve(gsc.SphereProblem(X * [100, 1, 1], y))
    assert gsc.solve(problem).bound == pytest.approx(expected.bound)


def test_a_column_of_wishes_gives_one_prediction_a_row():
    X, y, z = WHOLE[list("abc")].to_numpy(), WHOLE.y.to_numpy(), WHOLE[["e"]].to_numpy()
    expected = (3 * z[:, 0] + X.sum(axis=1)) / 4
    for wishes in z, da.from_array(z, chunks=70):
        problem = gsc.StackelbergProblem(da.from_array(X, chunks=100), y, wishes, gamma=1)
        assert problem.predict([1, 1, 1]).compute() == pytest.approx(expected)


def test_row_labels_in_another_order_are_refused():
    rows, one = dd.from_pandas(WHOLE, 4), dd.from_pandas(WHOLE, 1)
    for X, y in (
        (rows.sample(frac=1, random_state=0), rows.y),
        (one.sort_values("a"), one.y),
        (WHOLE[::-1], rows.y),
    ):
        with pytest.raises(gsc.InvalidInput, match="row labels of X in another order"):
            gsc.StackelbergProblem(X[list("abc")], y, 1)
