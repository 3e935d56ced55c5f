import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gsc_cvx as gsc

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(120, 4)), columns=["age", "income", "debt", "noise"])
Y = np.where(X @ [1, 1, 0.5, 0] + random.normal(size=120) > 0.5, "yes", "no")
X["noise"] *= 0.2
BOX = gsc.BoxCost(up={"income": 1}, down={"debt": 1}, lower={"debt": -1})


def test_unmoved_users_get_scikit_learns_probabilities(routing):
    ours = gsc.StrategicSVC(loss="logistic", lam=0.05, budget=0, class_weight="balanced", tol=1e-9)
    theirs = LogisticRegression(C=1 / (2 * 0.05 * 120), class_weight="balanced", tol=1e-10)
    # Balancing multiplies the odds of "yes" by the ratio of the classes' sizes.
    inflated = theirs.fit(X, Y).predict_proba(X) * [np.sum(Y == "no"), np.sum(Y == "yes")]
    expected = inflated / inflated.sum(axis=1, keepdims=True)
    pipeline = make_pipeline(ours).fit(X, Y)
    assert pipeline.predict_proba(X) == pytest.approx(expected, abs=1e-4)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert (pipeline.predict_proba(X, z="no", budget=1)[:, 1] < expected[:, 1]).all()
    assert not hasattr(gsc.StrategicSVC(), "predict_proba")


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("users", ["gaming", "aligned"])
def test_a_lassos_zeros_are_exact(loss, users):
    settings = {"lam": 0, "budget": 0.1, "loss": loss, "users": users}
    settings["wants"] = "yes" if users == "gaming" else None
    coef = gsc.StrategicSVC(penalty=gsc.Penalty(lasso=0.1), **settings).fit(X, Y).coef_[0]
    assert coef[3] == 0
    assert coef[:2].all()


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_signs_by_name(hard):
    rule = gsc.Constraints(nonpositive="debt")
    model = gsc.StrategicSVC(hard=hard, budget=0.3, wants="yes", constraints=rule).fit(X, Y)
    assert model.coef_[0, 2] <= 0
    with pytest.raises(gsc.InvalidInput, match=r"breaks a constraint.*'debt' may not be positive"):
        gsc.certify(model.make_problem(X, Y), LogisticRegression().fit(X, Y))


def test_a_hard_margin_has_no_loss():
    with pytest.raises(gsc.InvalidInput, match="no loss or penalty"):
        gsc.StrategicSVC(budget=0, hard=True, loss="logistic").fit(X, Y)


@pytest.mark.parametrize("model", [gsc.StrategicSVC(), gsc.StrategicSVCCV(lams=[0.1, 0.01], cv=2)])
def test_limits_and_unknown_budgets(model):
    model.set_params(wants="yes", cost=BOX, budget=gsc.Budgets([0, 0.5, 1])).fit(X, Y)
    assert model.result_.status == "optimal"
    each = [np.mean(model.predict(X, "yes", budget=budget) == Y) for budget in (0, 0.5, 1)]
    assert model.score(X, Y) == pytest.approx(np.mean(each))
    reported = pd.DataFrame(model.respond(X).points, columns=X.columns)
    assert (model.predict(reported) == model.predict(X, "yes")).all()
    assert reported.age.equals(X.age)


def test_a_fit_warns_of_a_model_that_approves_nobody():
    with pytest.warns(gsc.ModelWarning, match="'yes' to none of the 120 rows"):
        gsc.StrategicSVC(budget=9, wants="yes").fit(X, Y)


@pytest.mark.parametrize("name", ["svc", "svc_cv"])
def test_a_released_pickle_has_the_new_parameters(name):
    fixture = Path(__file__).parents[1] / "released" / "fixtures" / "d357b94.pickle"
    with warnings.catch_warnings(action="ignore"):  # of scikit-learn's version
        old = pickle.loads(pickle.loads(fixture.read_bytes())["estimators"][name])
    rows = X.to_numpy()[:, :3]
    assert old.get_params()["loss"] == "hinge"
    assert old.score(rows, old.predict(rows, 1)) == 1
    again = clone(old).set_params(loss="logistic").fit(rows, np.where(Y == "yes", 1, -1))
    assert (again.result_.status, again.wants, again.budget) == ("optimal", 1, 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"budget": 0.2, "cost": gsc.QuadraticCost(immutable=["age"])},
        {"budget": gsc.Budgets.worst_of([0, 0.5])},
        {"budget": 0.2, "cost": gsc.NormCost(np.inf), "penalty": gsc.Penalty(dual_norm=0.05)},
    ],
)
def test_the_fields_other_users(settings):
    model = gsc.StrategicSVCCV(lams=[0.1, 0.01], cv=2, wants="yes", loss="logistic", **settings)
    weights, scores = model.fit(X, Y).coef_[0], model.decision_function(X)
    if "penalty" in settings:
        gains = [0.2 * np.abs(weights).sum()]
    elif "cost" in settings:
        gains = [0.2 * weights[1:] @ weights[1:]]
    else:
        gains = [0, 0.5 * np.linalg.norm(weights)]
    worst = min(np.mean((scores + gain >= 0) == (Y == "yes")) for gain in gains)
    assert model.result_.status == "optimal"
    assert model.score(X, Y) == pytest.approx(worst)
    assert gsc.evaluate(model, X, Y, "yes").after.accuracy == pytest.approx(worst)


def test_a_mixture_in_which_only_some_rows_move():
    budget = gsc.Budgets([0, 0.5 * (Y == "no")])
    model = gsc.StrategicSVCCV(lams=[0.1, 0.01], cv=2, wants="yes").fit(X, Y, budget=budget)
    gamed = np.where(Y == "no", model.predict(X, "yes", budget=0.5), model.predict(X))
    expected = np.mean([gamed == Y, model.predict(X) == Y])
    assert gsc.evaluate(model, X, Y, "yes", budget=budget).after.accuracy == pytest.approx(expected)
    with pytest.raises(gsc.InvalidInput, match="budget for each row"):
        gsc.evaluate(model, X, Y, "yes")
