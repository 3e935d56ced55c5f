"""Units, cut-offs, scorers and the way out of this package."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc
from gsc_cvx.estimators import model_like

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(150, 2)) * [800, 2] + [3000, 5], columns=["income", "debt"])
TARGET = (X.income - 3000) / 800 - (X.debt - 5) / 2 + random.normal(size=150)
Y = np.where(TARGET > 0.7, "approve", "deny")
USERS = {"wants": "approve", "budget": 1, "cost": gsc.BoxCost(up={"income": 300})}
RICHER = X.assign(income=X.income + 300)
TABLE = X.assign(
    debt=X.debt.mask(X.debt > 8).mask(X.debt < 2, -999),
    purpose=np.where(TARGET + random.normal(size=150) > 1, "car", random.choice(["tv", None], 150)),
)


def test_standardizing_changes_the_penalty_and_not_the_units():
    rule = {"matrix": {"debt": 1, "intercept": 0.01}, "upper": 0.2}
    model = gsc.StrategicSVC(standardize=True, constraints=gsc.Constraints(**rule), **USERS).fit(
        X, Y
    )
    assert model.coef_[0, 1] + 0.01 * model.intercept_[0] == pytest.approx(0.2)
    model.set_params(constraints=None).fit(X, Y)
    room = gsc.BoxCost(up={0: 300 / X.income.std(ddof=0)})
    by_hand = make_pipeline(StandardScaler(), gsc.StrategicSVC(**USERS | {"cost": room})).fit(X, Y)
    assert model.decision_function(X) == pytest.approx(by_hand.decision_function(X), abs=1e-6)
    assert gsc.certify(model.make_problem(X, Y), model, proof=model).verdict == "optimal"
    for each in model, by_hand:
        found = gsc.evaluate(each, X, Y, "approve")
        assert found.after.accuracy == pytest.approx(np.mean(model.predict(RICHER) == Y))
        assert 50 < found.features[0].mean_change < 300
    with pytest.raises(gsc.InvalidInput, match="model_like"):
        gsc.evaluate(model.result_, X, Y, "approve", budget=1)
    again = gsc.solve(model.make_problem(X, Y), tol=1e-9)
    assert model_like(model, again).decision_function(X) == pytest.approx(
        model.decision_function(X), abs=1e-2
    )


def test_a_standardized_ridge_is_scikit_learns():
    model = gsc.StackelbergRegressor(gamma=np.inf, ridge=40, standardize=True).fit(X, TARGET)
    expected = make_pipeline(StandardScaler(), Ridge(40)).fit(X, TARGET).predict(X)
    assert model.predict(X) == pytest.approx(expected, abs=1e-5)
    again = gsc.solve(model.make_problem(X, TARGET))
    assert model_like(model, again).predict(X) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(gsc.InvalidInput, match="model_like"):
        gsc.evaluate(model.result_, X, TARGET, 0, gamma=1)
    assert (model.to_sklearn().predict(X) == model.predict(X)).all()


def test_a_regressor_needs_z_and_brings_its_price():
    with pytest.raises(gsc.InvalidInput, match="needs z"):
        gsc.StackelbergRegressor(gamma=1).fit(X, TARGET)
    model = gsc.StackelbergRegressor(gamma=0.3).fit(X, TARGET, 2.0)
    error = metrics.mean_squared_error(TARGET, model.predict(X, 2.0))
    assert gsc.evaluate(model, X, TARGET, 2.0).errors == pytest.approx([error])
    assert gsc.scorer("neg_mean_squared_error")(model, X, TARGET) == pytest.approx(-error)
    with pytest.raises(gsc.InvalidInput, match="give gamma"):
        gsc.evaluate(model.to_sklearn(), X, TARGET, 2.0)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("cutoff", [None, gsc.Cutoff(approve=0.2)])
def test_the_deployed_rule_leaves_as_plain_objects(loss, cutoff):
    settings = {"loss": loss, "cutoff": cutoff, "class_weight": "balanced", **USERS}
    linear = gsc.StrategicSVC(standardize=True, **settings).fit(X, Y)
    card = gsc.StrategicScorecard(special=[-999], bins=5, **settings).fit(TABLE, Y)
    new = pd.concat([TABLE, TABLE.assign(purpose="boat"), TABLE.assign(income=np.nan)])
    for model, rows in (linear, X), (card, new):
        saved = pickle.dumps(model.to_sklearn())
        assert b"gsc_cvx" not in saved
        plain = pickle.loads(saved)
        assert (plain.predict(rows) == model.predict(rows)).all()
        if loss == "logistic":
            assert plain.predict_proba(rows) == pytest.approx(model.predict_proba(rows))
    if cutoff:
        assert np.mean(linear.predict(RICHER) == "approve") == 0.2
        assert 0.1 < np.mean(card.predict(TABLE, "approve") == "approve") <= 0.2


def test_a_scorecard_is_a_model_everywhere():
    cost = gsc.BoxCost(up={"income": 300}, switch={"purpose": 1})
    model = gsc.StrategicScorecard(**USERS | {"cost": cost, "budget": gsc.Budgets([0, 1])})
    with pytest.warns(gsc.ModelWarning, match="smallest value tried"):
        model.set_params(lam=[10, 0.1], cv=2).fit(TABLE, Y)
    assert (model.lam_, model.losses_.shape, model.result_.status) == (0.1, (2, 2), "optimal")
    gamed = [
        TABLE.assign(income=X.income + more, purpose=purpose)
        for more in (0, 300)
        for purpose in ("car", "tv", None)
    ]
    through = np.any([model.predict(rows) == "approve" for rows in gamed], axis=0)
    expected = (np.mean(through == (Y == "approve")) + np.mean(model.predict(TABLE) == Y)) / 2
    audit = gsc.certify(model.make_problem(TABLE, Y), model.scorecard_)
    assert audit.verdict == "optimal"
    for found in audit.evaluation, gsc.evaluate(model, TABLE, Y, "approve"):
        assert found.after.accuracy == pytest.approx(expected) == model.score(TABLE, Y)


def test_a_scorer_measures_any_model_after_users_respond():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
    before, after = model.predict(X), model.predict(RICHER)
    f1 = metrics.make_scorer(metrics.f1_score, pos_label="approve")
    assert gsc.scorer(f1, **USERS)(model, X, Y) == pytest.approx(f1(model, RICHER, Y))
    probabilities = np.where(before != after, 0.5, model.predict_proba(X)[:, 1])
    for name, metric in ("roc_auc", metrics.roc_auc_score), ("neg_log_loss", metrics.log_loss):
        assert abs(gsc.scorer(name, **USERS)(model, X, Y)) == pytest.approx(
            metric(Y, probabilities)
        )
    mixed = gsc.scorer("accuracy", **USERS | {"budget": gsc.Budgets([0, 1])})
    assert mixed(model, X, Y) == pytest.approx(np.mean([before == Y, after == Y]))


@pytest.mark.parametrize(
    "container",
    [
        lambda frame: dd.from_pandas(frame, 2),
        lambda frame: frame.rename(columns={"income": 7, "debt": 3}),
    ],
)
def test_columns_in_another_order_are_refused_in_any_frame(container):
    model = gsc.StrategicSVC(budget=0).fit(container(X), Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(container(X[["debt", "income"]]))
