import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import catalogue, responses
from gsc_cvx.gradient import margin, train, train_ppe
from gsc_cvx.gradient.objective import objective_of
from gsc_cvx.problem import standard_form
from tests.margin.brute import WIDE, wide_case

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")

HEART = catalogue.load("heart-budget0.5-noise10")
CASES = [
    *[("heart-budget0.5-noise10", name) for name in (*margin.RESPONSES, "subgradient")],
    ("wine_red-floor6", "riemannian"),
    ("wine_red-floor6", "qfp"),
    ("sphere-hard-case", "riemannian"),
]


@pytest.mark.parametrize(("name", "method"), CASES)
def test_each_method_is_seeded_traced_and_checked(name, method):
    instance = catalogue.load(name)
    result, again, other = (gsc.solve(instance.problem, method, seed=seed) for seed in (1, 1, 2))
    trace = result.details["trace"]
    assert (trace == again.details["trace"]).all()
    assert trace[0] != other.details["trace"][0]
    assert result.objective == pytest.approx(trace.min() if method == "subgradient" else trace[-1])
    assert result.bound == gsc.verify(instance.problem, result.certificate)
    assert result.bound <= instance.best_known * (1 + 1e-8) <= result.objective * (1 + 2e-8)
    assert result.status == ("unproven" if name.startswith("heart") else "optimal")


@pytest.mark.parametrize(("name", "method"), CASES)
def test_each_method_honours_the_start_the_clock_and_the_callback(name, method):
    problem = catalogue.load(name).problem
    start = train(problem, method, epochs=1, seed=3)
    model = start.coef, start.intercept
    for options, status in [({"time_limit": 0}, "time_limit"), ({"callback": bool}, "interrupted")]:
        result = gsc.solve(problem, method, start=model, **options)
        assert result.status == status
        assert result.coef == pytest.approx(start.coef)
        assert result.details["trace"] == pytest.approx([problem.objective(*model)])


def test_ctrl_c_returns_the_model_so_far():
    def interrupt(progress):
        raise KeyboardInterrupt

    assert gsc.solve(HEART.problem, "adam", callback=interrupt).status == "interrupted"


def test_adam_follows_its_textbook_update():
    objective = objective_of(standard_form(HEART.problem))
    theta, mean, square = np.full(14, 0.1), 0, 0
    training = train(HEART.problem, epochs=5, batch_size=1000, start=(theta[:-1], 0.1))
    for step in range(1, 6):
        gradient = objective(theta)[1]
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        theta = theta - 0.05 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    assert np.append(training.coef, training.intercept) == pytest.approx(theta)


def test_adam_ends_where_an_independent_implementation_does():
    objectives = [train(HEART.problem, seed=seed).trace[-1] for seed in range(9)]
    assert np.median(objectives) == pytest.approx(HEART.adam_median, rel=0.03)


def test_the_subgradient_method_nears_a_convex_optimum():
    instance = catalogue.load("heart-budget2-noise30")
    training = train(instance.problem, "subgradient")
    objective = instance.problem.objective(training.coef, training.intercept)
    assert objective == pytest.approx(instance.best_known, rel=2e-3)


@pytest.mark.parametrize("terms", [terms for hard, terms in WIDE if not hard])
def test_projected_steps_near_the_optimum_of_a_convex_problem(terms):
    case = wide_case(len(terms), False, terms.split(), users="adversarial", features=2)
    problem, optimum = case.problem(), case.optimum()
    for method, options in ("adam", {"epochs": 4000, "learning_rate": 0.003}), ("subgradient", {}):
        training = train(problem, method, **options)
        model = training.coef, training.intercept
        assert case.is_feasible(*model)
        assert case.objective(*model) == pytest.approx(optimum, rel=0.02)
    for method in margin.RESPONSES:
        training = train(problem, method, epochs=3)
        assert case.is_feasible(training.coef, training.intercept)
        assert training.trace[-1] == pytest.approx(
            case.objective(training.coef, training.intercept)
        )


def test_sparse_data_and_long_epochs_change_nothing(monkeypatch):
    dense = HEART.problem
    sparse = gsc.SoftMarginProblem(sp.csr_array(dense.X), dense.y, dense.z, budget=0.5)
    expected = train(dense, epochs=3).trace
    monkeypatch.setattr("gsc_cvx.gradient.objective._WORK_PER_CALL", 1000)
    assert train(sparse, epochs=3).trace == pytest.approx(expected)


@pytest.mark.parametrize("method", ["adam", "subgradient"])
def test_without_an_intercept_it_stays_zero(method):
    problem = gsc.SoftMarginProblem([[1], [2], [-1]], [1, 1, -1], 1, fit_intercept=False)
    assert train(problem, method).intercept == 0


@pytest.mark.parametrize("method", ["riemannian", "qfp"])
def test_with_nothing_movable_descent_gives_least_squares(method):
    problem = gsc.StackelbergProblem([[0], [1], [2]], [1, 3, 5], 9, cost=gsc.NormCost(immutable=0))
    training = train(problem, method)
    assert (*training.coef, training.intercept) == pytest.approx((2, 1))


@pytest.mark.parametrize("method", ["riemannian", "qfp"])
def test_descent_towards_an_unattained_optimum_stays_finite(method):
    problem = gsc.StackelbergProblem([[0], [1], [2]], [1, 5, 2], [1, 5, 2])
    training = train(problem, method)
    assert problem.objective(training.coef, training.intercept) < 1e-6


def test_ppe_training_uses_the_histories_that_features_do_not_show():
    rng = np.random.default_rng(0)
    tastes, X = rng.normal(size=(60, 3)), rng.normal(size=(60, 3))
    past_items, items = rng.normal(size=(2, 60, 20, 3))
    past_labels, labels = np.sign(np.vecdot([past_items, items], tastes[:, None]))
    strategic = train_ppe(X, past_items, past_labels, items, labels)
    standard = train_ppe(X, past_items, past_labels, items, labels, loss="standard-hinge")
    assert (np.diff(strategic.trace) < 0).all()
    assert responses.ppe(X, strategic.coef, past_items, past_labels, items).accuracy(labels) > 0.8
    unmoved = responses.ppe(X, standard.coef, past_items, past_labels, items).label_before
    assert np.mean(unmoved == labels) < 0.65


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("base-hard", {}, "the soft-margin problem has some"),
        ("base-soft", {"method": "qfp"}, "adam, subgradient"),
        ("base-soft", {"learning_rate": 0}, "learning_rate must be positive"),
        ("base-soft", {"method": "subgradient", "batch_size": 2}, "takes no batch_size"),
        ("base-soft", {"start": [1.0, 2.0, 3.0]}, "coef has 3 entries"),
    ],
)
def test_bad_settings_are_named(name, options, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        train(catalogue.load(name).problem, **options)
