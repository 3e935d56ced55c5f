import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.svm import SVC

import gsc_cvx as gsc
from gsc_cvx import StrategicSVC, StrategicSVCCV
from gsc_cvx.evaluation.cutoff import Cutoff

X4 = np.array([[-7.0], [-4.0], [6.0], [9.0]])
Y4, Z4 = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 0])


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 2), (False, True), ("deny", "grant")])
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical])
def test_any_two_labels_with_z_in_the_same_ones(labels, container):
    y, z = (container([labels[side] for side in sides]) for sides in (Y4, Z4))
    model = StrategicSVC(lam=0.1, budget=2).fit(X4, y, z)
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((2 / 9, -5 / 9))
    assert model.predict(X4, z).tolist() == list(y)


def test_a_hard_margin_leaves_out_rows_of_no_weight():
    X, y, z = np.vstack([X4, [[8.0]]]), [*Y4, 0], [*Z4, 1]
    model = StrategicSVC(hard=True, budget=2).fit(X, y, z, sample_weight=[1, 5, 2, 1, 0])
    assert model.result_.objective == pytest.approx(4.5)


def test_the_shift_is_applied_once():
    # Gaming users at -3 and -1 reach -1 and 1, which puts the boundary at 0.
    model = StrategicSVC(hard=True, budget=2, wants=1).fit([[-3.0], [-1.0]], [-1, 1])
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((1, 0), abs=1e-9)
    X = [[-3.0], [-1.0]]
    assert model.predict(X, 1).tolist() == [-1, 1]
    assert model.decision_function(X, 1) == pytest.approx([-1, 1])
    assert model.predict(X).tolist() == [-1, -1]
    assert model.decision_function(X) == pytest.approx([-3, -1])
    assert model.predict(model.respond(X).points).tolist() == [-1, 1]


def test_no_budget_gives_the_plain_svm(people):
    X, y, z = people
    weights = np.arange(1.0, 61)
    plain = SVC(kernel="linear", C=1 / (0.02 * weights.sum()), tol=1e-10).fit(X, y, weights)
    for features in (X, sp.csr_array(X)):
        model = StrategicSVC(budget=0).fit(features, y, z, sample_weight=weights)
        assert model.coef_ == pytest.approx(plain.coef_, rel=1e-4)


@pytest.mark.parametrize("users", ["gaming", "adversarial", "aligned"])
def test_users_stand_for_a_z(users, people):
    X, y, _ = people
    other = np.where(y == "grant", "deny", "grant")
    z = {"gaming": np.full(60, "grant"), "adversarial": other, "aligned": y}[users]
    named = StrategicSVC(users=users, budget=0.2, wants="grant" if users == "gaming" else None).fit(
        X, y
    )
    spelt_out = StrategicSVC(budget=0.2).fit(X, y, z)
    assert named.coef_ == pytest.approx(spelt_out.coef_)
    assert named.score(X, y) == spelt_out.score(X, y, z)


def test_one_z_for_all_is_remembered():
    y = ["deny", "deny", "approve", "approve"]
    model = StrategicSVC(hard=True, budget=2).fit(X4, y, "approve")  # the boundary is at 1 + 2
    assert model.respond([[0.9], [1.1]]).moved.tolist() == [False, True]
    assert model.predict([[2.9], [3.1]]).tolist() == ["deny", "approve"]


def test_a_budget_for_each_row():
    model = StrategicSVC(hard=True, wants=1).fit(X4, Y4, budget=[0, 6, 0, 0])  # -4 reaches 2
    assert model.intercept_.item() == pytest.approx(-4)
    assert model.predict([[0.0], [0.0]], 1, budget=[3.9, 4.1]).tolist() == [0, 1]
    with pytest.raises(gsc.InvalidInput, match="needs budget"):
        model.score(X4, Y4)


def test_costs_by_column_name(people):
    X, y, _ = people
    frame = pd.DataFrame(X, columns=["age", "debt"])
    named = StrategicSVC(
        budget=2, wants="grant", cost=gsc.NormCost(scale={"debt": 3}, immutable=["age"])
    ).fit(frame, y)
    indexed = StrategicSVC(
        budget=2, wants="grant", cost=gsc.NormCost(scale=[1, 3], immutable=[0])
    ).fit(X, y)
    assert named.decision_function(frame, y) == pytest.approx(indexed.decision_function(X, y))
    moves = np.abs(named.respond(frame).points - X).max(axis=0)
    assert moves[0] == 0 < moves[1] <= 2 / 3
    with pytest.raises(ValueError, match="same order"):
        named.predict(frame[["debt", "age"]])
    with pytest.raises(gsc.InvalidInput, match="did you mean 'age'"):
        StrategicSVC(budget=2, wants="grant", cost=gsc.NormCost(immutable=["ages"])).fit(frame, y)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"z": [1, -1, 1, 1]}, "z must hold the labels 0 and 1, but row 1 is -1"),
        ({}, {"z": "grant"}, "z must hold the labels 0 and 1"),
        ({}, {"z": np.array([1, 0, pd.NA, 1])}, "row 2 is <NA>"),
        ({}, {"z": [1, 0]}, "z has 2 entries but needs 4"),
        ({}, {"budget": [1, 1, -1, 1]}, "budget must not be negative, but row 2"),
        ({"budget": [1, 1, 1, 1]}, {}, "pass one per row as fit"),
        ({"users": "honest"}, {}, "users must be one of gaming, adversarial, aligned"),
        ({"budget": None, "wants": None}, {}, "needs budget, .* and wants, .* 0 or 1"),
        ({"wants": None}, {}, "needs wants"),
        ({"wants": "yes"}, {}, "wants must be the label 0 or 1"),
        ({"users": "aligned"}, {}, "wants is for gaming users"),
        ({"standardize": True}, {}, "own units.*standard deviations"),
        ({"budget": 0, "wants": None, "cutoff": Cutoff(approve=0.5)}, {}, "which label is"),
        ({"lam": 0}, {}, "lam must be positive"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(settings, arguments, message):
    model = StrategicSVC(budget=2, wants=1).fit(X4, Y4).set_params(**settings)
    with pytest.raises(gsc.InvalidInput, match=message):
        model.fit(X4, Y4, **arguments)
    with pytest.raises(NotFittedError):
        model.predict(X4)


def test_a_fit_without_a_proof_warns_at_the_callers_line(people):
    with pytest.warns(ConvergenceWarning, match="time limit") as caught:
        model = StrategicSVC(budget=2, time_limit=0).fit(*people)
    assert {warning.filename for warning in caught} == {__file__}
    assert model.result_.status == "time_limit"
    with pytest.warns(ConvergenceWarning) as caught:
        StrategicSVCCV(budget=2, time_limit=0, cv=2).fit(*people)
    assert "8 of the folds' fits have no proof" in str(caught[0].message)


def test_classes_that_overlap_warn_of_a_hard_margin():
    with pytest.warns(UserWarning, match="not separable"):
        model = StrategicSVC(hard=True, budget=2, wants=1).fit([[0.0], [1.0], [3.0]], [1, -1, 1])
    assert model.result_.status == "not_separable"


@pytest.mark.parametrize("model", [StrategicSVC(budget=2), StrategicSVCCV(budget=2)])
def test_ctrl_c_is_not_swallowed(model, people, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gsc_cvx.margin.solver.relax", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*people)


def test_a_fitted_model_can_be_audited(people):
    model = StrategicSVC(budget=0.2).fit(*people)
    assert gsc.certify(model.make_problem(*people), model).verdict == "optimal"


@pytest.mark.parametrize("splitter", [StratifiedKFold(3), GroupKFold(3)])
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_cross_validation_agrees_with_separate_fits(splitter, people):
    X, y, z = people
    rows = {"z": z, "budget": np.linspace(0, 0.4, 60), "sample_weight": 1.0 + np.arange(60) % 3}
    groups, lams = np.arange(60) // 5, [3.0, 0.1, 0.01]

    def accuracy(lam, train, test):
        model = StrategicSVC(lam=lam)
        model.fit(X[train], y[train], **{name: rows[name][train] for name in rows})
        return model.score(X[test], y[test], **{name: rows[name][test] for name in rows})

    folds = splitter.split(X, y, groups)
    expected = np.array([[accuracy(lam, *fold) for lam in lams] for fold in folds])
    model = StrategicSVCCV(lams=lams[::-1], cv=splitter).fit(X, y, groups=groups, **rows)
    assert model.scores_ == pytest.approx(expected)
    assert model.lam_ == lams[expected.mean(axis=0).argmax()] != lams[0]
    assert model.coef_ == pytest.approx(StrategicSVC(lam=model.lam_).fit(X, y, **rows).coef_)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("users", ["gaming", "adversarial"])
@pytest.mark.parametrize("immutable", [(), (0, 1)])
def test_a_weight_is_a_repeated_row_to_the_last_digits(hard, users, immutable):
    rng = np.random.default_rng(3)
    X, y, counts = rng.normal(size=(20, 25)), np.arange(20) % 2, rng.integers(4, size=20)
    cost = gsc.NormCost(immutable=immutable)
    model = StrategicSVC(lam=0.5, hard=hard, users=users, budget=0.1, cost=cost)
    model.set_params(wants=1 if users == "gaming" else None)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_
    assert model.fit(X, y, sample_weight=counts).coef_ == pytest.approx(repeated, abs=1e-11)


def test_whole_numbers_that_doubles_would_merge_are_refused():
    X = np.array([[0], [40], [120], [160]]) + 2**60
    with pytest.raises(gsc.InvalidInput, match="Subtract a common offset"):
        StrategicSVC(hard=True, budget=0).fit(X, [0, 0, 1, 1])
