import mpmath
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.certificate.sphere.check import proven_bound
from gsc_cvx.checking import examine
from gsc_cvx.driver.methods.sphere import certificate_at
from gsc_cvx.problem import prepare
from gsc_cvx.sphere.arrowhead import GammaFamily

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")

OUTSIDE = gsc.SphereProblem(np.diag([1, 2]), [1.2, 2])  # 0.52 at (0.6, 0.8), with μ = 1


def precise(array):
    return mpmath.matrix(np.asarray(array, dtype=float).tolist())


def optimum(L, b):
    """The dual function's maximum, by bisection on its slope, from mpmath matrices."""
    values, vectors = mpmath.eigsy(L.T * L)
    pairs = [(e - values[0], q**2) for e, q in zip(values, vectors.T * (L.T * b), strict=True)]
    low, high = mpmath.mpf(10) ** -60 * (1 + values[-1]), 1 + mpmath.norm(L.T * b)
    for _ in range(130):
        middle = mpmath.sqrt(low * high)
        is_long = sum(square / (gap + middle) ** 2 for gap, square in pairs) > 1
        low, high = (middle, high) if is_long else (low, middle)
    return (b.T * b)[0] + values[0] - high - sum(square / (gap + high) for gap, square in pairs)


def awkward(seed):
    """L and b with a chosen spectrum, and a chosen part of b along its lowest vectors."""
    rng = np.random.default_rng(seed)
    singular = np.geomspace(1, 10.0 ** -rng.choice([1, 3, 6, 9, 12]), 5)
    lowest = rng.choice([1, 2, 3])
    singular[-lowest:] = singular[-1] * rng.choice([0, 1, 1])
    left, right = np.linalg.qr(rng.normal(size=(8, 8)))[0], np.linalg.qr(rng.normal(size=(5, 5)))[0]
    b = rng.normal(size=8) * np.append(singular, [rng.choice([0, 1e-4, 1])] * 3)
    b[5 - lowest : 5] *= rng.choice([0, 1e-12, 1e-6, 1])
    scale = rng.choice([1e-8, 1, 1e8])
    return scale * left[:, :5] * singular @ right, scale * left @ b * rng.choice([0.1, 3])


@pytest.mark.parametrize("first_seed", range(0, 160, 40))
@mpmath.workdps(90)
def test_awkward_problems_agree_with_high_precision_or_are_unproven(first_seed):
    proven = 0
    for seed in range(first_seed, first_seed + 40):
        L, b = awkward(seed)
        truth, rounding = optimum(precise(L), precise(b)), (1e-13 * np.linalg.norm(L)) ** 2
        for method in ("krylov", "auto"):
            result = gsc.solve(gsc.SphereProblem(L, b), method)
            assert result.bound <= max(truth, 0), (seed, method)
            if result.status == "optimal":
                achieved = mpmath.norm(precise(L) * precise(result.coef) - precise(b)) ** 2
                assert achieved - truth <= (result.gap + 1e-14) * achieved + rounding, seed
        proven += result.status == "optimal"
    assert proven >= 32


@pytest.mark.parametrize("seed", range(12))
@mpmath.workdps(90)
def test_no_stackelberg_certificate_proves_too_much(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 4)) * 10.0 ** rng.integers(-3, 4, 4) + rng.choice([0, 1e6])
    y, z = rng.normal(size=(2, 12)) * rng.choice([1e-3, 1, 1e3])
    weights, cost = rng.integers(1, 4, 12) ** 2, gsc.NormCost(immutable=[3])
    problem = gsc.StackelbergProblem(X, y, z, gamma=0.25, cost=cost, sample_weight=weights)
    roots = precise(np.diag(np.sqrt(weights)))
    free = roots * precise(np.column_stack([X[:, 3], np.ones(12)]))
    project = (mpmath.eye(12) - free * (free.T * free) ** -1 * free.T) * roots
    L = project * precise(np.column_stack([X[:, :3] / 4, z / 2]))
    truth = optimum(L, project * (precise(y) - precise(z / 2)))
    for result in gsc.solve(problem), *gsc.solve_gamma_path(problem, [0.25]):
        assert truth * (1 - 1e-6) <= result.bound <= truth
    point, multiplier = result.certificate.point, result.certificate.multiplier
    form = prepare(problem)
    on_path = GammaFamily(form).form_at(0.25)
    for size in np.geomspace(1e-14, 0.3, 14):
        noise = size * rng.normal(size=5)
        changed = gsc.SphereCertificate(point + noise[:4], multiplier * (1 + noise[4]))
        assert gsc.verify(problem, changed) <= truth
        assert proven_bound(on_path, changed) <= truth


@pytest.mark.parametrize(
    ("point", "multiplier"),
    [
        ([np.nan, 0.8], 1),
        ([0.6, 0.8], np.nan),
        ([0.6, 0.8], np.inf),
        ([0.6, 0.8], [1, 1]),
        ([0.6, 0.8, 0], 1),
        ([1e90, 0], 1),
        ("point", 1),
        ([0.6, 0.8], None),
    ],
)
def test_a_malformed_certificate_is_rejected(point, multiplier):
    with pytest.raises(gsc.InvalidCertificate):
        gsc.verify(OUTSIDE, gsc.SphereCertificate(point, multiplier))


@pytest.mark.parametrize("multiplier", [-1e300, -1e20, -4, -1, 0, 1, 5, 1e20, 1e300])
@pytest.mark.parametrize("point", [[0.6, 0.8], [0.2, 4 / 9], [0, 0], [-0.6, -0.8], [1.2, 1]])
def test_any_point_and_multiplier_give_a_true_bound(point, multiplier):
    assert 0 <= gsc.verify(OUTSIDE, gsc.SphereCertificate(np.array(point), multiplier)) <= 0.52


def test_a_point_off_the_sphere_is_never_optimal():
    best = gsc.solve(OUTSIDE)
    for coef in ([0.2, 4 / 9], [1.2, 1], best.coef * 1.00001, [0, 0]):
        assert examine(OUTSIDE, coef, 0, best.certificate).status(0.5) == "unproven"
    single = best.coef.astype(np.float32)
    assert examine(OUTSIDE, single, 0, best.certificate).status(1e-9) == "optimal"


def test_a_stationary_point_that_is_not_global_is_not_proven():
    problem = gsc.SphereProblem(np.diag([1, 3]), [0, 1.6])
    certificate = certificate_at(prepare(problem), np.array([0.0, 1.0]))
    assert certificate.multiplier == pytest.approx(-4.2)
    found = examine(problem, [0, 1], 0, certificate)
    assert found.objective == pytest.approx(1.96)
    assert found.bound <= 0.68


def test_a_certificate_of_other_data_gives_a_true_bound():
    other = gsc.SphereProblem(np.eye(2), [0.3, -0.4])
    assert gsc.verify(other, gsc.solve(OUTSIDE).certificate) <= 0.25


def test_an_optimal_model_certifies_itself(providers):
    for problem in OUTSIDE, gsc.StackelbergProblem(*providers()):
        best = gsc.solve(problem)
        certificate = certificate_at(prepare(problem), best.coef)
        assert examine(problem, best.coef, best.intercept, certificate).gap < 1e-8


def test_a_poor_intercept_is_not_hidden_by_a_good_certificate(providers):
    problem = gsc.StackelbergProblem(*providers())
    best = gsc.solve(problem)
    assert examine(problem, best.coef, best.intercept + 1, best.certificate).gap > 1e-3


def test_one_huge_column_does_not_excuse_a_poor_point():
    problem = gsc.SphereProblem(np.diag([1e18, 1, 2]), [0, 1.2, 2])
    best = gsc.SphereCertificate(np.array([0, 0.6, 0.8]), 1.0)
    assert examine(problem, [0, 0.8, 0.6], 0, best).status(1e-4) == "unproven"


def test_claiming_the_pole_does_not_make_a_problem_unattained(providers):
    X, y, z = providers()
    pole = gsc.SphereCertificate(np.eye(5)[-1], 0.0)
    for labels in (y, z), (X[:, 0], X[:, 0]):
        assert examine(gsc.StackelbergProblem(X, *labels), np.ones(4), 0, pole).outcome is None
