"""The public calls that evaluate a model, and choose its cut-off."""

from typing import Any

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.classifier import evaluate_sample
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.evaluation.groups import SMALLEST_GROUP
from gsc_cvx.evaluation.linear_sample import LinearSample
from gsc_cvx.evaluation.regression import evaluate_regression, evaluate_regression_in
from gsc_cvx.evaluation.samples import sample_in, sample_of
from gsc_cvx.evaluation.setting import is_ours, require_budget, setting_of
from gsc_cvx.models.pipelines import last_step
from gsc_cvx.problem import MarginProblem, ScorecardProblem, StackelbergProblem

__all__ = ["choose_cutoff", "evaluate", "evaluate_in", "sample_in", "sample_of", "tune_threshold"]


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = None,
    cost: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    cutoff: float | None = None,
    smallest_group: int = SMALLEST_GROUP,
    gamma: Any = None,
    train: Any = None,
) -> Any:
    """How a model does on these users, before and after they respond to it.

    One of this package's estimators brings the budget, cost and γ of its fit, and those given
    here replace them. Any other classifier needs `budget`, and any other regressor `gamma`.

    Args:
        model: Any linear model that `certify` takes, or any classifier that has a
            `decision_function` or a `predict_proba`. One that is not linear needs a `BoxCost`.
        X: The users' features before they move, as the model takes them, with any text and
            empty cells. It is best to use rows that the model has not seen.
        y: Their true labels.
        z: The label that each wants, or one for all.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: What moving costs, in the units of X. The default is Euclidean distance.
        groups: A label for each row, by which to break the outcome down. A frame or a mapping of
            several columns gives the groups of each, and their combinations.
        sample_weight: The rows' weights in every share and mean.
        positive: The label that counts as approval. The default is z if everyone wants the same,
            and otherwise the label of the model's high scores.
        cutoff: A score from which the model gives its second label, in place of its own rule.
        smallest_group: Groups with fewer rows are pooled, so that no one person's outcome shows.
        gamma: For a regression, the price of moving, several to try, or `Prices`. At `inf`
            nobody moves.
        train: For a regression, the model's training rows `(X, y)`, to which least squares is
            fitted for comparison. Without them it is fitted to the rows that it is judged on.

    Returns:
        An `Evaluation` of a classifier. A regressor, a regression's result, and weights that come
        with `gamma` get a `RegressionEvaluation`.
    """
    require_same_rows(X=X, y=y, z=z, groups=groups, sample_weight=sample_weight)
    if gamma is not None or is_regression(model):
        _refuse_for_regression(budget=budget, groups=groups, positive=positive, cutoff=cutoff)
        model, X, cost, _, gamma = setting_of(model, X, cost, gamma=gamma)
        require_gamma(gamma)
        return evaluate_regression(model, X, y, z, gamma, cost, sample_weight, train)
    if train is not None:
        raise InvalidInput("train is for regressions; give gamma if this model is one")
    if not is_ours(model):
        require_budget(model, budget, ". For a regression, give gamma instead")
    sample = sample_of(
        model, X, y, z, budget=budget, cost=cost, sample_weight=sample_weight, positive=positive
    )
    if cutoff is not None:
        sample = sample.at_cutoff(check.as_number("cutoff", cutoff))
    return evaluate_sample(sample, groups, smallest_group)


def tune_threshold(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = None,
    cost: Any = None,
    sample_weight: Any = None,
) -> float:
    """The intercept that makes a linear model's weights most accurate after users respond.

    This is the baseline that strategic training has to beat.

    Args:
        model: A linear classifier. For a pipeline, the intercept goes with its weights for the
            columns of X, which is what `choose_cutoff` spares you.
        X: The users' features before they move.
        y: Their true labels.
        z: The label that each wants, or one for all.
        budget: The most that a user spends on moving. Our estimators bring their own.
        cost: What moving costs, in the units of X. Our estimators bring their own.
        sample_weight: The rows' weights in the accuracy.
    """
    sample = sample_of(model, X, y, z, budget=budget, cost=cost, sample_weight=sample_weight)
    if not isinstance(sample, LinearSample):
        raise InvalidInput("the model is not linear, so it has no intercept; use choose_cutoff")
    return sample.best_intercept()


def choose_cutoff(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    rule: Cutoff,
    *,
    budget: Any = None,
    cost: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> float:
    """The score at which any classifier should change its decision, for users who respond to it.

    The score is the model's `decision_function`, or its log-odds if it has only `predict_proba`.
    Scores from the cut-off up get the model's second label. `evaluate` takes it as `cutoff`.

    Args:
        model: Any classifier that `evaluate` takes.
        X: The features of the training rows, before users move.
        y: Their true labels.
        z: The label that each wants, or one for all.
        rule: A `Cutoff`, with the costs of the two errors or the share to approve.
        budget: The most that a user spends on moving. Our estimators bring their own.
        cost: What moving costs, in the units of X. Our estimators bring their own.
        sample_weight: How many people each row stands for.
        positive: The label that counts as approval. The default is z if everyone wants the same.
    """
    sample = sample_of(
        model, X, y, z, budget=budget, cost=cost, sample_weight=sample_weight, positive=positive
    )
    return check.require_kind("rule", rule, Cutoff).choose(sample)


def evaluate_in(
    problem: MarginProblem | ScorecardProblem | StackelbergProblem,
    model: Any,
    *,
    groups: Any = None,
    rows: Any = None,
    smallest_group: int = SMALLEST_GROUP,
) -> Any:
    """`evaluate` on a problem's users, or on the `Rows` that stand in for them."""
    if isinstance(problem, StackelbergProblem):
        return evaluate_regression_in(problem, model, None, rows)
    return evaluate_sample(sample_in(problem, model, rows=rows), groups, smallest_group)


def is_regression(model: Any) -> bool:
    """Whether a model says that it predicts numbers and not labels."""
    model = last_step(model)
    if check.is_pandas(model):
        return False
    if hasattr(model, "get_params") and hasattr(model, "__sklearn_tags__"):
        return model.__sklearn_tags__().estimator_type == "regressor"
    if hasattr(model, "certificate") and hasattr(model, "settings"):  # saved, and perhaps sealed
        return "gamma" in model.settings
    return hasattr(model, "certificate") and not isinstance(model.certificate, MarginCertificate)


def require_gamma(gamma: Any) -> None:
    """Refuse to go on without knowing what providers pay to move."""
    if gamma is None:
        raise InvalidInput(
            "give gamma, the price that providers pay to move, since this model does not say. "
            "Several prices can be tried at once, and at gamma=math.inf nobody moves"
        )


def _refuse_for_regression(**options: Any) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InvalidInput(f"{given[0]} is for classifiers, and this is a regression")
