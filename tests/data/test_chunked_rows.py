"""A classifier on Dask chunks is the one on the same rows in memory."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import conic, files
from gsc_cvx.data import chunked_rows, chunks
from tests.data import graphs

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

ROWS, MOST_FETCHED = 4000, 1500
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(ROWS, 3))
Y = np.where(NOISE @ [1, -2, 1] + RANDOM.normal(size=ROWS) > 0, 1, -1)
X = NOISE + np.array([1e6, 0, 0])
MOSTLY_Y = np.where(RANDOM.random(ROWS) < 0.9, Y, -Y)
FLAGS = np.column_stack([X[:, 1] > 0, X[:, 1] <= 0, X[:, 2]])
SOFT, HARD = gsc.SoftMarginProblem, gsc.HardMarginProblem
CASES = {
    "hinge": {},
    "logistic": {"loss": "logistic"},
    "squared hinge": {"loss": "squared_hinge", "fit_intercept": False, "X": NOISE},
    "lasso": {"penalty": gsc.Penalty(lasso=0.01)},
    "logistic lasso": {"loss": "logistic", "penalty": gsc.Penalty(lasso=0.01)},
    "constraints": {"constraints": gsc.Constraints(nonnegative=[1])},
    "budgets": {"budget": gsc.Budgets([0, 0.3])},
    "weights": {"sample_weight": RANDOM.integers(0, 3, ROWS)},
    "scale": {"cost": gsc.NormCost(scale=[1, 2, 3], immutable=[0])},
    "metric": {"cost": gsc.NormCost(metric=np.eye(3) + 0.5)},
    "1-norm": {"cost": gsc.NormCost(1)},
    "null direction": {"X": FLAGS, "z": MOSTLY_Y, "budget": 2},
    "hard": {"kind": HARD, "X": X + 6 * Y[:, None]},
    "not separable": {"kind": HARD},
}


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Makes these few rows count as too many to fetch, and lists the passes over them."""
    monkeypatch.setattr(chunked_rows, "_SMALL_ENTRIES", 0)
    monkeypatch.setattr(chunked_rows, "_WHOLE_ENTRIES", 0)
    monkeypatch.setattr(chunked_rows, "_FETCHED_ENTRIES", 3 * MOST_FETCHED)
    made, compute = [], chunked_rows.compute
    for module in chunked_rows, chunks:
        monkeypatch.setattr(module, "compute", lambda tasks: made.append(1) or compute(tasks))
    with dask.config.set(scheduler="sync"):
        yield made


def both(kind=SOFT, X=X, z=1, budget=0.3, **options):
    lazy = da.from_array(X, chunks=((1500, 0, 2000, 500), 2)), da.from_array(Y, chunks=700)
    return [kind(*data, z, budget=budget, **options) for data in (lazy, (X, Y))]


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_that_in_memory(case):
    chunked, whole = both(**CASES[case])
    result, expected = gsc.solve(chunked), gsc.solve(whole)
    assert result.status.is_proven
    assert result.status == expected.status
    assert gsc.verify(whole, result.certificate) == pytest.approx(result.bound, abs=1e-9)
    assert whole.objective(result) == pytest.approx(result.objective)
    if result.status == "optimal":
        assert result.objective == pytest.approx(expected.objective, rel=1e-6)


@pytest.mark.parametrize("case", ["hinge", "logistic", "lasso", "hard"])
def test_the_passes_are_few(case, passes):
    problem, _ = both(**CASES[case])
    assert len(passes) == 1
    result = gsc.solve(problem)
    assert len(passes) <= 30
    passes.clear()
    gsc.verify(problem, result.certificate)
    assert len(passes) == 1


def test_an_inexact_relaxation_gives_a_good_model_a_valid_bound_and_the_reason():
    chunked, whole = both(X=NOISE[::-1], z=MOSTLY_Y, budget=2)
    with pytest.warns(gsc.UnprovenWarning, match="not exact here.*needs X in memory"):
        result = gsc.solve(chunked)
    best = gsc.solve(whole, tol=1e-3)
    assert result.status == "unproven"
    assert 0 < result.bound < best.bound <= result.objective < 1.05 * best.objective


TABLE = pd.DataFrame(NOISE[:600, :2].round(1), columns=["a", "b"])  # with some equal rows
TABLE = TABLE.assign(k=np.arange(600) % 30, y=np.where(Y[:600] > 0, "yes", "no"), w=range(600))
LOOKUP = pd.DataFrame({"k": range(30), "c": RANDOM.normal(size=30)})
GRAPHS = {"none": graphs.in_place} | graphs.GRAPHS


def frame(graph):
    return GRAPHS[graph](dd.from_pandas(TABLE, 3), dd.from_pandas(LOOKUP, 2))


def problem_of(rows):
    options = {"sample_weight": rows.w, "budget": rows.w / 2000, "loss": "logistic"}
    return SOFT(rows[list("abc")], rows.y, "yes", cost=gsc.NormCost(immutable="c"), **options)


def assert_matches_pandas(graph):
    expected = gsc.solve(problem_of(TABLE.merge(LOOKUP, on="k")))
    result = gsc.solve(problem := problem_of(frame(graph)))
    assert (result.status, result.classes) == ("optimal", ("no", "yes"))
    assert result.feature_names == ("a", "b", "c")
    assert result.coef == pytest.approx(expected.coef, abs=1e-4)
    for again in pickle.loads(pickle.dumps(problem)), problem_of(frame(graph)):
        assert gsc.verify(again, result.certificate) == pytest.approx(expected.bound)


@pytest.mark.parametrize(
    ("graph", "method"), [*((graph, "tasks") for graph in GRAPHS), ("merge", "disk")]
)
def test_rows_stay_together_after_each_shuffle(graph, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_matches_pandas(graph)


def test_a_worker_that_dies_in_a_pass_costs_only_time(tmp_path, passes, monkeypatch):
    distributed = pytest.importorskip("distributed")
    fuse, compute = tmp_path / "fuse", chunked_rows.compute

    def dying(block):
        try:
            fuse.unlink()
        except FileNotFoundError:
            return block
        os._exit(1)

    def lit_in_the_fourth(tasks):
        if len(passes) == 3:
            fuse.touch()
        return compute(tasks)

    monkeypatch.setattr(chunked_rows, "compute", lit_in_the_fourth)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        before = set(client.run(os.getpid).values())
        lazy = da.from_array(X, chunks=(2000, 3)).map_blocks(dying, meta=X[:0])
        result = gsc.solve(SOFT(lazy, Y, 1, budget=0.3), time_limit=None)
        assert set(client.run(os.getpid).values()) != before
    assert result.status == "optimal"
    assert result.objective == pytest.approx(gsc.solve(both()[1]).objective)


def test_paths_warnings_and_files(tmp_path):
    chunked, whole = both(budget=0.5)
    result = gsc.solve(chunked)
    ends = [gsc.solve_lam_path(each, [0.1, 1])[-1].objective for each in (chunked, whole)]
    assert ends[0] == pytest.approx(ends[1])
    files.save_result(tmp_path / "result", chunked, result)
    assert files.load_result(tmp_path / "result").verify(chunked).status == "optimal"
    with pytest.warns(gsc.ModelWarning, match="beyond any value in the data"):
        gsc.solve(both(X=FLAGS, budget=1)[0])


def test_what_needs_memory_says_so():
    problem, _ = both()
    for call in (
        lambda: both(cost=gsc.BoxCost(1)),
        lambda: gsc.solve(problem, "clarabel"),
        lambda: np.asarray(problem.X),
        lambda: problem.X[:],
        lambda: SOFT(da.ones((4, 1501)), [1, -1, 1, -1], 1),
    ):
        with pytest.raises(gsc.InvalidInput, match="needs X in memory"):
            call()


def test_a_small_collection_is_fetched_and_so_can_be_searched(monkeypatch):
    monkeypatch.setattr(chunked_rows, "_SMALL_ENTRIES", 300)
    problem = SOFT(da.from_array(X[:100], chunks=30), Y[:100], 1)
    assert np.array_equal(problem.X, X[:100])


def test_rows_that_fit_are_fetched_only_for_work_that_needs_them(monkeypatch):
    monkeypatch.setattr(chunked_rows, "_WHOLE_ENTRIES", X.size)
    chunked, whole = both()
    assert isinstance(chunked.X, chunked_rows.ChunkedRows)
    assert np.array_equal(chunked.X[::-1, :2], X[::-1, :2])
    assert np.array_equal(chunked.X, X)
    best = pytest.approx(gsc.solve(whole).objective, rel=1e-5)
    assert gsc.solve(chunked, "clarabel").objective == best
    assert conic.soft_margin_form(chunked).program.solve("CLARABEL") == best
    for options in {"X": NOISE[::-1], "z": MOSTLY_Y, "budget": 2}, {"cost": gsc.BoxCost(1)}:
        result, expected = (gsc.solve(each, tol=1e-2) for each in both(**options))
        assert (result.status, result.objective) == ("optimal", pytest.approx(expected.objective))


def test_row_labels_in_another_order_are_refused():
    rows = dd.from_pandas(TABLE, 3)
    with pytest.raises(gsc.InvalidInput, match="row labels of X in another order"):
        SOFT(rows.sample(frac=1, random_state=0)[["a", "b"]], rows.y, "yes")


def test_bad_rows_are_refused():
    table = X.copy()
    lazy = da.from_delayed(dask.delayed(lambda: table.copy())(), table.shape, float)
    problem = SOFT(lazy, Y, 1)
    table[:2] = table[1::-1]
    with pytest.raises(gsc.InvalidInput, match="chunk 0 of X has other rows, or another order"):
        problem.objective([1, 0, 0])
    table[7, 1] = np.nan
    with pytest.raises(gsc.InvalidInput, match="in chunk 0, X is NaN in row 7, column 1"):
        SOFT(lazy, Y, 1)
    with pytest.raises(gsc.InvalidInput, match="no fixed order"):
        SOFT(frame("merge")[list("abc")], TABLE.y, "yes")


def test_an_audit_is_that_in_memory():
    chunked, whole = both(budget=0.5)
    result = gsc.solve(chunked)
    audit, expected = (gsc.certify(each, [0, -1, 1], proof=result) for each in (chunked, whole))
    assert (audit.verdict, audit.message) == ("suboptimal", expected.message)
    assert gsc.certify(chunked, result).verdict == "optimal"
