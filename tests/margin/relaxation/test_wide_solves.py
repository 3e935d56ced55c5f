"""Whole solves of sparse and wide data."""

import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC

import gsc_cvx as gsc
from benchmarks import sparse
from benchmarks.sparse import make_data
from gsc_cvx import catalogue
from gsc_cvx.margin import cones
from gsc_cvx.margin.heuristics.spectral_starts import null_direction
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem import standard_form


@pytest.mark.parametrize("kind", [gsc.SoftMarginProblem, gsc.HardMarginProblem])
@pytest.mark.parametrize("users", ["gaming", "adversarial", "aligned"])
def test_sparse_and_dense_input_agree(kind, users):
    X, y = make_data(60, 900, 10, zipf=False)
    z = {"gaming": 1, "adversarial": -y, "aligned": y}[users]
    wide, dense = (gsc.solve(kind(rows, y, z, budget=0.05)) for rows in (X, X.toarray()))
    assert wide.status == dense.status == "optimal"
    assert wide.gap < 1e-8
    assert wide.coef == pytest.approx(dense.coef, abs=1e-4)


def test_gaming_users_get_the_plain_svms_weights():
    X, y = make_data(300, 1000, 10, zipf=True)
    plain = SVC(kernel="linear", C=1, tol=1e-10).fit(X, y)
    result = gsc.solve(gsc.SoftMarginProblem(X, y, 1, lam=1 / 600))
    assert result.coef == pytest.approx(plain.coef_.toarray()[0], abs=1e-4)


def test_any_sparse_format_and_unsorted_indices():
    X, y = make_data(60, 900, 10, zipf=False)
    cost = gsc.NormCost(scale=np.linspace(1, 2, 900), immutable=range(0, 900, 2))
    order = np.concatenate([np.arange(*ends)[::-1] for ends in np.c_[X.indptr[:-1], X.indptr[1:]]])
    unsorted = sp.csr_array((X.data[order], X.indices[order].astype(np.int64), X.indptr), X.shape)
    expected = gsc.solve(gsc.SoftMarginProblem(X.toarray(), y, 1, cost=cost)).objective
    for rows in (unsorted, sp.csc_matrix(X), sp.coo_array(X)):
        result = gsc.solve(gsc.SoftMarginProblem(rows, y, 1, cost=cost))
        assert result.objective == pytest.approx(expected, rel=1e-8)


def test_a_row_with_both_labels_is_not_separable():
    X, y = make_data(60, 3000, 10, zipf=False)
    problem = gsc.HardMarginProblem(sp.vstack([X, X[[0]]]), [*y, -y[0]], 1)
    assert gsc.solve(problem).status == "not_separable"


def test_a_loose_relaxation_is_filled_along_an_unused_feature():
    # With each row under both labels the features say nothing, so 1 = 2t and the loss is λt².
    X, _ = make_data(40, 3000, 10, zipf=False)
    y = np.repeat([1, -1], 40)
    result = gsc.solve(gsc.SoftMarginProblem(sp.vstack([X, X]), y, y, lam=0.01))
    assert (result.status, result.objective) == ("optimal", pytest.approx(0.0025))
    assert "leans on users' own moves" in result.message


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_null_directions_of_columns_that_are_all_in_use(fit_intercept):
    X, y = make_data(1500, 450, 10, zipf=False)
    group = sp.csr_array(np.eye(3)[np.arange(1500) % 3])

    def direction(*blocks):
        problem = gsc.SoftMarginProblem(sp.hstack(blocks), y, y, fit_intercept=fit_intercept)
        return null_direction(Scaling(standard_form(problem)).program, lambda: None)

    assert direction(X) is None
    assert (direction(X, group) is not None) == fit_intercept
    assert np.abs(direction(X, 3 * X[:, [7]])[[7, -1]]) == pytest.approx([0.9**0.5, 0.1**0.5])


@pytest.mark.parametrize("immutable", [(), range(0, 20_000, 2), range(4, 20_000)])
def test_memory_follows_the_nonzeros(immutable):
    X, y = make_data(3000, 20_000, 20, zipf=True)
    cost = gsc.NormCost(immutable=immutable)
    gsc.solve(gsc.SoftMarginProblem(X[:50], y[:50], 1, cost=cost))  # compiles
    tracemalloc.start()
    result = gsc.solve(gsc.SoftMarginProblem(X, y, 1, lam=1e-4, cost=cost))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.status == "optimal"
    assert peak < 8e6  # the dense matrix would take 480 MB


def rare_features(rows, columns):
    """Sparse data with one flat column, which keeps the search short, and labels that are noise."""
    generator = np.random.default_rng(0)
    X = sp.random_array(
        (rows, columns), density=3 / columns, rng=generator, data_sampler=generator.standard_normal
    )
    return sp.csr_array(X * np.r_[0.1, np.full(columns - 1, 10.0)]), generator.choice([-1, 1], rows)


@pytest.mark.parametrize("kind", [gsc.SoftMarginProblem, gsc.HardMarginProblem])
@pytest.mark.parametrize(
    "cost",
    [{}, {"p": 1}, {"p": np.inf}, {"metric": np.eye(6) + 0.3}, {"immutable": [2], "p": 1}],
    ids=["p2", "p1", "pinf", "metric", "p1 immutable"],
)
def test_a_search_on_more_sparse_rows_than_its_shortlist_holds(kind, cost):
    X, y = rare_features(2500, 6)
    on_sparse, on_dense = (
        gsc.solve(kind(rows, y, y, cost=gsc.NormCost(**cost))) for rows in (X, X.toarray())
    )
    assert on_sparse.status == on_dense.status == "optimal"
    assert on_sparse.objective == pytest.approx(on_dense.objective, rel=1e-4)


@pytest.mark.parametrize(
    "cost",
    [{}, {"p": 1}, {"p": np.inf}, {"metric": np.eye(80) + 0.1}],
    ids=["p2", "p1", "pinf", "metric"],
)
def test_a_search_keeps_sparse_rows_sparse(cost):
    X, y = rare_features(30_000, 80)
    movable = {} if "metric" in cost else {"immutable": range(2, 80)}
    problem = gsc.SoftMarginProblem(X, y, y, cost=gsc.NormCost(**cost, **movable))
    gsc.solve(catalogue.load("banknote-budget2-noise0").problem)  # compiles
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore", category=gsc.UnprovenWarning):
        result = gsc.solve(problem, callback=lambda progress: progress.objective < 0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.objective < 0.01
    assert peak < 8 * X.shape[0] * X.shape[1]  # what a dense copy alone would take


def test_the_benchmark_runs():
    results = sparse.main(["--quick"])
    assert len(results) == 9
    assert all(result.status == "optimal" and result.coef.any() for result in results)


@pytest.mark.parametrize("cone", [cones.TWO_NORM, cones.MAX_NORM, cones.ONE_NORM, cones.ABSOLUTE])
def test_a_projection_splits_a_point_as_moreau_says_and_has_its_jacobian(cone):
    rng, norms = np.random.default_rng(0), len(cone.phi(np.ones(4)))
    for point in rng.normal(size=(40, norms + 4)) * np.append([4] * norms, np.ones(4)):
        inside, change = cone.project(point), 1e-7 * rng.normal(size=len(point))
        rest = inside - point
        assert (cone.support(inside[norms:]) <= inside[:norms] + 1e-12).all()
        assert (cone.phi(rest[norms:]) <= rest[:norms] + 1e-12).all()
        assert inside @ rest == pytest.approx(0, abs=1e-12)
        moved = cone.project(point + change) - inside
        assert cone.jacobian(point).times(change) == pytest.approx(moved, abs=1e-12)


def test_a_box_cost_on_one_of_very_many_columns():
    """Everyone gains the same, which the intercept takes back: the plain model's optimum."""
    rng = np.random.default_rng(0)
    X = sp.csr_array(rng.random((150, 2001)) * (rng.random((150, 2001)) < 0.01))
    y = np.where(X[:, :200].sum(axis=1) > 1, 1, -1)
    result = gsc.solve(gsc.SoftMarginProblem(X, y, 1, budget=1, cost=gsc.BoxCost(up={0: 1})))
    plain = gsc.solve(gsc.SoftMarginProblem(X, y, 1, budget=0))
    assert (result.status, result.objective) == ("optimal", pytest.approx(plain.objective, 1e-6))


def test_signs_are_searched_among_very_many_columns():
    """Columns of zeros change nothing."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), np.tile([-1, 1], 15)
    wide = sp.hstack([sp.csr_array(X), sp.csr_array((30, 2000))], format="csr")
    options = {"budget": 1, "loss": "logistic", "cost": gsc.BoxCost({0: 1, 1: 1}, {0: 1, 1: 1})}
    narrow, result = (gsc.solve(gsc.SoftMarginProblem(A, y, y, **options)) for A in (X, wide))
    assert (result.status, result.objective) == ("optimal", pytest.approx(narrow.objective, 1e-4))
    assert result.details["nodes"] > 0
