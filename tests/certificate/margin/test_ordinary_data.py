"""Data as people bring it gets its proof, although rounding is large beside what must be shown."""

import numpy as np
import pytest

import gsc_cvx as gsc
from benchmarks.svm_rounding import problem_of

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.ModelWarning")

# Each of these seeds once ended without a proof, but for those of the first family.
SEEDS = {
    "raw units": [0, 1, 2],
    "one-hot groups": [59, 228],
    "tiny weights": [190, 209],
    "pure lasso": [0, 4, 6, 24, 30, 53, 57, 150],
    "inseparable": [51, 145],
}


@pytest.mark.parametrize(("family", "seed"), [(f, seed) for f in SEEDS for seed in SEEDS[f]])
def test_a_case_of_the_sweeps_is_proven(family, seed):
    result = gsc.solve(problem_of(family, seed))
    assert result.status.is_proven, result.message


@pytest.mark.parametrize("seed", range(3))
def test_many_rows_with_immutable_columns_are_proven_not_separable(seed):
    rng = np.random.default_rng(seed)
    X, z = rng.normal(size=(1000, 6)), rng.choice([-1, 1], 1000)
    cost = gsc.NormCost(immutable=[2, 3, 4, 5])
    problem = gsc.HardMarginProblem(X, np.sign(X[:, 0] + X[:, 5]), z, budget=1, cost=cost)
    assert gsc.solve(problem).status == "not_separable"


@pytest.mark.parametrize("C", [1, 1000])
def test_a_converged_lasso_on_sums_of_money_is_audited_as_optimal(C):
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(3000, 4))) * [1e6, 1e4, 1, 1e-2]
    y = X @ [1e-6, -1e-4, 0.5, 0] + rng.logistic(size=3000) > 0
    # scikit-learn has moved the choice of the penalty from one argument to another.
    lasso = {"penalty": "l1"} if LogisticRegression().penalty == "l2" else {"l1_ratio": 1}
    model = LogisticRegression(C=C, solver="liblinear", tol=1e-8, random_state=0, **lasso).fit(X, y)
    assert gsc.certify(gsc.problem_like(model, X, y, True, budget=0), model).verdict == "optimal"
