import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import gsc_cvx as gsc
from gsc_cvx import catalogue, qfp
from gsc_cvx.conic import bisection_form, sdp_form, socp_form, solve_globally

METHODS = ["auto", "eigen", "krylov", "socp", "sdp", "bisection", "scs"]
METRIC = np.eye(3) + 0.5
SETTINGS = {
    "plain": {},
    "no intercept": {"fit_intercept": False},
    "weights": {"sample_weight": np.arange(60) % 3},
    "scale": {"cost": gsc.NormCost(scale=[0.5, 1, 4])},
    "metric": {"cost": gsc.NormCost(metric=METRIC)},
    "immutable": {"cost": gsc.NormCost(immutable=[1]), "fit_intercept": False},
    "all": {"cost": gsc.NormCost(metric=METRIC, immutable=[0]), "sample_weight": np.arange(60)},
}


def play(problem, X, coef, intercept):
    """What providers report, from the normal equations of their own problem."""
    cost, size = problem.cost, len(coef)
    metric = np.eye(size) if cost.metric is None else cost.metric
    metric = metric if cost.scale is None else np.diag(cost.scale**2)
    free = np.setdiff1d(np.arange(size), cost.immutable)
    matrix = np.outer(coef[free], coef[free]) + problem.gamma * metric[np.ix_(free, free)]
    reported = X.copy()
    shortfall = problem.z - X @ coef - intercept
    reported[:, free] += np.outer(shortfall, np.linalg.solve(matrix, coef[free]))
    return reported


def loss(model, problem, X):
    coef, intercept = model[:-1], model[-1] * problem.fit_intercept
    errors = play(problem, X, coef, intercept) @ coef + intercept - problem.y
    return problem.sample_weight @ errors**2


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_optimum_is_the_best_of_many_descents_on_the_game_itself(providers, setting):
    X, y, z = providers(columns=3)
    problem = gsc.StackelbergProblem(X, y, z, gamma=0.5, **SETTINGS[setting])
    starts = np.random.default_rng(0).normal(size=(4, 4))
    best = min(scipy.optimize.minimize(loss, start, (problem, X)).fun for start in starts)
    for method in METHODS:
        result = gsc.solve(problem, method)
        assert result.status == "optimal"
        assert result.bound <= best
        assert result.objective == pytest.approx(best, rel=1e-7)
        assert loss(np.append(result.coef, result.intercept), problem, X) == pytest.approx(best)
    for store in sp.csr_array, aslinearoperator:
        stored = gsc.StackelbergProblem(store(X), y, z, gamma=0.5, **SETTINGS[setting])
        for method in "eigen", "krylov":
            assert gsc.solve(stored, method).bound == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("setting", SETTINGS)
def test_responses_and_predictions_follow_the_game(providers, setting):
    X, y, z = providers(columns=3)
    problem = gsc.StackelbergProblem(X, y, z, **SETTINGS[setting])
    coef, intercept = np.array([0.3, -1, 2]), 0.7 * problem.fit_intercept
    reported = play(problem, X, coef, intercept)
    assert problem.respond(coef, intercept) == pytest.approx(reported)
    assert (problem.respond(np.zeros(3), intercept) == X).all()
    assert problem.predict(coef, intercept) == pytest.approx(reported @ coef + intercept)
    assert problem.objective(coef, intercept) == pytest.approx(loss(np.r_[coef, 0.7], problem, X))


@pytest.mark.parametrize("name", catalogue.names("stackelberg"))
def test_every_method_reaches_the_known_answers(name):
    instance = catalogue.load(name)
    is_wide = instance.problem.X.shape[1] > 50
    for method in ["auto", "krylov", "socp", "sdp"] if is_wide else METHODS:
        result = gsc.solve(instance.problem, method)
        assert result.status == instance.status, method
        assert result.objective == pytest.approx(instance.best_known, rel=1e-6, abs=1e-6), method
        assert result.bound == pytest.approx(instance.best_known, rel=1e-6), method


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
def test_a_large_mean_costs_no_accuracy(providers, store):
    X, y, z = providers(rows=30_000)
    X = np.round(X * 2**16) / 2**16
    near = gsc.solve(gsc.StackelbergProblem(X, y, z))
    far = gsc.solve(gsc.StackelbergProblem(store(X + 2.0**30), y, z))
    assert far.gap < 1e-8
    assert far.coef == pytest.approx(near.coef, rel=1e-9)
    assert far.objective == pytest.approx(near.objective, rel=1e-9)


def test_a_weight_of_two_is_a_repeated_row(providers):
    X, y, z = providers()
    weights = np.arange(60) % 3
    rows = np.repeat(np.arange(60), weights)
    weighted = gsc.solve(gsc.StackelbergProblem(X, y, z, sample_weight=weights))
    assert weighted.coef == pytest.approx(
        gsc.solve(gsc.StackelbergProblem(X[rows], y[rows], z[rows])).coef
    )


@pytest.mark.parametrize("method", METHODS)
def test_with_nothing_movable_it_is_ordinary_least_squares(providers, method):
    X, y, z = providers()
    problem = gsc.StackelbergProblem(X, y, z, cost=gsc.NormCost(immutable=range(4)))
    result = gsc.solve(problem, method)
    assert result.status == "optimal"
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), y)[0]
    assert [*result.coef, result.intercept] == pytest.approx(expected)


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
def test_a_full_one_hot_group_beside_the_intercept_is_proven(providers, store):
    X, y, z = providers()
    group = np.eye(5)[np.arange(60) % 7 % 5]
    group = np.column_stack([(group - group.mean(axis=0)) / group.std(axis=0), np.full(60, 0.1)])
    full, reduced = (
        gsc.solve(
            gsc.StackelbergProblem(
                store(np.hstack([X, group[:, :count]])),
                y,
                z,
                cost=gsc.NormCost(immutable=range(4, 4 + count)),
            )
        )
        for count in (6, 4)
    )
    assert full.status == "optimal"
    assert full.objective == pytest.approx(reduced.objective)


def test_nearly_dependent_immutable_columns_are_not_passed_over(providers):
    X, y, z = providers()
    table = pd.DataFrame(X, columns=list("abcd")).assign(e=X[:, 0] + 1e-10 * y)
    problem = gsc.StackelbergProblem(table, y, z, cost=gsc.NormCost(immutable=["a", "e"]))
    with pytest.warns(gsc.UnprovenWarning, match="immutable column '[ae]'"):
        result = gsc.solve(problem)
    assert result.bound <= problem.objective([-1e10, 0, 0, 0, 1e10]) < 1e-6


@pytest.mark.parametrize("method", ["auto", "krylov", "socp", "sdp"])
@pytest.mark.parametrize("offset", [0, 20.1, 1e6])
def test_providers_who_want_the_truth_leave_no_finite_optimum(providers, offset, method):
    X, y, _ = providers()
    problem = gsc.StackelbergProblem(X, y, y + offset)
    result = gsc.solve(problem, method)
    assert result.status == "unattained"
    assert "No model is optimal" in result.message
    assert result.bound == pytest.approx(0, abs=1e-15)
    assert problem.objective(result.coef, result.intercept) < 1e-9


def test_an_unattained_infimum_need_not_be_zero():
    # Xᵀ(z − y) = 0 and μ = −z·(z − y)/2 = 1/2.
    problem = gsc.StackelbergProblem([[1], [0]], [1, 2], [1, 1], fit_intercept=False)
    result = gsc.solve(problem)
    assert result.status == "unattained"
    assert (result.bound, result.objective) == pytest.approx([1, 1])
    assert all(problem.objective([w]) > 1 for w in np.linspace(-50, 50, 101))


@pytest.mark.parametrize("method", ["auto", "krylov", "socp", "path"])
def test_an_exact_fit_is_preferred_to_the_pole(providers, method):
    X, _, _ = providers()
    problem = gsc.StackelbergProblem(X, X @ [1, 2, 3, 4] + 5, X @ [1, 2, 3, 4] + 5)
    is_path = method == "path"
    result = gsc.solve_gamma_path(problem, [0.1])[0] if is_path else gsc.solve(problem, method)
    assert result.status == "optimal"
    assert [*result.coef, result.intercept] == pytest.approx([1, 2, 3, 4, 5])


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
@pytest.mark.parametrize("kind", ["stackelberg", "sphere"])
def test_a_solve_that_is_cut_short_keeps_a_better_start(providers, kind):
    problem = gsc.StackelbergProblem(*providers(columns=20))
    problem = qfp.sphere_problem(problem) if kind == "sphere" else problem
    best, rough = gsc.solve(problem), gsc.solve(problem, "krylov", time_limit=0)

    def resume(coef):
        return gsc.solve(problem, "krylov", time_limit=0, start=(coef, best.intercept))

    assert resume(best.coef).status == "optimal"
    near = resume(best.coef + 1e-3)
    assert best.objective < near.objective < rough.objective
    assert near.bound >= rough.bound
    assert resume(-best.coef).objective == rough.objective
    with pytest.raises(gsc.InvalidInput, match="start: coef has 2 entries"):
        resume([1, 2])


def test_sparse_wide_data_with_an_intercept_matches_the_dense_solver():
    rng = np.random.default_rng(0)
    X = sp.csr_array(rng.normal(size=(300, 600)) * (rng.random((300, 600)) < 0.005))
    y = 5 + X @ rng.normal(size=600)
    z = np.maximum(y, 4)
    sparse = gsc.solve(gsc.StackelbergProblem(X, y, z))
    dense = gsc.solve(gsc.StackelbergProblem(X.toarray(), y, z), "eigen")
    assert sparse.details["steps"] > 0
    assert sparse.gap < 1e-8
    assert sparse.objective == pytest.approx(dense.objective, rel=1e-8)


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_sphere_problem_has_the_same_objective_as_the_qfp(providers, setting):
    problem = gsc.StackelbergProblem(*providers(columns=3), **SETTINGS[setting])
    point = qfp.to_sphere(problem, [0.3, -1, 2])
    coef, intercept = qfp.from_sphere(problem, point)
    alpha = (1 + point[-1]) / (1 - point[-1])
    assert coef[2] == pytest.approx(2)
    assert qfp.constraint(problem, coef, alpha) == pytest.approx(0, abs=1e-10)
    value = problem.objective(coef, intercept)
    assert qfp.objective(problem, coef, alpha, intercept) == pytest.approx(value)
    assert qfp.sphere_problem(problem).objective(point) == pytest.approx(value)


def test_the_qfp_treats_alpha_as_a_variable():
    problem = gsc.StackelbergProblem([[1], [2]], [1, 1], [3, 0], gamma=0.5)
    assert qfp.objective(problem, [2], 1, 1) == pytest.approx(2**2 + 1.5**2)
    assert qfp.constraint(problem, [2], 1) == pytest.approx(3.5)
    with pytest.raises(gsc.InvalidInput, match="pole"):
        qfp.from_sphere(problem, [0, 1])


@pytest.mark.parametrize("make", [socp_form, sdp_form])
def test_a_public_form_has_the_optimum_as_its_value(providers, make):
    problem = gsc.StackelbergProblem(*providers())
    best, form = gsc.solve(problem), make(problem)
    assert form.program.is_dcp()
    assert form.program.solve(solver="CLARABEL") == pytest.approx(best.objective, rel=1e-5)
    assert form.model()[0] == pytest.approx(best.coef, rel=1e-2)
    assert gsc.verify(problem, form.certificate()) == pytest.approx(best.objective, rel=1e-5)


def test_bisection_ends_at_the_optimum(providers):
    problem = gsc.StackelbergProblem(*providers())
    form = bisection_form(problem)
    form.solve()
    assert form.level.value == pytest.approx(gsc.solve(problem).objective, rel=1e-6)


@pytest.mark.parametrize("make", [sdp_form, bisection_form])
def test_a_solver_without_the_cone_names_one_that_has_it(providers, make):
    with pytest.raises(gsc.InvalidInput, match='ECOS has no semidefinite cone; use "clarabel"'):
        make(gsc.StackelbergProblem(*providers())).solve("ecos")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": 0}, "gamma must be positive"),
        ({"gamma": -1}, "gamma must be positive"),
        ({"y": [1, 2]}, "y has 2 entries but needs 3"),
        ({"z": [1, np.nan, 1]}, "z is NaN in row 1"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight must not be negative"),
        ({"cost": gsc.NormCost(1)}, "p = 2"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.StackelbergProblem(**{"X": np.eye(3), "y": [1, 2, 3], "z": 2} | change)


def test_a_solved_problem_can_be_pickled_and_not_changed(providers):
    problem = gsc.StackelbergProblem(*providers())
    result = gsc.solve(problem)
    assert gsc.verify(pickle.loads(pickle.dumps(problem)), result.certificate) == result.bound
    with pytest.raises(AttributeError):
        problem.gamma = 1


def test_a_solve_loads_neither_dask_nor_cvxpy():
    code = (
        "import sys, gsc_cvx as gsc;"
        "gsc.solve(gsc.StackelbergProblem([[1], [2], [4]], [1, 3, 2], 3));"
        "sys.exit(bool({'dask', 'cvxpy', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_sphere_form_takes_a_constraint_on_a_weight(providers):
    X, y, z = providers(columns=2)
    problem = gsc.StackelbergProblem(X, y, z)
    cap, sphere, x = gsc.solve(problem).coef[0] - 0.2, qfp.sphere_problem(problem), cp.Variable(3)
    capped = np.sqrt(problem.gamma) * x[0] <= cap * (1 - x[-1])
    program = cp.Problem(cp.Minimize(cp.sum_squares(sphere.L @ x - sphere.b)), [capped])
    assert solve_globally(program, x, 1).status == "converged"
    coef, intercept = qfp.from_sphere(problem, x.value)
    bounds = [(None, cap), (None, None), (None, None)]
    starts = np.random.default_rng(0).normal(size=(4, 3))
    best = min(scipy.optimize.minimize(loss, w, (problem, X), bounds=bounds).fun for w in starts)
    assert coef[0] <= cap + 1e-6
    assert problem.objective(coef, intercept) == pytest.approx(best, rel=2e-4)
