"""Read the objective off a fitted scikit-learn classifier."""

import copy
import math
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    SGDClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import require_same_rows
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.estimators.base import class_weights
from gsc_cvx.estimators.linear import LinearEstimator
from gsc_cvx.evaluation.samples import can_move
from gsc_cvx.evaluation.setting import is_ours, require_budget
from gsc_cvx.models.classes import is_reversed, is_signs
from gsc_cvx.models.pipelines import last_step, resamples, transformed, transformers_of
from gsc_cvx.models.predictor import input_for, places_of
from gsc_cvx.models.readers import require_cost_in_units
from gsc_cvx.models.source import Source
from gsc_cvx.models.table import Table
from gsc_cvx.models.units import cost_after, rescaling_of
from gsc_cvx.problem import Cost, Penalty, SoftMarginProblem
from gsc_cvx.problem.labels import as_labels, as_signs, classes_for

_SGD_LOSSES = {"hinge": "hinge", "squared_hinge": "squared_hinge", "log_loss": "logistic"}


def problem_like(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = None,
    cost: Cost | None = None,
    sample_weight: Any = None,
) -> Any:
    """The problem with a fitted classifier's own loss, penalty and class weights.

    At budget 0 and on the rows of its fit, this is what the classifier set out to minimise, so
    `certify` tells whether it converged. At other budgets, it tells what users' moves cost it.

    Args:
        model: A `LogisticRegression`, `LinearSVC`, linear `SVC` or `SGDClassifier`, or a pipeline
            or a search that ends in one; or one of this package's classifiers. A pipeline's
            penalty is on the columns that its last step sees, so its problem is on those.
            `model_like` turns that problem's result into a model of the raw columns.
        X: The features, as `model.fit` got them.
        y: The true labels.
        z: The label that each user wants, or one for all.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
            This package's classifiers bring their own.
        cost: What moving costs, in the units of X. A pipeline may only shift and scale the
            columns that users can move. This package's classifiers bring their own.
        sample_weight: The weights that `model.fit` got.
    """
    require_same_rows(X=X, y=y, z=z, budget=budget, sample_weight=sample_weight)
    if resamples(model):
        raise InvalidInput("the pipeline resamples its rows; pass its last step and those rows")
    estimator, table, ours = last_step(model), Table.read(X), is_ours(model)
    if ours and is_regressor(estimator):
        raise InvalidInput("problem_like takes classifiers; a regressor has make_problem for this")
    if not ours:
        _loss_and_lasso_share(estimator)
        if np.size(getattr(estimator, "classes_", ())) != 2:
            kind = type(estimator).__name__
            raise InvalidInput(f"the {kind} must be fitted, and to two classes")
        require_budget(model, budget)
    y, z = _in_own_labels(estimator, X, y, z, table.rows)
    seen = transformed(model, table)
    if transformers_of(model) and (cost is not None or not ours):
        anyone_moves = budget is None or can_move(budget)
        if anyone_moves:
            require_cost_in_units(model, table, cost)
        cost = cost_after(model, table, cost) if anyone_moves else None
    make = _own_problem if ours else _foreign_problem
    problem = make(estimator, seen, y, z, budget, cost, sample_weight)
    if not transformers_of(model):
        return problem
    if hasattr(problem, "source") or not hasattr(estimator, "coef_"):
        raise InvalidInput(
            f"the {type(estimator).__name__} prepares its own columns, so it needs no pipeline; "
            "pass it and the rows that it sees"
        )
    own_coef = np.ravel(check.dense(estimator.coef_))
    return Source(table, rescaling_of(model, table), own_coef).attached_to(problem)


def model_like(model: Any, result: Result) -> Any:
    """A result of a model's own problem, as a scikit-learn model that takes the same raw rows.

    Args:
        model: The fitted model that `problem_like` got, or the estimator whose `make_problem`
            made the problem. It is not changed.
        result: What `solve` returned for that problem, or the `best` of an audit.

    Returns:
        A pipeline of the model's own transformers, and a linear model with the result's weights.
    """
    last, result = last_step(model), check.require_kind("result", result, Result)
    if np.size(check.dense(getattr(last, "coef_", np.empty(0)))) != len(result.coef):
        raise InvalidInput(f"the result is not that of this {type(last).__name__}'s problem")
    coef, intercept = result.coef, result.intercept
    if isinstance(last, LinearEstimator):
        coef, intercept = last._in_own_units(result)  # noqa: SLF001
    if is_regressor(last):
        plain, fitted = LinearRegression(), {"coef_": coef, "intercept_": intercept}
    else:
        plain = LogisticRegression() if hasattr(last, "predict_proba") else LinearSVC()
        # A score of 0 means the second label here and the first in scikit-learn.
        fitted = {"coef_": np.array([coef]), "intercept_": np.nextafter([intercept], np.inf)}
    kept = "classes_", "n_features_in_", "feature_names_in_"
    vars(plain).update(
        fitted, **{name: getattr(last, name) for name in kept if hasattr(last, name)}
    )
    return make_pipeline(*copy.deepcopy(transformers_of(model)), plain)


def _in_own_labels(estimator: Any, X: Any, y: Any, z: Any, rows: int) -> tuple[Any, Any]:
    """y and z in the labels that the estimator knows, also where they are given as signs."""
    own = tuple(estimator.classes_.tolist())
    given = classes_for("y", y, own)
    if given == own:
        return y, z
    side = -1 if is_reversed(own, given, getattr(X, "attrs", {}).get("positive")) else 1
    y = as_labels(side * as_signs("y", y, rows, given), own)
    return y, as_labels(side * as_signs("z", z, rows, given), own) if is_signs(z) else z


def _own_problem(
    estimator: Any, seen: Table, y: Any, z: Any, budget: Any, cost: Any, sample_weight: Any
) -> Any:
    if cost is not None:
        estimator = copy.copy(estimator)
        vars(estimator)["_cost"] = cost
    return estimator.make_problem(
        input_for(estimator, seen), y, z, sample_weight=sample_weight, budget=budget
    )


def _foreign_problem(
    estimator: Any, seen: Table, y: Any, z: Any, budget: Any, cost: Any, sample_weight: Any
) -> SoftMarginProblem:
    if len(places_of(estimator, seen)) < seen.columns:
        raise InvalidInput(f"X has columns that the {type(estimator).__name__} was not fitted to")
    loss, lasso_share = _loss_and_lasso_share(estimator)
    classes, rows = tuple(estimator.classes_.tolist()), seen.rows
    signs, weights = as_signs("y", y, rows, classes), check.as_weights(sample_weight, rows)
    # Only these two let the rows' weights into "balanced".
    counts = weights if isinstance(estimator, LogisticRegression | LinearSVC) else None
    weights = weights * class_weights(estimator, signs, counts)
    strength = estimator.alpha * rows if isinstance(estimator, SGDClassifier) else 1 / estimator.C
    return SoftMarginProblem(
        check.NamedMatrix(seen.cells, seen.names),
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
    raise InvalidInput(
        "problem_like takes a LogisticRegression, LinearSVC, linear SVC or SGDClassifier, "
        f"not a {kind}"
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
