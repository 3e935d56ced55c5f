import math
import pickle
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import gsc_cvx as gsc


@parametrize_with_checks(
    [
        gsc.StrategicSVC(budget=0.1, users="adversarial"),
        gsc.StrategicSVC(budget=0, hard=True),
        gsc.StrategicSVC(budget=0, loss="logistic", penalty=gsc.Penalty(lasso=0.001)),
        gsc.StrategicSVCCV(budget=0, lams=(0.1, 0.01), cv=2),
        gsc.StrategicScorecard(budget=0, bins=4),
        gsc.StackelbergRegressor(gamma=math.inf),
        gsc.StackelbergRegressorCV(provider_gamma=math.inf, gammas=(1.0, 0.1), cv=2),
    ]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "data", "settings"),
    [
        (gsc.StrategicSVC, "people", {"budget": 0.2}),
        (gsc.StrategicSVCCV, "people", {"budget": 0.2, "cv": 2}),
        (gsc.StackelbergRegressor, "providers", {"gamma": 0.1}),
        (gsc.StackelbergRegressorCV, "providers", {"provider_gamma": 0.1}),
    ],
)
def test_a_copy_keeps_the_cost_and_the_proof(kind, data, settings, request):
    X, y, z = request.getfixturevalue(data)
    X = pd.DataFrame(X[:, :2], columns=["age", "debt"])
    model = kind(cost=gsc.NormCost(immutable=["age"]), **settings).fit(X, y, z)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(X, y, z)):
        assert (copy.predict(X, z) == model.predict(X, z)).all()
        bound = gsc.verify(copy.make_problem(X, y, z), copy.certificate_)
        assert bound == pytest.approx(model.result_.objective, rel=1e-4)


def test_scikit_learn_loads_on_first_use():
    code = (
        "import sys, gsc_cvx; assert 'sklearn' not in sys.modules; "
        "assert not hasattr(gsc_cvx, 'SVC'); gsc_cvx.StrategicSVC; assert 'sklearn' in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
