import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue, certify
from gsc_cvx.gradient import train

WORKED = [name for name in catalogue.names(real=False) if catalogue.load(name).coef is not None]
LOOSE = catalogue.load("banknote-budget2-noise0")


@pytest.mark.parametrize("name", WORKED)
def test_each_hand_worked_optimum_is_called_optimal(name):
    instance = catalogue.load(name)
    audit = certify(instance.problem, instance.coef, instance.intercept or 0.0)
    assert audit.verdict == "optimal"
    assert audit.objective == pytest.approx(instance.best_known)
    assert audit.excess < 1e-6


def test_a_local_minimum_is_suboptimal():
    audit = certify(catalogue.load("two-minima").problem, [-1.0])
    assert audit.verdict == "suboptimal"
    assert audit.objective == pytest.approx(0.1)
    assert audit.best.coef == pytest.approx([1 / 3])
    assert (audit.excess, audit.gap) == pytest.approx((8, 8 / 9))
    assert audit.labels_changed == 0
    assert "800% worse than that of the proven optimum" in audit.message


def test_labels_are_compared_after_users_respond():
    # Past 7 the user at 9 can get the label −1 that they want; past 8 the one at 6 cannot get +1.
    problem = catalogue.load("base-soft").problem
    changed = [certify(problem, [1.0], -cut).labels_changed for cut in (6.5, 7.5, 8.5)]
    assert changed == [0, 1, 2]


@pytest.mark.parametrize(
    "name", ["banknote-budget2-noise0", "wine_red-hard3", "wine_red-floor6", "sphere-outside"]
)
def test_an_optimum_rounded_to_single_precision_is_optimal(name):
    problem = catalogue.load(name).problem
    best = gsc.solve(problem, tol=1e-6)
    assert certify(problem, np.float32(best.coef), np.float32(best.intercept)).verdict == "optimal"


@pytest.mark.parametrize(("share", "verdict"), [(0.9, "optimal"), (1.1, "suboptimal")])
def test_models_near_the_tolerance_are_decided(share, verdict):
    best = gsc.solve(LOOSE.problem, tol=1e-6)
    low, high = 1.0, 2.0
    for _ in range(40):
        scale = (low + high) / 2
        objective = LOOSE.problem.objective(scale * best.coef, scale * best.intercept)
        low, high = (scale, high) if 1 - best.objective / objective < share * 1e-3 else (low, scale)
    assert (
        certify(LOOSE.problem, low * best.coef, low * best.intercept, tol=1e-3).verdict == verdict
    )


@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1, 1e8, 1e300])
def test_a_hard_margin_is_judged_at_any_scale(scale):
    problem = catalogue.load("base-hard").problem
    assert certify(problem, [scale], -2.5 * scale).verdict == "optimal"
    audit = certify(problem, [scale], -3.5 * scale)
    assert (audit.verdict, audit.objective) == ("suboptimal", pytest.approx(3.5))
    assert audit.excess == pytest.approx(1 / 4.5)


def test_adam_is_audited_against_the_optimum_or_only_until_it_is_beaten():
    model = train(LOOSE.problem)
    full, early = certify(LOOSE.problem, model), certify(LOOSE.problem, model, stop_early=True)
    assert full.verdict == early.verdict == "suboptimal"
    assert full.best.status == "optimal"
    assert full.excess == pytest.approx(model.trace[-1] / LOOSE.best_known - 1, abs=2e-4)
    assert early.best.status == "interrupted"
    assert early.bound == gsc.verify(LOOSE.problem, early.best.certificate) < full.bound


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"callback": bool}])
def test_an_audit_that_is_cut_short_is_undecided_and_warns(options):
    best = gsc.solve(LOOSE.problem)
    with pytest.warns(gsc.UnprovenWarning, match="No verdict"):
        audit = certify(LOOSE.problem, best, **options)
    assert audit.verdict == "undecided"
    assert audit.bound < LOOSE.best_known
    assert audit.best.objective <= audit.objective * (1 + 1e-9)


def test_least_squares_is_suboptimal_against_providers():
    instance = catalogue.load("wine_red-floor6-no-intercept")
    audit = certify(instance.problem, np.linalg.lstsq(instance.problem.X, instance.problem.y)[0])
    assert (audit.verdict, audit.labels_changed) == ("suboptimal", None)
    assert audit.best.objective == pytest.approx(instance.best_known)


def test_a_stationary_point_of_the_sphere_is_suboptimal():
    audit = certify(catalogue.load("sphere-hard-case").problem, [0, 1])
    assert audit.verdict == "suboptimal"
    assert (audit.objective, audit.best.objective) == pytest.approx((1.96, 0.68))


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("base-soft", ([1, 2],), "coef has 2 entries but needs 1"),
        ("base-soft", ([np.nan],), "coef is NaN"),
        ("base-hard", ([np.inf],), "coef is inf"),
        ("base-hard", ([1], np.nan), "intercept is NaN"),
        ("base-hard", ([0], 1), "coef is zero"),
        ("base-hard", ([],), "coef has 0 entries"),
        ("sphere-inside", ([0.3, 0.4],), "coef has norm 0.5, but the radius is 1"),
        ("sphere-inside", ([0.6, 0.8, 0.5],), "coef has 3 entries"),
        ("sphere-inside", ([0.6, 0.8], 1), "intercept is 1"),
    ],
)
def test_bad_models_are_named(name, model, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        certify(catalogue.load(name).problem, *model)


def test_an_audit_says_when_there_is_no_answer_to_reach():
    inseparable = certify(catalogue.load("gaming-hard").problem, [1.0], 5.0)
    assert (inseparable.verdict, inseparable.objective) == ("suboptimal", pytest.approx(-8))
    assert "not separable" in inseparable.message
    problem = gsc.StackelbergProblem([[0], [1], [2]], [1, 5, 2], [1, 5, 2])
    unattained = certify(problem, [0.5], 2.0)
    assert (unattained.verdict, unattained.best.status) == ("suboptimal", "unattained")
    assert unattained.best.message in unattained.message


def test_a_multiple_of_the_optimum_is_told_from_another_classifier():
    problem = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], [-1, 1], lam=0.1)  # best at w = 1/3
    audit = gsc.certify(problem, [1.0])
    assert (audit.verdict, audit.excess) == ("suboptimal", pytest.approx(8))
    assert (audit.best_scale, audit.excess_at_best_scale) == pytest.approx((1 / 3, 0), abs=1e-5)
    assert "Multiplying it by 0.333 changes no label" in audit.message
    rule = gsc.Constraints(matrix=[1, 0], lower=0.5)
    limited = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], [-1, 1], lam=0.1, constraints=rule)
    assert gsc.certify(limited, [1.0]).best_scale == pytest.approx(0.5)
