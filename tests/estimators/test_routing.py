"""Inside scikit-learn's tools, z reaches the scoring or the call says that it did not."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc
from gsc_cvx.estimators import scorer

FOLDS = KFold(3)
MISSING = "fitted with a z for each row"


@pytest.fixture(params=["classifier", "regressor"])
def case(request, people, providers):
    if request.param == "classifier":
        return gsc.StrategicSVC(budget=0.3), *people
    return gsc.StackelbergRegressor(gamma=0.1), *providers


def by_hand(model, X, y, **rows):
    def score(train, test):
        fit = clone(model).fit(X[train], y[train], **{name: rows[name][train] for name in rows})
        return fit.score(X[test], y[test], **{name: rows[name][test] for name in rows})

    return [score(*fold) for fold in FOLDS.split(X)]


def test_routing_takes_z_to_fit_and_score(case, routing):
    model, X, y, z = case
    expected = by_hand(model, X, y, z=z)
    assert cross_val_score(model, X, y, params={"z": z}, cv=FOLDS) == pytest.approx(expected)
    search = GridSearchCV(make_pipeline(model), {}, cv=FOLDS).fit(X, y, z=z)
    assert search.best_score_ == pytest.approx(np.mean(expected))
    assert search.score(X, y, z=z) == pytest.approx(model.fit(X, y, z).score(X, y, z))


def test_routing_takes_budgets_and_weights(people, routing):
    X, y, z = people
    rows = {"z": z, "budget": np.linspace(0, 0.5, 60), "sample_weight": 1.0 + np.arange(60) % 3}
    model = gsc.StrategicSVC().set_fit_request(sample_weight=True)
    model.set_score_request(sample_weight=True)
    scores = cross_val_score(model, X, y, params=rows, cv=FOLDS)
    assert scores == pytest.approx(by_hand(model, X, y, **rows))


def test_a_pipeline_keeps_column_names_and_routes_z(case, routing):
    model, X, y, z = case
    frame = pd.DataFrame(X[:, :2], columns=["age", "debt"])
    model.set_params(cost=gsc.NormCost(immutable=["age"]))
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, clone(model)).fit(frame, y, z=z)
    scaled = scaler.transform(frame)
    assert (pipeline.predict(frame, z=z) == model.fit(scaled, y, z).predict(scaled, z)).all()
    assert pipeline.score(frame, y, z=z) == model.score(scaled, y, z)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_without_routing_a_dropped_z_gives_no_score(case):
    model, X, y, z = case
    with pytest.warns(UserWarning, match=MISSING):
        assert np.isnan(cross_val_score(model, X, y, params={"z": z}, cv=FOLDS)).all()
    pipeline = make_pipeline(model)
    pipeline.fit(X, y, **{f"{pipeline.steps[0][0]}__z": z})
    with pytest.raises(gsc.InvalidInput, match="drops z"):
        pipeline.score(X, y, z=z)


@pytest.mark.filterwarnings("ignore:One or more of the test scores", "ignore:Scoring failed")
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_without_routing_a_search_stops_and_picks_no_candidate(case, in_pipeline):
    model, X, y, z = case
    key = f"{type(model).__name__.lower()}__z" if in_pipeline else "z"
    search = GridSearchCV(make_pipeline(model) if in_pipeline else model, {}, cv=FOLDS)
    with pytest.raises(gsc.InvalidInput, match=r"none of its candidates.*pass z.*metadata_routing"):
        search.fit(X, y, **{key: z})
    # A score that needs no z works, also after the failure.
    search.set_params(scoring=lambda fit, X, y: 1.0).fit(X, y, **{key: z})
    assert search.best_score_ == 1


@pytest.mark.filterwarnings("ignore:One or more of the test scores", "ignore:Scoring failed")
def test_without_routing_a_search_with_a_budget_for_each_row_stops(people):
    X, y, _ = people
    search = GridSearchCV(gsc.StrategicSVC(wants="grant"), {}, cv=FOLDS)
    with pytest.raises(gsc.InvalidInput, match="does not pass budget"):
        search.fit(X, y, budget=np.linspace(0, 0.5, 60))


@pytest.mark.parametrize("given", [{"z": "deny"}, {"budget": np.linspace(0, 3, 60)}])
def test_a_pipeline_never_scores_other_users_than_it_was_given(people, given):
    X, y, _ = people
    model = gsc.StrategicSVC(budget=0.3, wants="grant")
    pipeline = make_pipeline(make_pipeline(model)).fit(X, y)
    with pytest.raises(gsc.InvalidInput, match=f"drops {next(iter(given))}.*metadata_routing"):
        pipeline.score(X, y, **given)
    with sklearn.config_context(enable_metadata_routing=True):
        assert pipeline.score(X, y, **given) == model.score(X, y, **given) != model.score(X, y)


@pytest.mark.filterwarnings("error")
def test_a_pipeline_that_drops_nothing_scores_the_users_of_its_fit(people):
    X, y, _ = people
    model = gsc.StrategicSVC(budget=0.3, wants="grant").fit(X, y, "deny")
    assert make_pipeline(model).score(X, y) == model.score(X, y, "deny")


def test_routing_takes_z_to_our_scorers(case, routing):
    model, X, y, z = case
    scoring = scorer("accuracy" if isinstance(model, gsc.StrategicSVC) else "r2")
    found = cross_val_score(model, X, y, params={"z": z}, scoring=scoring, cv=FOLDS)
    assert found == pytest.approx(by_hand(model, X, y, z=z))
    with pytest.raises(gsc.InvalidInput, match="what users want"):
        scoring(model.fit(X, y, z), X, y)


def test_a_fold_whose_users_happen_to_agree_still_needs_z(case):
    model, X, y, z = case
    with pytest.raises(gsc.InvalidInput, match=MISSING):
        model.fit(X, y, np.full(60, z[0])).score(X, y)


def test_users_defined_by_y_need_no_routing(people):
    X, y, _ = people
    model = gsc.StrategicSVC(users="adversarial", budget=0.3)
    expected = by_hand(model, X, y, z=np.where(y == "grant", "deny", "grant"))
    assert cross_val_score(model, X, y, cv=FOLDS) == pytest.approx(expected)
    assert cross_val_score(model, X, y, cv=FOLDS, scoring=scorer("accuracy")) == pytest.approx(
        expected
    )
    with pytest.raises(gsc.InvalidInput, match="depends on their true labels"):
        model.fit(X, y).respond(X)
