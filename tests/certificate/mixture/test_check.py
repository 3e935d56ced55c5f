"""A second checker of a mixture's certificate, at 60 digits, that follows the docs.

It shares no code with the package, and reads only a problem's public attributes. At any s, it gives
what the knots on either side prove there; no bound on an interval around s can be above that.
"""

import mpmath
import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.checking import examine

INF = np.inf


class SecondChecker:
    def __init__(self, problem):
        self.problem, (rows, self.d) = problem, problem.X.shape
        columns = [problem.X, np.ones((rows, int(problem.fit_intercept))), problem.z, problem.y]
        A = mpmath.matrix(np.column_stack(columns).tolist())
        self.gram = A.T * mpmath.diag(problem.sample_weight.tolist()) * A
        self.n = n = A.cols - 2
        self.disagreement = self.gram[n, n] - 2 * self.gram[n, n + 1] + self.gram[n + 1, n + 1]
        cost = problem.cost
        self.movable = [j for j in range(self.d) if j not in cost.immutable]
        metric = np.eye(self.d) if cost.metric is None else cost.metric
        metric = metric if cost.scale is None else np.diag(cost.scale**2)
        self.dual = mpmath.matrix(metric[np.ix_(self.movable, self.movable)].tolist()) ** -1
        gamma = problem.gamma
        self.prices = gamma if isinstance(gamma, gsc.Prices) else gsc.Prices(gamma)

    def sums(self, s):
        a = [1 / (1 + mpmath.mpf(s) / gamma) for gamma in self.prices.values]
        return [mpmath.fdot(self.prices.shares.tolist(), [x**k for x in a]) for k in (1, 2)]

    def cut(self, s, mu):
        """κ, μ and the 2 × 2 Schur complement; all zero unless the matrix is definite."""
        n, kappa = self.n, self.problem.ridge / self.sums(s)[1]
        M = self.gram[:n, :n] + kappa * mpmath.diag([1] * self.d + [0] * (n - self.d))
        for i, row in enumerate(self.movable):
            for j, column in enumerate(self.movable):
                M[row, column] += mu * self.dual[i, j]
        if min(mpmath.eigsy(M, eigvals_only=True)) <= 0:
            return 0, 0, mpmath.zeros(2)
        border = self.gram[:n, n:]
        return kappa, mu, self.gram[n:, n:] - border.T * M**-1 * border

    def bounds(self, certificate, points):
        knots = certificate.knots
        cuts = list(map(self.cut, knots.tolist(), certificate.multipliers.tolist()))
        cuts = [(0, 0, mpmath.zeros(2)), *cuts, cuts[-1]]
        for s in points:
            place, (mean, square) = knots.searchsorted(s, side="right"), self.sums(s)
            left, right = cuts[place : place + 2]
            weight, scale, kappa = mean**2 / square, square / mean, self.problem.ridge / square
            target = mpmath.matrix([1 - scale, -1])
            ends = [(target.T * S * target)[0] - mu * scale**2 * s for _, mu, S in (left, right)]
            t = min((kappa - left[0]) / (right[0] - left[0]), 1) if right[0] > left[0] else 1
            inner = max(0, ends[0], (1 - t) * ends[0] + t * ends[1])
            by_ridge = self.problem.ridge * s / max(mpmath.eigsy(self.dual, eigvals_only=True))
            yield max(weight * inner, by_ridge) + (1 - weight) * self.disagreement


def random_problem(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(14, 3))
    y = X @ random.normal(size=3) + random.normal(size=14) / 2
    z = [np.maximum(y, 0.5), random.normal(size=14), y + 3][seed % 3]
    costs = [{}, {"immutable": [2]}, {"scale": [0.5, 1, 4]}, {"metric": np.eye(3) + 0.5}]
    return gsc.StackelbergProblem(
        X * 10.0 ** random.integers(-1, 2, 3) + (1e5 if seed % 4 == 1 else 0),
        y,
        z,
        gamma=[gsc.Prices([0.1, 1, INF], [3, 2, 1]), gsc.Prices([0.05, 2]), 0.3][seed // 4],
        ridge=0.3 if seed % 2 or seed > 7 else 0,
        cost=gsc.NormCost(**costs[seed % 4]),
        fit_intercept=seed % 5 != 2,
        sample_weight=random.integers(0, 4, 14),
    )


@pytest.mark.filterwarnings("ignore::gsc_cvx.ModelWarning")
@pytest.mark.parametrize("seed", range(12))
@mpmath.workdps(60)
def test_the_second_checker_confirms_the_proof_and_every_spoilt_one(seed):
    problem, random = random_problem(seed), np.random.default_rng(seed)
    result, second = gsc.solve(problem), SecondChecker(problem)
    assert result.status == "optimal"
    knots, multipliers, edges = vars(result.certificate).values()
    points = [0, 1e30, *knots, *random.choice(edges, 30)]
    least = min(second.bounds(result.certificate, points))
    assert result.bound <= least <= result.objective * (1 + 1e-12)  # a rounded objective
    for size in 1e-6, 1e-2, 3:
        spoilt = multipliers * (1 + size * random.normal(size=len(knots)))
        for certificate in (
            gsc.MixtureCertificate(knots, spoilt, edges),
            gsc.MixtureCertificate(knots[::2], spoilt[::2], edges[::7]),
        ):
            assert gsc.verify(problem, certificate) <= result.objective
    assert gsc.verify(problem, certificate) <= min(second.bounds(certificate, points))


PROBLEM = random_problem(0)


@pytest.mark.parametrize("multiplier", [-1e300, -1e20, -3, 0, 1e-300, 5, 1e20, 1e300])
@pytest.mark.parametrize("seed", [0, 5, 11])
def test_any_knot_and_multiplier_give_a_true_bound(seed, multiplier):
    problem = random_problem(seed)
    ceiling = problem.objective(np.zeros(3))
    for knot in 0, 1e-300, 1, 1e300:
        certificate = gsc.MixtureCertificate([knot], [multiplier], [1e-320, 0.5, 1e308])
        assert 0 <= gsc.verify(problem, certificate) <= ceiling


@pytest.mark.parametrize(
    "fields",
    [
        ([], [], []),
        ([1, 2], [0], []),
        ([2, 1], [0, 0], []),
        ([-1], [0], []),
        ([1], [np.nan], []),
        ([1], [0], [INF]),
        ([1], [0], [-1]),
        ([[1]], [[0]], []),
        ("knots", [0], []),
        (np.arange(501), np.zeros(501), []),
    ],
)
def test_a_malformed_certificate_is_rejected(fields):
    with pytest.raises(gsc.InvalidCertificate):
        gsc.verify(PROBLEM, gsc.MixtureCertificate(*fields))


def test_each_problem_takes_its_own_kind_of_certificate():
    with pytest.raises(gsc.InvalidCertificate, match="needs a MixtureCertificate"):
        gsc.verify(PROBLEM, gsc.SphereCertificate(np.eye(4)[0], 0.0))


def test_a_poor_model_is_not_hidden_by_a_good_certificate():
    best = gsc.solve(PROBLEM)
    assert examine(PROBLEM, best.coef, best.intercept + 1, best.certificate).gap > 1e-2


def test_the_last_interval_reaches_the_models_beyond_every_knot():
    """Nobody moves far at these prices, so the best weight is near 2, and w = 0 is far worse."""
    x = np.array([-1.0, 0, 1])
    problem = gsc.StackelbergProblem(x[:, None], 2 * x, 2 * x, gamma=gsc.Prices([100, np.inf]))
    only_small = gsc.MixtureCertificate(np.zeros(1), np.array([10.0]), np.array([0.01]))
    assert gsc.verify(problem, only_small) <= problem.objective([2.0], 0.0) < 1e-20
