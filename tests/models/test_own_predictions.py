"""Someone else's model is what its own predict does, on the X that the call gets."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron, PoissonRegressor
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MaxAbsScaler, MinMaxScaler, StandardScaler

import gsc_cvx as gsc
from gsc_cvx import responses
from gsc_cvx.files import read_data

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(200, 3)) * [900, 1, 9] + 50, columns=["pay", "debt", "age"])
TARGET = X @ [0.001, -1, 0.05] + random.normal(size=200) + 54
Y = np.where(TARGET > 6.5, "approve", "deny")
ROOM = {"budget": 1, "cost": gsc.BoxCost(up={"pay": 400})}


class Cautious(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.3).astype(int)]


def fitted(*steps):
    return make_pipeline(*steps, LogisticRegression()).fit(X, Y)


@pytest.mark.parametrize(
    "model",
    [
        fitted(StandardScaler()),
        fitted(StandardScaler(), PCA(2)),
        fitted(make_column_transformer((MinMaxScaler(), ["debt", "pay"]))),
        GridSearchCV(fitted(MinMaxScaler()), {}, cv=2).fit(X, Y),
        FixedThresholdClassifier(fitted(StandardScaler()), threshold=0.8).fit(X, Y),
        make_pipeline(StandardScaler(), Cautious()).fit(X, Y),
        LogisticRegression().fit(X[["debt", "pay"]], Y),
    ],
    ids=range(7),
)
def test_every_entry_point_agrees_with_predict(model):
    own = X[list(model.feature_names_in_)]
    before, after = (model.predict(own.assign(pay=X.pay + more)) for more in (0, 400))
    shuffled = X[["age", "pay", "debt"]]
    problem = gsc.SoftMarginProblem(shuffled, Y, "approve", **ROOM)
    direct = gsc.evaluate(model, shuffled, Y, "approve", **ROOM)
    for found in direct, gsc.certify(problem, model, stop_early=True).evaluation:
        assert found.before.accuracy == pytest.approx(np.mean(before == Y))
        assert found.after.approval_rate == pytest.approx(np.mean(after == "approve"))
        assert found.classes == ("deny", "approve")
        assert 0 < found.gained == pytest.approx(np.mean(before != after))
        assert found.burden > 0
    for response in (
        responses.respond_in(problem, model),
        responses.respond(shuffled, model, z="approve", **ROOM),
    ):
        assert (response.moved == (before != after)).all()


def test_a_sparse_pipeline_is_read_without_filling_it_in():
    rows = sp.random_array((60, 3000), density=0.01, random_state=0, format="csr")
    model = make_pipeline(MaxAbsScaler(), LogisticRegression()).fit(rows, Y[:60])
    found = gsc.evaluate(model, rows, Y[:60], "approve", budget=0)
    assert found.before.accuracy == model.score(rows, Y[:60])


@pytest.mark.parametrize("step", [MinMaxScaler(clip=True), KBinsDiscretizer(3)])
def test_a_pipeline_that_is_not_linear_is_refused_where_weights_are_needed(step):
    model = fitted(step)
    with pytest.raises(gsc.InvalidInput, match="not a linear function"):
        gsc.SoftMarginProblem(X, Y, "approve").objective(model)
    with pytest.raises(gsc.InvalidInput, match="give cost=BoxCost"):
        gsc.evaluate(model, X, Y, "approve", budget=1, cost=gsc.NormCost(scale=1))


def test_a_plain_distance_is_ambiguous_behind_a_scaler():
    model = fitted(StandardScaler())
    for call in gsc.evaluate, gsc.tune_threshold, gsc.problem_like:
        with pytest.raises(gsc.InvalidInput, match=r"own units.*standard deviations"):
            call(model, X, Y, "approve", budget=1)
    cost = gsc.NormCost(scale=1 / X.std(ddof=0))
    raw = gsc.evaluate(model, X, Y, "approve", budget=0.5, cost=cost)
    scaled = gsc.evaluate(model[-1], model[0].transform(X), Y, "approve", budget=0.5)
    assert (raw.moved, raw.mean_cost) == pytest.approx((scaled.moved, scaled.mean_cost))


@pytest.mark.parametrize(
    "model",
    [PLSRegression(2), TransformedTargetRegressor(LinearRegression(), transformer=MinMaxScaler())],
)
def test_a_regressor_gets_its_own_error(model):
    error = np.mean((model.fit(X, TARGET).predict(X) - TARGET) ** 2)
    assert gsc.evaluate(model, X, TARGET, 9, gamma=np.inf).errors == pytest.approx([error])


def test_a_regressor_with_a_link_is_refused():
    model = PoissonRegressor().fit(X[["debt"]] - 50, TARGET)
    with pytest.raises(gsc.InvalidInput, match="not a linear function"):
        gsc.evaluate(model, X[["debt"]] - 50, TARGET, 9, gamma=1)


def test_a_score_of_zero_gets_scikit_learns_label():
    rows, y = [[-1.0], [0.0], [1.0]], [0, 0, 1]
    model = Perceptron(fit_intercept=False).fit(rows, y)
    assert gsc.evaluate(model, rows, y, 1, budget=0).before.accuracy == model.score(rows, y) == 1


def test_signs_are_matched_to_the_models_own_labels(tmp_path):
    X.assign(label=Y).to_csv(tmp_path / "loans.csv", index=False)
    data, model = (
        read_data(tmp_path / "loans.csv", "label", positive="approve"),
        fitted(MinMaxScaler()),
    )
    expected = gsc.evaluate(model, X, Y, "approve", **ROOM).after
    assert gsc.evaluate(model, data.X, data.y, 1, **ROOM).after == expected
    assert gsc.evaluate(model, X, data.y, 1, positive="approve", **ROOM).after == expected
    with pytest.raises(gsc.InvalidInput, match=r"either label could be \+1"):
        gsc.evaluate(model, X, data.y, 1, **ROOM)
    with pytest.raises(gsc.InvalidInput, match=r"either label could be \+1"):
        gsc.SoftMarginProblem(X, data.y, 1).objective(model)


def test_a_model_that_may_be_upside_down_is_questioned():
    weights = {"coef": [0.001, -1, 0.05], "intercept": 47.5}  # a high score means "approve"
    with pytest.raises(gsc.InvalidInput, match=r"far below one half.*\['deny', 'approve'\]"):
        gsc.evaluate(weights, X, Y, "approve", budget=0)
    found = gsc.evaluate(weights | {"classes": ["deny", "approve"]}, X, Y, "approve", budget=0)
    assert found.before.accuracy == np.mean((X @ weights["coef"] > -47.5) == (Y == "approve"))
    of_defaults, signs = LogisticRegression().fit(X, Y == "deny"), np.where(Y == "deny", -1, 1)
    with pytest.raises(gsc.InvalidInput, match="far below one half"):
        gsc.evaluate(of_defaults, X, signs, 1, budget=0)
    with pytest.raises(gsc.InvalidInput, match="far below one half"):
        gsc.certify(gsc.SoftMarginProblem(X, signs, 1, budget=0), of_defaults)
