import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc
from gsc_cvx import responses, theory

TABLE = pd.DataFrame({"debt": [0.0, 1, 4, 5], "weight": [3.0, 1, 2, 0]})
Y = np.array([1, 1, -1, -1])
WORDS = np.where(Y > 0, "grant", "deny")
PROBLEM = gsc.SoftMarginProblem(TABLE, Y, 1)
BACKWARDS = pd.Series({"weight": 2.0, "debt": -1.0})


@pytest.mark.parametrize(
    ("index", "columns", "diagonal"),
    [
        (["debt", "income"], ["debt", "income"], [[9, 0], [0, 1]]),
        (["income", "debt"], ["debt", "income"], [[0, 1], [9, 0]]),
        (None, ["debt", "income"], [[9, 0], [0, 1]]),
        (["debt", "income"], None, [[9, 0], [0, 1]]),
    ],
)
def test_a_metric_is_matched_by_its_labels(index, columns, diagonal):
    X = pd.DataFrame([[3, 4], [-3, -4]], columns=["income", "debt"])
    cost = gsc.NormCost(metric=pd.DataFrame(diagonal, index, columns))
    problem = gsc.HardMarginProblem(X, [1, -1], [-1, 1], budget=1, cost=cost)
    assert gsc.solve(problem).objective == pytest.approx(153**0.5 - 1)
    model = gsc.StrategicSVC(hard=True, budget=1, cost=cost).fit(X, [1, -1], [-1, 1])
    assert model.result_.objective == pytest.approx(153**0.5 - 1)


@pytest.mark.parametrize(
    "model",
    [
        (BACKWARDS, 3),
        [BACKWARDS.to_frame(), 3],
        (BACKWARDS.to_frame().T, 3),
        (BACKWARDS.to_dict(), 3),
        ([-1, 2], 3),
        pd.Series({"const": 3, "weight": 2, "debt": -1}),
        {"intercept": 3, "weight": 2, "debt": -1},
    ],
)
def test_every_entry_point_reads_the_same_model(model):
    assert PROBLEM.objective(model) == PROBLEM.objective([-1, 2], 3)
    assert gsc.certify(PROBLEM, model).coef.tolist() == [-1, 2]
    # The scores are 9, 4, 3 and −2, and ‖w‖ = √5.
    for response in responses.gaming(TABLE, model), responses.respond_in(PROBLEM, model):
        assert response.cost == pytest.approx([0, 0, 0, 2 / 5**0.5])
    assert theory.error_decomposition(TABLE, model, y=WORDS, noise=0).within_reach == 0.75


def test_whole_numbers_as_labels():
    X = TABLE.set_axis([1, 0], axis=1)
    problem = gsc.SoftMarginProblem(X, Y, 1)
    assert problem.objective(pd.Series({0: 2, 1: -1})) == PROBLEM.objective([-1, 2])
    unnamed = gsc.SoftMarginProblem(TABLE.to_numpy(), Y, 1)
    assert unnamed.objective(pd.Series({1: 2, 0: -1})) == PROBLEM.objective([-1, 2])
    by_label = gsc.NormCost(scale=pd.Series({0: 4, 1: 1}))
    assert responses.gaming(X, [0, 1], -1, budget=9, cost=by_label).cost[3] == 4
    with pytest.warns(UserWarning, match="read as an index: the column '1'"):
        gsc.SoftMarginProblem(X, Y, 1, cost=gsc.NormCost(immutable=[0]))


@pytest.mark.parametrize(
    ("columns", "cost", "message"),
    [
        (["a", "a"], {"immutable": "a"}, "several columns of that name"),
        (["a", "a"], {"scale": pd.Series({"a": 2})}, "several columns of that name"),
        (["a", "b"], {"scale": pd.Series([1, 2], ["a", "a"])}, "the column 'a' twice"),
        (["a", "b"], {"scale": {"a": 1, 0: 2}}, "the column 'a' twice"),
        (["a", "b"], {"scale": pd.Series([2])}, "has 1 entries but needs 2"),
        (["a", "b"], {"metric": pd.DataFrame(np.eye(2), columns=["a", "c"])}, "'c', which is not"),
    ],
)
def test_labels_that_fit_no_one_column_are_refused(columns, cost, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.SoftMarginProblem(TABLE.set_axis(columns, axis=1), Y, 1, cost=gsc.NormCost(**cost))


@pytest.mark.parametrize("name", ["y", "z", "budget", "sample_weight"])
@pytest.mark.parametrize("call", [gsc.SoftMarginProblem, gsc.StrategicSVC().fit])
def test_rows_in_another_order_are_refused(call, name):
    given = {"y": Y, "z": Y, "budget": np.ones(4), "sample_weight": np.ones(4)}
    with pytest.raises(gsc.InvalidInput, match=f"{name} has the row labels of X in another"):
        call(TABLE, **given | {name: pd.Series(given[name])[::-1]})


@pytest.mark.parametrize("call", [gsc.SoftMarginProblem, gsc.StrategicSVC().fit])
def test_masked_cells_are_named(call):
    X = np.ma.masked_equal(TABLE.to_numpy(), 2)
    for masked in X, list(X):
        with pytest.raises(gsc.InvalidInput, match="X is masked in row 2, column 1"):
            call(masked, Y, 1)
    with pytest.raises(gsc.InvalidInput, match="y is masked in row 0"):
        call(TABLE, np.ma.masked_equal(Y, 1), 1)


@pytest.mark.parametrize(
    "y", [WORDS, list(WORDS), pd.Series(WORDS, dtype="category"), Y > 0, Y + 2]
)
def test_any_two_labels(y):
    positive = np.asarray(y).tolist()[0]
    problem = gsc.SoftMarginProblem(TABLE, y, positive)
    assert (problem.y == Y).all()
    assert (problem.z == 1).all()
    assert problem.classes[1] == positive
    assert responses.respond_in(problem, [-1, 0], 1.5).accuracy(y) == 1
    assert responses.adversarial(TABLE, [-1, 0], 2.5, y).accuracy(y) == 0.5
    assert (responses.flip_labels(y, 1) == np.asarray(y)[::-1]).all()


@pytest.mark.parametrize(
    ("y", "z", "message"),
    [
        (WORDS, 1, "z must hold the labels 'deny' and 'grant'"),
        (["a", "b", np.nan, "a"], "a", "y is NaN in row 2"),
        (["a", "b", None, "a"], "a", "y is None in row 2"),
        (["a", "b", "b", "c"], "a", "row 3 is 'c', one of 3"),
        (["a", "a", "a", "a"], "a", "y has one class"),
    ],
)
def test_bad_labels_are_named(y, z, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        gsc.SoftMarginProblem(TABLE, y, z)


def test_users_of_a_pipeline_move_in_the_columns_of_x():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1]}, cv=2).fit(TABLE, WORDS)
    cost = gsc.BoxCost(down={"debt": 1})
    problem = gsc.SoftMarginProblem(TABLE, WORDS, "grant", cost=cost)
    for response in (
        responses.respond(TABLE, search, z="grant", cost=cost),
        responses.respond_in(problem, search),
    ):
        moved = pd.DataFrame(response.points, columns=TABLE.columns)
        for rows, labels in (TABLE, response.label_before), (moved, response.label_after):
            assert (labels == np.where(search.predict(rows) == "grant", 1, -1)).all()
        assert moved.weight.equals(TABLE.weight)
        assert response.moved.tolist() == [False, False, True, False]
    with pytest.raises(gsc.InvalidInput, match="pipeline"):
        responses.respond(TABLE, search, z="grant")


def test_a_callers_buffers_change_nothing_later():
    X, scale = TABLE.to_numpy().copy(), pd.Series([1.0, 1.0])
    cost = gsc.NormCost(scale=scale)
    scale[:] = 100
    response = responses.gaming(X, [-1, 0], 3, cost=cost)
    X[:] = 0
    assert response.points == pytest.approx(np.array([[0, 3], [1, 1], [3, 2], [3, 0]]))


@pytest.mark.parametrize(
    ("coef", "words"), [(2, "is 36 times that"), (1e6, "than a million times")]
)
def test_a_large_excess_can_be_read(coef, words):
    problem = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], [-1, 1], lam=0.1)  # best at w = 1/3
    assert words in gsc.certify(problem, [coef]).message
