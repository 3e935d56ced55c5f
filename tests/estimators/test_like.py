import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import gsc_cvx as gsc
from gsc_cvx.estimators import model_like

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

random = np.random.default_rng(0)
X = random.normal(size=(80, 3))
Y = np.where(X @ [1, -1, 0] + random.normal(size=80) > 0.7, "yes", "no")
WEIGHTS = random.uniform(0.2, 3, 80) * np.where(Y == "yes", 2, 1)
EXACT = {"C": 0.2, "tol": 1e-9, "max_iter": 100_000, "random_state": 0}
SGD = {"alpha": 0.05, "tol": None, "max_iter": 5000, "random_state": 0}


@pytest.mark.parametrize("class_weight", [None, "balanced", {"yes": 3}])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(**EXACT),
        LogisticRegression(**EXACT, fit_intercept=False),
        LogisticRegression(**EXACT, solver="saga", l1_ratio=0.4),
        LogisticRegression(**EXACT, solver="liblinear", intercept_scaling=0.5),
        LogisticRegression(**EXACT, solver="liblinear", l1_ratio=1, intercept_scaling=3),
        LinearSVC(**EXACT),
        LinearSVC(**EXACT, penalty="l1"),
        LinearSVC(**EXACT, loss="hinge"),
        SVC(**EXACT, kernel="linear"),
        SGDClassifier(**SGD),
        SGDClassifier(**SGD, loss="log_loss", penalty="elasticnet"),
    ],
)
def test_a_converged_estimator_is_optimal_for_users_who_stay(model, class_weight):
    model.set_params(class_weight=class_weight).fit(X, Y, sample_weight=WEIGHTS)
    problem = gsc.problem_like(model, X, Y, "yes", budget=0, sample_weight=WEIGHTS)
    assert gsc.certify(problem, model).verdict == "optimal"


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC, SGDClassifier])
def test_one_that_stopped_early_is_not(kind):
    model = kind(max_iter=1, random_state=0).fit(X, Y)
    audit = gsc.certify(gsc.problem_like(model, X, Y, "yes", budget=0), model)
    assert audit.verdict == "suboptimal"


@pytest.mark.parametrize("sparse", [0, 1])
def test_a_pipelines_problem_is_on_its_own_columns(sparse):
    table = pd.DataFrame({"debt": 50 * X[:, 1] + 9, "job": np.where(X[:, 0] > 0, "a", "b")})
    columns = make_column_transformer(
        (StandardScaler(), ["debt"]),
        (OneHotEncoder(), ["job"]),
        sparse_threshold=sparse,
        verbose_feature_names_out=False,
    )
    model = make_pipeline(columns, LogisticRegression(**EXACT)).fit(table, Y)
    cost = gsc.NormCost(scale={"debt": 0.02}, immutable=["job"])
    still, gamed = (gsc.problem_like(model, table, Y, "yes", budget=b, cost=cost) for b in (0, 1))
    audit = gsc.certify(still, model)
    assert audit.verdict == "optimal"
    assert audit.evaluation.after.accuracy == model.score(table, Y)
    audit = gsc.certify(gamed, model)
    assert audit.verdict == "suboptimal"
    paid_off = model.predict(table.assign(debt=table.debt - 50))
    assert audit.evaluation.after.approval_rate == np.mean(paid_off == "yes")
    with pytest.raises(gsc.InvalidInput, match="can move the column 'job'"):
        gsc.problem_like(model, table, Y, "yes", budget=1, cost=gsc.NormCost(scale=1))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(), "kernel='rbf'"),
        (LinearSVC(multi_class="crammer_singer"), "multi_class='crammer_singer'"),
        (SGDClassifier(loss="perceptron"), "loss='perceptron'"),
        (SGDClassifier(early_stopping=True), "early_stopping=True"),
        (SGDClassifier(penalty=None), "has no penalty"),
        (LogisticRegression(C=np.inf), "has no penalty"),
        (RidgeClassifier(), "not a RidgeClassifier"),
        (LogisticRegression(), "must be fitted"),
    ],
)
def test_what_has_no_problem_is_refused_by_name(model, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.problem_like(model, X, Y, "yes")


def test_room_is_in_raw_units_and_another_pipeline_keeps_its_own_scaler():
    raw = pd.DataFrame(X * [1000, 1, 5] + 7, columns=["income", "debt", "age"])
    first, second = (
        make_pipeline(scaler, LogisticRegression()).fit(raw, Y)
        for scaler in (StandardScaler(), MinMaxScaler())
    )
    problem = gsc.problem_like(first, raw, Y, "yes", budget=1, cost=gsc.BoxCost(up={"income": 500}))
    for model in first, second:
        found = gsc.certify(pickle.loads(pickle.dumps(problem)), model).evaluation
        assert found.before.accuracy == model.score(raw, Y)
        richer = model.predict(raw.assign(income=raw.income + 500))
        assert found.after.approval_rate == np.mean(richer == "yes")
    assert problem.objective(first[-1]) == problem.objective(first)
    with pytest.raises(gsc.InvalidInput, match="those or of the raw ones"):
        problem.objective(LogisticRegression().fit(raw, Y))
    with pytest.raises(gsc.InvalidInput, match="give budget"):
        gsc.problem_like(first, raw, Y, "yes")


def test_weights_for_transformed_columns_never_meet_other_columns():
    raw = pd.DataFrame(X * [1000, 1, 5] + 7, columns=["income", "debt", "age"])
    first, second = (
        make_pipeline(scaler, LogisticRegression(tol=1e-9)).fit(raw, Y)
        for scaler in (StandardScaler(), MinMaxScaler())
    )
    problem = gsc.problem_like(first, raw, Y, "yes", budget=0)
    result = gsc.solve(problem, tol=1e-9)
    others = gsc.problem_like(second, raw, Y, "yes", budget=0), gsc.SoftMarginProblem(raw, Y, "yes")
    calls = [lambda each=each: gsc.certify(each, result) for each in others]
    calls += [lambda: gsc.evaluate(result, raw, Y, "yes", budget=0)]
    calls += [lambda: gsc.tune_threshold(gsc.certify(problem, first).best, raw, Y, "yes", budget=0)]
    for call in calls:
        with pytest.raises(gsc.InvalidInput, match="model_like"):
            call()
    best = model_like(first, result)
    assert best.predict_proba(raw) == pytest.approx(first.predict_proba(raw), abs=1e-3)
    assert gsc.evaluate(best, raw, Y, "yes", budget=0).before.accuracy == first.score(raw, Y)
    assert gsc.certify(problem, best).verdict == "optimal"
    later = gsc.problem_like(first, raw[:40], Y[:40], "yes", budget=0)
    assert later.objective(result) == pytest.approx(later.objective(best))


class Sampler(BaseEstimator):
    """Like imbalanced-learn's, which act only during a fit."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X

    def fit_resample(self, X, y): ...


def test_a_pipeline_that_resamples_is_refused_inside_a_search_too():
    search = GridSearchCV(make_pipeline(Sampler(), LogisticRegression()), {}, cv=2).fit(X, Y)
    with pytest.raises(gsc.InvalidInput, match="resamples"):
        gsc.problem_like(search, X, Y, "yes", budget=0)


def test_our_classifier_brings_its_own_problem():
    model = gsc.StrategicSVC(budget=0.3, wants="yes", cost=gsc.NormCost(immutable=[2])).fit(X, Y)
    problem = gsc.problem_like(model, X, Y, "yes")
    assert problem.objective(model) == pytest.approx(model.result_.objective)
