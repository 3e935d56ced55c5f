import dataclasses
import re

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.checking import examine
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.driver.residues import drop_residues
from gsc_cvx.problem import standard_form
from gsc_cvx.report.context import Description
from gsc_cvx.report.settings import settings_of
from gsc_cvx.report.summary import Summary
from gsc_cvx.report.text import as_text
from gsc_cvx.report.weights import Weights

X = np.array([[-7.0, 1, 2], [-4, 2, 0], [6, 0, 1], [9, 5, 1]])
Y = np.array([-1, -1, 1, 1])
PLAIN = Description(["a", "b", "c"])


def facts(problem, description=PLAIN, **model):
    summary = Summary(problem, dataclasses.replace(gsc.solve(problem), **model), description)
    return {name: str(value) for name, value in summary.settings + summary.facts}


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
@pytest.mark.parametrize("kind", [gsc.SoftMarginProblem, gsc.StackelbergProblem])
def test_a_weight_is_a_residue_by_its_effect_and_not_its_size(kind, store):
    def shown(units, coef, **cost):
        problem = kind(store(X * units), Y, 1, cost=gsc.NormCost(**cost))
        return Weights(problem, np.array(coef), 0.0, PLAIN).shown.tolist()

    assert shown([1, 1, 1e10], [1, 9e-11, 9e-11]) == [1, 0, 9e-11]
    # Users can move a feature that is tiny, and then its weight counts.
    assert shown([1, 1e-12, 1e-12], [1, 1, 1], immutable=[2]) == [1, 1, 0]


@pytest.mark.parametrize(("coef", "kept"), [([1, 9e-11], [1, 0]), ([1, 2e-8], [1, 2e-8])])
def test_a_model_keeps_a_small_weight_that_its_objective_feels(coef, kept):
    # The two nearest users have a margin of 0.01, to which the second weight adds.
    points = np.array([[-0.01, -1], [0.01, 1], *[[-5, 0], [5, 0]] * 2])
    problem = gsc.HardMarginProblem(points, [-1, 1] * 3, 1, budget=0)
    form, certificate = standard_form(problem), gsc.solve(problem).certificate
    attempt = Attempt(np.array(coef), 0.0, certificate, None)
    findings = examine(form, attempt.coef, 0.0, certificate)
    attempt, findings = drop_residues(form, attempt, findings, 1e-4)
    assert attempt.coef.tolist() == kept
    assert findings.objective == pytest.approx(0.01 + kept[1], rel=1e-12)


def test_an_accuracy_says_whether_it_is_weighted():
    model = {"coef": np.array([1.0, 0, 0]), "intercept": 5.0}  # wrong about the second row only
    for weights, expected in (None, "75.0%.*unweighted"), ([1, 5, 1, 1], r"37.5%.*\(weighted"):
        problem = gsc.SoftMarginProblem(X, Y, 1, budget=0, sample_weight=weights)
        assert re.match(expected, facts(problem, **model)["Accuracy"])


def test_the_settings_name_scales_and_immutable_features():
    cost = gsc.NormCost(1, scale={1: 3}, immutable=[2])
    problem = gsc.HardMarginProblem(X, Y, 1, budget=[1, 2, 3, 1], cost=cost, fit_intercept=False)
    description = Description(["a", "b", "c"], ("BAD = 0", "BAD = 1"), np.zeros(3), np.ones(3))
    assert facts(problem, description).items() >= {
        ("Users", "everyone wants BAD = 1"),
        ("Budget", "each user's own, 1 to 3"),
        ("Intercept", "none"),
        ("Cost", "a move's 1-norm, in standard deviations"),
        ("Scale", "b 3; 1 for the others"),
        ("Immutable", "c"),
    }


def test_the_text_shows_no_residue():
    problem = gsc.SoftMarginProblem(X, Y, 1)
    result = dataclasses.replace(gsc.solve(problem), coef=np.array([1, 9e-11, 0.5]), intercept=0.0)
    assert re.search(r"\n  a +1 .*\n  c +0.5 .*\n  b +0 ", as_text(Summary(problem, result, PLAIN)))


def test_room_limits_and_rules_are_in_the_files_units():
    problem = gsc.SoftMarginProblem(
        X,
        Y,
        1,
        lam=0,
        loss="logistic",
        penalty=gsc.Penalty(lasso=0.5),
        budget=gsc.Budgets([0, 1], [1, 3]),
        cost=gsc.BoxCost({1: np.inf}, {0: 0.5}, lower={0: -2}, upper={1: 3}, integer={1: 0.25}),
        constraints=gsc.Constraints(nonpositive=0, matrix=[[1, 0, -2, 0]], upper=3),
    )
    description = Description(["debt", "cards", "age"], None, [200, 0, 0], [100, 4, 1])
    settings = dict(settings_of(problem, description))
    assert settings["Room"][1:] == [
        "debt: down by 50, ≥ 0",
        "cards: up freely, ≤ 12, steps of 1",
    ]
    assert (settings["Budget"], settings["Penalty"]) == ("0 for 25.0%, 1 for 75.0%", "lasso 0.5")
    assert (settings["Loss"], settings["Immutable"]) == ("logistic", "age")
    assert settings["Never helps"].startswith("debt")
    assert settings["Constraints"][1:] == ["+1 × debt -2 × age ≤ 3"]
