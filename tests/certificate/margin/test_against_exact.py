"""The checker never returns a better bound than the same certificate is worth exactly."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate.exact.errors import Rejected
from gsc_cvx.certificate.margin import duals, shifts
from gsc_cvx.checking import examine
from tests.certificate.margin.samples import (
    certificate_of,
    changed,
    comb,
    corrupt,
    exact_checker,
    from_duals,
    solved_form,
)
from tests.margin.brute import WIDE, Case, random_case, wide_case

pytestmark = pytest.mark.filterwarnings("error", "ignore:Solution may be inaccurate")

COSTS = ["", "p1", "pinf", "scale budgets", "metric", "immutable", "pinf scale immutable"]
OPEN = {"lower": np.full(2, -np.inf), "upper": np.full(2, np.inf)}


def compare(case, problem, exact, certificate):
    """Both bounds, or None if the checker refuses. It may accept only what the other accepts."""
    try:
        bound = gsc.verify(problem, certificate)
    except gsc.InvalidCertificate:
        return None
    worth = Fraction(exact.bound(certificate))
    assert case.loss(bound) <= case.loss(worth)
    return bound, float(worth)


def awkward(case, rng):
    """The same kind of problem in other units, far from zero, or with uneven columns."""
    unit = 10.0 ** rng.choice([0, 0, -8, 8, -60, 60])
    X = case.X * 10.0 ** rng.choice([0, 0, 0, -6, 6], case.X.shape[1])
    X = (X + rng.choice([0, 0, 7, 1e9]) * rng.normal(size=X.shape[1])) * unit
    lam = case.lam and min(case.lam * unit**2, 1e100)
    return replace(case, X=X, budget=case.budget * unit * rng.choice([0, 1, 1, 1e6]), lam=lam)


def random_certificate(case, rng):
    rows, movable = len(case.y), case.X.shape[1] - len(case.immutable)
    weights = np.ones(rows) if case.weights is None else case.weights
    count = rng.integers(1, 4)
    sizes = 10.0 ** -rng.choice([0, 0, 1, 3, 8, 15, 140], (count, 1))
    alphas = sizes * rng.random((count, rows)) * (rng.random((count, rows)) < 0.7)
    alphas *= 10.0 ** rng.choice([0, 90]) if case.is_hard else weights / weights.sum()
    tree = {"leaf_dual": [count - 1]}
    if movable and case.p == 1:
        tree = {"leaf_dual": rng.integers(count, size=2 * movable), "leaf_mu": [1] * 2 * movable}
    elif movable and count > 1:
        cuts = [(rng.integers(movable), value) for value in np.sort(rng.uniform(-1, 1, count - 1))]
        mus = np.abs(case.X).max() * 10.0 ** rng.integers(-3, 3, count)
        tree = comb(cuts, rng.integers(count, size=count), mus)
    if movable and case.p == 2 and rng.random() < 0.5:
        turn = np.linalg.qr(rng.normal(size=(movable, movable)))[0]
        tree["basis"] = turn * (1 - rng.choice([0, 1e-7]))
    return from_duals(*alphas, **tree)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("cost", COSTS)
def test_made_up_certificates_on_awkward_data(cost, hard):
    for seed in range(25):
        rng = np.random.default_rng([seed, hard, *cost.encode()])
        case = awkward(random_case(seed, hard, cost=cost.split()), rng)
        problem = (replace(case, X=sp.csr_array(case.X)) if seed % 5 == 0 else case).problem()
        exact = exact_checker(problem)
        for _ in range(3):
            assert compare(case, problem, exact, random_certificate(case, rng))


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("cost", COSTS)
def test_real_certificates_and_their_corruptions(cost, hard):
    accepted = 0
    for seed, features in enumerate([2, 2, 3]):
        rng = np.random.default_rng([seed, hard, *cost.encode()])
        case = random_case(9000 + seed, hard, users="aligned", features=features, cost=cost.split())
        case = replace(case, X=case.X / 2, budget=case.budget + 2)  # most relaxations are loose
        problem = case.problem()
        exact, result = exact_checker(problem), gsc.solve(problem, tol=0.01)
        bound, worth = compare(case, problem, exact, result.certificate)
        assert bound == pytest.approx(worth, rel=1e-9, abs=1e-11)
        for _ in range(35):
            if bounds := compare(case, problem, exact, corrupt(result.certificate, rng)):
                accepted += 1
                assert case.loss(bounds[1]) <= case.loss(result.objective) + 1e-12
        # A certificate of other data.
        other = replace(case, X=case.X + rng.normal(size=case.X.shape))
        _, worth = compare(
            other, other.problem(), exact_checker(other.problem()), result.certificate
        )
        assert other.loss(worth) <= other.loss(other.optimum()) + 1e-12
    assert accepted > 30


@pytest.mark.parametrize("hard", [False, True])
def test_errors_do_not_build_up_over_thousands_of_duals(hard):
    rng, count = np.random.default_rng(0), 4500
    case = replace(random_case(3, hard, features=2), weights=None, lam=None if hard else 1e3)
    rows, problem = len(case.y), case.problem()
    certificate = gsc.MarginCertificate(
        np.arange(0, 2 * count + 1, 2),
        rng.integers(rows, size=2 * count),
        rng.random(2 * count) / rows,
    )
    exact = exact_checker(problem)
    for dual in (2047, 2048, count - 1):
        bound, worth = compare(case, problem, exact, changed(certificate, leaf_dual=[dual]))
        assert bound == pytest.approx(worth, rel=1e-12, abs=0)


def test_products_that_underflow_before_a_large_scale():
    y = np.array([-1.0, 1.0])
    case = Case(1e-175 * y[:, None], y, y, budget=np.array([0, 0]), scale=np.array([1e30]))
    problem = case.problem()
    assert compare(case, problem, exact_checker(problem), from_duals([2e-150, 2e-150]))


def test_the_exact_checker_finds_bounds_worked_by_hand():
    y = np.array([1.0, -1, 1])
    exact = exact_checker(gsc.SoftMarginProblem([[0], [1], [3]], y, y, lam=0.125))
    # Σα = ⅛, c·α = ¼ and g = −1/16. So σ is 5/16, and a quarter of α does better.
    alpha = [1 / 16, 1 / 16, 0]
    assert exact.bound(from_duals(alpha)) == 0
    quarter = np.divide(alpha, 4)
    assert exact.bound(from_duals(quarter)) == 1 / 32 - 2 * (5 / 64) ** 2
    with pytest.raises(Rejected):
        exact.bound(from_duals([1, 1, 0]))


@pytest.mark.parametrize("p", [2, np.inf])
@pytest.mark.parametrize("seed", range(6))
def test_small_boxes_are_worth_what_the_exact_checker_says(seed, p):
    """Two duals with opposite g on boxes that face away from them, so that the boxes decide."""
    rng = np.random.default_rng(seed)
    turn = np.array([[0.6, -0.8], [0.8, 0.6]]) if p == 2 else np.eye(2)
    point = turn @ [1, rng.uniform(-0.3, 0.3)]
    y = np.array([-1.0, -1, 1, 1])
    case = Case(np.outer([-1, 1, -1, 1], point), y, y, p=p)
    tree = comb([(0, rng.uniform(-0.3, 0.3))], [0, 1], rng.uniform(0.05, 0.3, 2))
    tree |= {"basis": turn} if p == 2 else {}
    certificate = from_duals([0.5, 0, 0, 0.5], [0, 0.5, 0.5, 0], **tree)
    bound, worth = compare(case, case.problem(), exact_checker(case.problem()), certificate)
    assert bound == pytest.approx(worth, rel=1e-12)


def in_other_units(case, rng):
    """The same problem with every length multiplied by one factor, and perhaps a large offset."""
    unit = 2.0 ** rng.choice([0, -30, 30, -100, 100])
    powers = {"ridge": 2, "lasso": 1, "norm": 1}
    changes = {"penalty": {k: v * unit ** powers.get(k, 0) for k, v in case.penalty.items()}}
    if "matrix" in case.constraints:
        matrix = case.constraints["matrix"] * np.append([unit] * case.X.shape[1], 1)
        changes["constraints"] = case.constraints | {"matrix": matrix}
    if case.box:
        limits = {name: case.box[name] * unit for name in ("lower", "upper")}
        changes["box"] = case.box | limits
    X, lam = (case.X + rng.choice([0, 0, 1e7])) * unit, case.lam and case.lam * unit**2
    return replace(case, X=X, budget=case.budget * unit, lam=lam, **changes)


def near(alpha, case, rng):
    """A tree of duals about α, with some rows dropped and the rest out of balance."""
    count, movable = rng.integers(1, 4), len(case.movable)
    noise = 10.0 ** -rng.choice([0.3, 2, 8, 15], (count, 1)) * rng.random((count, len(alpha)))
    alphas = alpha * (1 - noise) * (rng.random(noise.shape) < 0.95)
    if not movable or count == 1 or case.p == 1:
        return from_duals(*alphas, leaf_dual=[count - 1])
    cuts = [(rng.integers(movable), value) for value in np.sort(rng.choice([0, 0.5], count - 1))]
    return from_duals(*alphas, **comb(cuts, rng.permutation(count), rng.random(count) / 10))


@pytest.mark.parametrize(("hard", "terms"), WIDE)
def test_every_term_is_worth_what_the_exact_checker_says(hard, terms):
    rng = np.random.default_rng([hard, *terms.encode()])
    case = wide_case(7, hard, terms.split(), users="noisy", features=2)
    case = replace(case, budget=case.budget / 4)  # so that the relaxation proves something
    problem, exact = case.problem(), exact_checker(case.problem())
    certificate = certificate_of(solved_form(problem))
    alpha = np.bincount(certificate.rows, np.maximum(certificate.values, 0), exact.rows)
    for one in [certificate, *(near(alpha, case, rng) for _ in range(5))]:
        bound, worth = compare(case, problem, exact, one)
        assert bound == pytest.approx(worth, rel=1e-8, abs=1e-9) or bound > worth > 1
    assert hard or gsc.verify(problem, certificate) > 0
    optimum = case.optimum()
    for _ in range(12):
        if bounds := compare(case, problem, exact, corrupt(near(alpha, case, rng), rng)):
            assert case.loss(max(bounds[1], 0)) <= case.loss(optimum) + 1e-7
    for _ in range(3):
        other = in_other_units(case, rng)
        assert compare(
            other, other.problem(), exact_checker(other.problem()), near(alpha, case, rng)
        )


@pytest.mark.parametrize("terms", ["", "mixture lasso", "box mixture", "scale signs"])
@pytest.mark.parametrize("loss", ["squared_hinge", "logistic"])
def test_a_point_stands_for_the_slopes_there(loss, terms):
    case = wide_case(1, False, [loss, *terms.split()], users="adversarial", features=2)
    case = replace(case, X=case.X + 100, fit_intercept=True, box=case.box and case.box | OPEN)
    problem, form = case.problem(), solved_form(case.problem())
    w, t = form.coef.value, form.reach.value
    t = np.append(t + w[case.movable], t - w[case.movable]) / 2 if case.box else t
    best = np.r_[w, form.intercept.value, t]
    alpha = np.concatenate([0 * form.rows.dual_value, *(rows.dual_value for rows in form.terms)])
    for dual, points in (0, [best, 0 * best]), (1, [0 * best, best]):
        certificate = from_duals(alpha, alpha, points=points, leaf_dual=[dual])
        worth = float(exact_checker(problem).bound(certificate))
        assert gsc.verify(problem, certificate) == pytest.approx(worth, rel=1e-9)
        assert worth == pytest.approx(form.program.value, rel=1e-3)


@pytest.mark.parametrize("terms", ["lasso signs", "logistic rules", "box mixture"])
def test_duals_carry_over_from_run_to_run(terms, monkeypatch):
    monkeypatch.setattr(duals, "_RUN", 3)
    rng, case = np.random.default_rng(0), wide_case(2, False, terms.split(), features=2)
    case = replace(case, lam=1e3, weights=None, shares=None if "box" not in terms else np.ones(3))
    problem, exact = case.problem(), exact_checker(case.problem())
    rows, values = rng.integers(exact.rows, size=80), rng.random(80) / exact.users
    certificate = gsc.MarginCertificate(np.arange(0, 81, 10), rows, values)
    for dual in range(1, 8):
        bound, worth = compare(case, problem, exact, changed(certificate, leaf_dual=[dual]))
        assert 0 < bound == pytest.approx(worth, rel=1e-11)


@pytest.mark.parametrize("changes", [1, 12])
def test_hard_duals_are_the_same_whether_few_rows_change_or_all(changes, monkeypatch):
    """Rows repeat, and fall to zero."""
    monkeypatch.setattr(duals, "_BATCH_ENTRIES", 8)
    monkeypatch.setattr(duals, "_RUN", 6)
    rng, case = np.random.default_rng(1), random_case(4, True, features=2)
    case = replace(case, fit_intercept=False)  # so that both checkers have one ceiling
    problem, size = case.problem(), 12 + 11 * changes
    values = rng.random(size) * (rng.random(size) < 0.8)
    rows = rng.integers(len(case.y), size=size)
    certificate = gsc.MarginCertificate(np.r_[0, 12 : size + 1 : changes], rows, values)
    for dual in range(12):
        last = changed(certificate, leaf_dual=[dual])
        bound, worth = compare(case, problem, exact_checker(problem), last)
        assert bound == pytest.approx(worth, rel=1e-11)


@pytest.mark.parametrize(
    ("hard", "terms"), [(True, "box"), (False, "box mixture"), (False, "box logistic lasso")]
)
def test_a_box_on_sparse_data_need_not_be_written_out(hard, terms, monkeypatch):
    monkeypatch.setattr(duals, "_BATCH_ENTRIES", 8)
    rng, case = np.random.default_rng(0), wide_case(5, hard, terms.split(), features=3)
    X = sp.csr_array(np.where(np.abs(case.X) < 0.7, 0, case.X))
    problem = replace(case, X=X, lam=None if hard else 10.0).problem()
    exact, model = exact_checker(problem), (rng.normal(size=3), 0.0)
    alpha = rng.random(exact.users) / exact.users / 20
    tree = comb([(0, 0)], [0, 1])
    certificate = from_duals(alpha, alpha * (np.arange(len(alpha)) != 1), **tree)
    written_out = examine(problem, *model, certificate)
    monkeypatch.setattr(shifts, "_FEW_ENTRIES", 0)
    found = examine(problem, *model, certificate)
    assert case.loss(found.bound) <= case.loss(exact.proven_bound(certificate))
    assert found.bound == pytest.approx(written_out.bound, rel=1e-11) != 0
    assert found.objective == pytest.approx(written_out.objective, rel=1e-13)
    assert found.objective_error >= written_out.objective_error
    assert found.floor >= written_out.floor


@pytest.mark.parametrize("rows", [1, 5, 256, 70_000])
@pytest.mark.parametrize("size", [0, 3, 200])
def test_duals_written_out_in_full_are_those_that_the_changes_give_in_turn(rows, size):
    rng = np.random.default_rng(rows + size)
    alpha, places = rng.random(rows), rows - 1 - rng.integers(min(rows, 9), size=size) ** 2 % rows
    changes = duals.Changes(7, np.sort(rng.integers(7, size=size)), places, rng.random(size))
    expected = np.tile(alpha, (7, 1))
    for dual, row, value in zip(changes.duals, changes.rows, changes.values, strict=True):
        expected[dual:, row] = value
    assert np.array_equal(duals._in_full(alpha, changes), expected)
    assert np.array_equal(alpha, expected[-1])
