"""Several prices, and a ridge: against brute force, and in each kind of storage."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.sparse.linalg import aslinearoperator
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge

import gsc_cvx as gsc
from gsc_cvx import catalogue, qfp
from gsc_cvx.checking import examine
from gsc_cvx.conic import socp_form

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.ModelWarning")

INF = np.inf
THREE = gsc.Prices([0.1, 1, INF])


def losses(problem, coefs):
    """The objective of each row of weights, from the game's definition, at its best intercept."""
    prices = problem.gamma if isinstance(problem.gamma, gsc.Prices) else gsc.Prices(problem.gamma)
    scale = 1 if problem.cost.scale is None else problem.cost.scale
    alphas = (np.delete(coefs / scale, problem.cost.immutable, 1) ** 2).sum(1) / prices.values[
        :, None
    ]
    slopes = 1 / (1 + alphas[..., None])
    errors = (alphas[..., None] * problem.z + coefs @ problem.X.T) * slopes - problem.y
    weights = prices.shares[:, None, None] * problem.sample_weight
    if problem.fit_intercept:
        intercepts = -(weights * slopes * errors).sum((0, 2)) / (weights * slopes**2).sum((0, 2))
        errors = errors + slopes * intercepts[:, None]
    return (weights * errors**2).sum((0, 2)) + problem.ridge * (coefs**2).sum(1)


def brute_force(problem):
    line = np.geomspace(1e-3, 1e4, 400 if problem.X.shape[1] == 1 else 30)
    grid = np.array(list(itertools.product(np.r_[-line, 0, line], repeat=problem.X.shape[1])))
    starts = grid[np.argsort(losses(problem, grid))[:3]]
    return min(minimize(lambda w: losses(problem, w[None])[0], start).fun for start in starts)


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_is_that_of_brute_force(seed):
    random, columns = np.random.default_rng(seed), 1 + seed % 2
    X = random.normal(size=(12, columns))
    y = X @ random.normal(size=columns) + random.normal(size=12) * random.choice([0.1, 1])
    costs = [{}, {"immutable": [0]}, {"scale": [0.3, 2][:columns]}]
    problem = gsc.StackelbergProblem(
        X,
        y,
        [np.maximum(y, 0), random.normal(size=12), 2, y + random.normal(size=12) / 5][seed // 6],
        gamma=[THREE, gsc.Prices([0.02, 3], [1, 4]), 0.2][seed // 2 % 3],
        ridge=0.5 if seed // 2 % 3 == 2 else random.choice([0, 0, 0.05]),
        cost=gsc.NormCost(**costs[random.integers(3)]),
        fit_intercept=random.random() < 0.7,
        sample_weight=random.integers(0, 3, 12),
    )
    result, best = gsc.solve(problem), brute_force(problem)
    assert result.status == "optimal"
    assert result.bound <= best
    assert result.objective == pytest.approx(best, rel=1e-6)
    assert problem.objective(result) == pytest.approx(losses(problem, result.coef[None])[0])


def unattained_cases():
    x, noise = np.random.default_rng(0).normal(size=(2, 20))
    X, y, twice = x[:, None], x + noise, np.column_stack([x, x])
    residual = y - LinearRegression().fit(X, y).predict(X)
    squares, two = residual @ residual, gsc.Prices([0.1, 1])
    rest = 1 - 0.55**2 / 0.505  # 1 − (Σπγ)²/Σπγ²: the share of ‖z − y‖² that b cannot remove
    return {
        "z is y": (X, y, y, two, 0),
        "z is y, and some never move": (twice, y, y, THREE, squares / 3),
        "z is y and a little": (X, y, y + 0.01, two, rest * 20 * 0.01**2),
        "z is half way to the fit": (twice, y, y - residual / 2, THREE, squares * (1 / 3 + 1 / 6)),
    }


@pytest.mark.parametrize("case", unattained_cases())
def test_an_infimum_that_is_not_attained_is_proven_to_be_so(case):
    X, y, z, prices, infimum = unattained_cases()[case]
    problem = gsc.StackelbergProblem(X, y, z, gamma=prices)
    result = gsc.solve(problem)
    assert result.status == "unattained"
    assert result.bound <= infimum <= brute_force(problem)
    assert (result.bound, result.objective) == pytest.approx([infimum] * 2, rel=1e-4, abs=1e-10)
    ridged = gsc.StackelbergProblem(X, y, z, gamma=prices, ridge=0.01)
    assert gsc.solve(ridged).objective == pytest.approx(brute_force(ridged), rel=1e-6)


@pytest.mark.parametrize("case", unattained_cases())
@pytest.mark.parametrize("has_one_price", [False, True])
def test_a_poor_model_is_not_called_close_to_a_limit(case, has_one_price):
    X, y, z, prices, _ = unattained_cases()[case]
    z, prices = (y, 1) if has_one_price else (z, prices)
    best = gsc.solve(problem := gsc.StackelbergProblem(X, y, z, gamma=prices))
    assert examine(problem, best.coef, best.intercept, best.certificate).outcome == "unattained"
    for coef in 0 * best.coef, np.full(X.shape[1], -30.0):
        assert examine(problem, coef, 5, best.certificate).status(1e-4) == "unproven"


def test_near_misses_of_those_cases_have_an_optimum():
    X, y, _, two, _ = unattained_cases()["z is y"]
    exact = 2 * X[:, 0] + 1
    for problem in (
        gsc.StackelbergProblem(X, y, y, gamma=THREE),
        gsc.StackelbergProblem(X, y, y + 20, gamma=two),
        gsc.StackelbergProblem(np.hstack([X, X]), y, np.maximum(y, 1), gamma=THREE),
        gsc.StackelbergProblem(X, exact, exact, gamma=two),
        gsc.StackelbergProblem(X, 0 * y + 3, y, gamma=THREE),
    ):
        result = gsc.solve(problem)
        assert result.status == "optimal"
        assert result.objective == pytest.approx(brute_force(problem), rel=1e-6, abs=1e-6)


def chunked(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(25, -1))


@pytest.mark.parametrize("store", [sp.csr_array, aslinearoperator, chunked])
def test_every_storage_gives_one_answer(providers, store):
    X, y, z = providers()
    settings = {"gamma": THREE, "ridge": 0.1, "cost": gsc.NormCost(immutable=[1])}
    expected = gsc.solve(gsc.StackelbergProblem(X + 5, y, z, **settings))
    result = gsc.solve(gsc.StackelbergProblem(store(X + 5), y, z, **settings))
    assert result.status == "optimal"
    assert result.coef == pytest.approx(expected.coef, rel=1e-5)


def test_special_cases_are_the_problems_that_they_should_be(providers):
    X, y, z = providers()
    X = np.column_stack([X, X[:, 0]])
    one = gsc.solve(gsc.StackelbergProblem(X, y, z, gamma=gsc.Prices([2, 2, 5], [1, 1, 0])))
    assert isinstance(one.certificate, gsc.SphereCertificate)
    assert one.objective == gsc.solve(gsc.StackelbergProblem(X, y, z, gamma=2)).objective
    for ridge, peer in (0, LinearRegression()), (3, Ridge(3)):
        for wishes in z, None:
            fit = gsc.StackelbergRegressor(gamma=INF, ridge=ridge).fit(X, y, wishes)
            assert fit.result_.status == "optimal"
            assert fit.coef_ == pytest.approx(peer.fit(X, y).coef_)


def test_a_one_hot_group_that_can_move_is_proven_and_a_rounded_sum_is_named(providers):
    X, y, z = providers()
    z = y + (z - y) / 3
    grouped = np.column_stack([X, np.eye(3)[np.arange(60) % 3]])
    assert gsc.solve(gsc.StackelbergProblem(grouped, y, z, gamma=THREE)).status.is_proven
    table = pd.DataFrame(X, columns=list("abcd")).assign(e=X[:, 0] + 1e-10 * y)
    problem = gsc.StackelbergProblem(table, y, z, gamma=THREE)
    with pytest.warns(gsc.UnprovenWarning, match="column '[ae]' is nearly"):
        assert gsc.solve(problem).bound <= problem.objective([-1e10, 0, 0, 0, 1e10])


def test_predictions_and_responses_are_expectations(providers):
    X, y, z = providers()
    problem, model = gsc.StackelbergProblem(X, y, z, gamma=THREE), ([0.3, -1, 2, 0], 0.5)
    singles = [gsc.StackelbergProblem(X, y, z, gamma=gamma) for gamma in (0.1, 1)]
    unmoved = X @ model[0] + model[1]
    assert problem.predict(model, gamma=INF) == pytest.approx(unmoved)
    assert 3 * problem.predict(model) == pytest.approx(
        sum(p.predict(model) for p in singles) + unmoved
    )
    assert 3 * problem.respond(model) == pytest.approx(sum(p.respond(model) for p in singles) + X)
    fit = clone(gsc.StackelbergRegressor(gamma=THREE)).fit(X, y, z)
    fit = pickle.loads(pickle.dumps(fit))
    assert fit.score(X, y, z) == pytest.approx(1 - fit.result_.objective / (60 * y.var()))


@pytest.mark.parametrize("method", ["qfp", "riemannian"])
def test_gradient_methods_reach_the_optimum_and_audits_tell(providers, method):
    cost = gsc.NormCost(metric=np.eye(4) + 0.5, immutable=[1])
    problem = gsc.StackelbergProblem(*providers(), gamma=THREE, ridge=0.2, cost=cost)
    best = gsc.solve(problem)
    result = gsc.solve(problem, method, start=(best.coef + 0.1, 0))
    assert result.status == "optimal"
    assert result.coef == pytest.approx(best.coef, abs=1e-5)
    assert gsc.certify(problem, result).verdict == "optimal"
    assert gsc.certify(problem, best.coef * 1.1, best.intercept).verdict == "suboptimal"


def test_a_path_keeps_the_ridge_and_cross_validation_leaves_it_out_of_the_errors(providers):
    X, y, z = providers()
    problem = gsc.StackelbergProblem(X, y, z, gamma=THREE, ridge=2)
    train, test = np.arange(40), np.arange(40, 60)
    chosen = gsc.cross_validate_gamma(problem, [0.5, 5], folds=[(train, test)])
    fit = gsc.solve(gsc.StackelbergProblem(X[train], y[train], z[train], gamma=5, ridge=2))
    held_out = gsc.StackelbergProblem(X[test], y[test], z[test], gamma=THREE)
    assert chosen.errors[0, 1] == pytest.approx(held_out.objective(fit) / 20)


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
def test_a_search_that_is_cut_short_keeps_a_model_and_a_true_bound(providers):
    problem = gsc.StackelbergProblem(*providers(), gamma=THREE)
    best = gsc.solve(problem, tol=1e-7)
    assert best.gap <= 1e-7
    for options, status in ({"time_limit": 0}, "time_limit"), ({"callback": bool}, "interrupted"):
        result = gsc.solve(problem, **options)
        assert result.status == status
        assert result.bound <= best.objective <= result.objective


@pytest.mark.parametrize("store", [np.asarray, chunked])
def test_a_fit_that_relies_on_moves_says_so(store, recwarn):
    given = catalogue.load(next(n for n in catalogue.names("stackelberg") if "red" in n)).problem
    X, y, z = given.X[:300, :11], given.y[:300], np.maximum(given.y[:300], 6)
    with pytest.warns(gsc.ModelWarning, match="relies on providers' moves") as caught:
        result = gsc.solve(gsc.StackelbergProblem(store(X), y, z))
    unmoved = np.mean((X @ result.coef + result.intercept - y) ** 2)
    assert f"is {unmoved:,.4g}, against {y.var():,.4g} for" in str(caught[0].message)
    assert str(caught[0].message) in result.message
    assert "warnings" not in gsc.solve(gsc.StackelbergProblem(X, y, z, gamma=THREE)).details


def test_what_needs_one_sphere_or_a_dense_matrix_says_so(providers):
    problem = gsc.StackelbergProblem(*providers(), ridge=1)
    for call in socp_form, qfp.sphere_problem:
        with pytest.raises(gsc.InvalidInput, match="one γ and no ridge"):
            call(problem)
    with pytest.raises(gsc.InvalidInput, match="raise max_memory"):
        gsc.solve(problem, max_memory=100)
    with pytest.raises(gsc.InvalidInput, match="need XᵀX"):
        gsc.solve(gsc.StackelbergProblem(sp.eye_array(9000), np.ones(9000), 2, gamma=THREE))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "1 to 100 values"),
        (([1, 0],), "must be positive"),
        (([1, np.nan],), "must be positive"),
        (([1, 2], [1]), "needs 2, one per price"),
        (([1, 2], [1, -1]), "must not be negative"),
        (([1, 2], [0, 0]), "zero for every price"),
        ((pd.Series([1, 2]), pd.Series([1, 3])[::-1]), "in another order"),
    ],
)
def test_bad_prices_are_named(arguments, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.Prices(*arguments)


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
def test_a_later_stop_never_gives_a_lower_bound():
    given = catalogue.load("wine_red-floor6").problem
    problem = gsc.StackelbergProblem(given.X, given.y, given.z, gamma=THREE, ridge=0.1)
    bounds = [
        gsc.solve(problem, callback=lambda progress, n=n: progress.nodes >= n).bound
        for n in (5, 8, 15, 30)
    ]
    assert bounds == sorted(bounds)
    assert bounds[0] > 0


def test_the_only_movable_column_may_repeat_an_immutable_one():
    x, y, noise = np.random.default_rng(0).normal(size=(3, 11))
    cost = gsc.NormCost(immutable=[1])
    problem = gsc.StackelbergProblem(np.c_[x, x], y, y + noise, gamma=THREE, cost=cost)
    result = gsc.solve(problem)
    assert result.status.is_proven
    assert result.objective == pytest.approx(brute_force(problem), rel=1e-4)
