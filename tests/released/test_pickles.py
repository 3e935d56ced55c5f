"""Whatever a released commit pickled must load, and still work."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import gsc_cvx as gsc

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.pickle"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def load(request):
    groups = pickle.loads(request.param.read_bytes())
    return lambda group: {name: pickle.loads(each) for name, each in groups[group].items()}


@pytest.mark.parametrize("group", ["unsolved", "solved"])
def test_problems_have_the_optimum_that_was_found_then(load, group):
    results = load("results")
    for name, problem in load(group).items():
        old = results[name]
        assert old.status is gsc.Status.OPTIMAL
        assert gsc.verify(problem, old.certificate) == pytest.approx(old.bound, rel=1e-7)
        assert problem.objective(old.coef, old.intercept) == pytest.approx(old.objective)
        again = gsc.solve(pickle.loads(pickle.dumps(problem)))
        assert again.status == "optimal"
        assert again.objective == pytest.approx(old.objective, rel=1e-4)


def test_estimators_predict_and_fit_again(load):
    data, expected = load("data"), load("predictions")
    for name, estimator in load("estimators").items():
        assert estimator.predict(data["X"]) == pytest.approx(expected[name])
        assert estimator.predict(data["X"], z=data["y"]).shape == (24,)
        assert estimator.result_.status == "optimal"
        assert type(estimator).__name__ in repr(estimator)
        assert estimator.fit(data["X"], data["y"], z=1).result_.status.is_proven


def test_everything_else_is_whole(load):
    others, X = load("others"), load("data")["X"]
    soft, optimum = load("solved")["soft"], load("results")["soft"].objective
    assert others["audit"].best.objective == pytest.approx(optimum, rel=1e-4)
    assert others["saved"].verify(soft).objective == pytest.approx(optimum, rel=1e-4)
    assert others["selection"].mean_errors.shape == (2,)
    assert others["progress"].gap == 0.5
    assert gsc.certify(soft, others["training"]).verdict == "suboptimal"
    assert gsc.solve(others["instance"].problem).status.is_proven
    assert isinstance(others["alignment"].aligned, bool)
    assert "plot" in str(others["error"])
    for name in ("response", "misinformed", "experience"):
        assert np.array_equal((others[name].points != X).any(axis=1), others[name].moved)
        assert (others[name].distance >= 0).all()
