"""Read the objective off a fitted scikit-learn classifier."""

import math
from typing import Any

from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.svm import SVC, LinearSVC

from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import class_weights
from gsc_cvx.models.readers import (
    last_step,
    model_classes,
    model_inputs,
    on_transformed_columns,
    read_model,
)
from gsc_cvx.problem import BoxCost, NormCost, Penalty, SoftMarginProblem
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.labels import as_labels, as_signs
from gsc_cvx.problem.names import require_same_rows

_SGD_LOSSES = {"hinge": "hinge", "squared_hinge": "squared_hinge", "log_loss": "logistic"}


def problem_like(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = 2.0,
    cost: NormCost | BoxCost | None = None,
    sample_weight: Any = None,
) -> SoftMarginProblem:
    """The problem with a fitted classifier's own loss, penalty and class weights.

    At budget 0 and on the rows of its fit, this is what the classifier set out to minimise, so
    `certify` tells whether it converged. At other budgets, it tells what users' moves cost it.

    Args:
        model: A `LogisticRegression`, `LinearSVC`, linear `SVC` or `SGDClassifier`, or a pipeline
            or a search that ends in one. A pipeline's problem is on the transformed columns.
        X: The features, as `model.fit` got them.
        y: The true labels.
        z: The label that each user wants, or one for all.
        budget: As in `SoftMarginProblem`.
        cost: Likewise.
        sample_weight: The weights that `model.fit` got.
    """
    require_same_rows(X=X, y=y, z=z, budget=budget, sample_weight=sample_weight)
    estimator = last_step(model)
    loss, lasso_share = _loss_and_lasso_share(estimator)
    if (classes := model_classes(estimator)) is None:
        raise InvalidInput(f"the {type(estimator).__name__} must be fitted, and to two classes")
    if any(hasattr(step, "fit_resample") for _, step in getattr(model, "steps", ())):
        raise InvalidInput("the pipeline resamples its rows; pass its last step and those rows")
    X, names = model_inputs(model, X)
    X = check.as_matrix("X", X)
    rows, coef = X.shape[0], read_model(estimator, names=names)[0]
    check.as_model(coef, 0.0, X.shape[1], has_intercept=False)
    signs, weights = as_signs("y", y, rows, classes), check.as_weights(sample_weight, rows)
    # Only these two let the rows' weights into "balanced".
    counts = weights if isinstance(estimator, LogisticRegression | LinearSVC) else None
    weights = weights * class_weights(estimator, signs, counts)
    strength = estimator.alpha * rows if isinstance(estimator, SGDClassifier) else 1 / estimator.C
    problem = SoftMarginProblem(
        check.NamedMatrix(X, names),
        as_labels(signs, classes),
        z,
        lam=0.0,
        budget=budget,
        cost=cost,
        fit_intercept=getattr(estimator, "fit_intercept", True),
        sample_weight=weights,
        loss=loss,
        penalty=_penalty(estimator, strength / weights.sum(), lasso_share),
    )
    on_transformed_columns.add(problem)
    return problem


def _loss_and_lasso_share(estimator: Any) -> tuple[str, float]:
    kind = type(estimator).__name__

    def require(name: str, *values: Any) -> Any:
        if (value := getattr(estimator, name)) not in values:
            wanted = " or ".join(map(repr, values))
            raise InvalidInput(f"a {kind} with {name}={value!r} has no problem here; only {wanted}")
        return value

    def lasso_share(penalty: Any) -> float:
        if penalty is None or getattr(estimator, "C", 1.0) == math.inf:
            raise InvalidInput(f"the {kind} has no penalty, and a proof needs one, however small")
        return {"l2": 0.0, "l1": 1.0}.get(penalty, getattr(estimator, "l1_ratio", None) or 0.0)

    is_cv = isinstance(estimator, LogisticRegressionCV)
    if isinstance(estimator, LogisticRegression) and not is_cv:
        return "logistic", lasso_share(getattr(estimator, "penalty", "elasticnet"))
    if isinstance(estimator, LinearSVC):
        require("multi_class", "ovr")
        return estimator.loss, lasso_share(estimator.penalty)
    if isinstance(estimator, SVC):
        require("kernel", "linear")
        return "hinge", lasso_share("l2")
    if isinstance(estimator, SGDClassifier):
        require("early_stopping", False)  # which trains on only some of the rows
        loss = _SGD_LOSSES[require("loss", *_SGD_LOSSES)]
        return loss, lasso_share(estimator.penalty if estimator.alpha else None)
    hint = "; it has make_problem for this" if hasattr(estimator, "make_problem") else ""
    raise InvalidInput(
        "problem_like takes a LogisticRegression, LinearSVC, linear SVC or SGDClassifier, "
        f"not a {kind}{hint}"
    )


def _penalty(estimator: Any, strength: float, lasso_share: float) -> Penalty:
    ridge, lasso = strength * (1 - lasso_share) / 2, strength * lasso_share
    if not (isinstance(estimator, LinearSVC) or getattr(estimator, "solver", "") == "liblinear"):
        return Penalty(ridge=ridge, lasso=lasso)
    # LIBLINEAR's intercept is the weight of one more column, whose entries are all `unit`.
    unit = estimator.intercept_scaling if estimator.fit_intercept else math.inf
    return Penalty(
        ridge=ridge, lasso=lasso, intercept_ridge=ridge / unit**2, intercept_lasso=lasso / unit
    )
