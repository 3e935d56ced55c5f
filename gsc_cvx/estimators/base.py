"""What the estimators share: reading features, costs by name, and reporting a solve."""

import inspect
import traceback
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from gsc_cvx.certificate import Certificate, Status
from gsc_cvx.data.partitions import computed
from gsc_cvx.data.validation import Array, column_names, require_same_rows, require_unmasked
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput, ModelWarning
from gsc_cvx.problem.names import Names


class ProvenEstimator(BaseEstimator):
    """A model that keeps the checked result of its fit."""

    cost: Any
    _cost: Any  # as it was at the fit
    _names: Names = None  # also for an older pickle
    tol: float
    time_limit: float
    max_memory: float
    result_: Result

    @property
    def certificate_(self) -> Certificate:
        """The evidence for `result_.bound`, which `gsc_cvx.verify` checks again."""
        return self.result_.certificate

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _validated(self, X: Any, *y: Any, **checks: Any) -> Any:
        """X, or X and y, as scikit-learn's `validate_data` gives them."""
        raise NotImplementedError

    def _start_fit(self, X: Any, y: Any, **checks: Any) -> tuple[Any, Any]:
        # A fit that fails must not leave the last model behind, with this data's labels.
        self.__dict__.pop("result_", None)
        X, y = computed(X=X, y=y)  # scikit-learn would not see a Dask frame's column names
        require_same_rows(X=X, y=y)
        require_unmasked("X", X)
        require_unmasked("y", y)
        self._cost, self._names = self.cost, column_names(X)  # validated features have no names
        return self._validated(X, y, **checks)

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        (X,) = computed(X=X)
        require_unmasked("X", X)
        names, features = column_names(X), self._validated(X, reset=False)
        # scikit-learn checks only names that are text, in the frames that it knows.
        if names and self._names and tuple(names) != tuple(self._names):
            raise InvalidInput("X must have the columns that fit got, in the same order")
        return features

    def _options(self) -> dict[str, Any]:
        return {"tol": self.tol, "time_limit": self.time_limit, "max_memory": self.max_memory}

    def _missing(self, name: str) -> InvalidInput:
        return InvalidInput(
            f"this {type(self).__name__} was fitted with a {name} for each row, so it needs "
            f"{name} for these rows too. In a Pipeline, GridSearchCV or cross_val_score, call "
            "sklearn.set_config(enable_metadata_routing=True)"
        )


def class_weights(model: Any, signs: Array, counts: Array | None) -> Array:
    """Each row's factor from a fitted classifier's `class_weight`, if it counts `counts` times."""
    classes, codes = model.classes_, (signs > 0).astype(np.intp)
    arguments = {"classes": classes, "y": classes[codes], "sample_weight": counts}
    return compute_class_weight(model.class_weight, **arguments)[codes]


def report(result: Result, suspicions: Iterable[str] = ()) -> None:
    """Warn, at the line that called `fit`, of anything but a proven and sensible optimum."""
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt  # or a grid search would go on to its next fit
    if result.status is not Status.OPTIMAL:
        kind = UserWarning if result.status.is_proven else ConvergenceWarning
        warnings.warn(result.message, kind, stacklevel=3)
    for sentence in (*result.details.get("warnings", ()), *suspicions):
        warnings.warn(sentence, ModelWarning, stacklevel=3)


def warn_of_folds(unproven: list[Result]) -> None:
    """Warn, at the line that called `fit`, of the fits that have no proof."""
    if unproven:
        message = f"{len(unproven)} of the folds' fits have no proof. {unproven[0].message}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def require_search_scored(model: BaseEstimator, **per_row: bool) -> None:
    """Refuse the last fit of a search whose scores all failed for want of the rows' own arguments.

    Without routing, `GridSearchCV` gives z to `fit` alone. It turns the errors of `score` into NaN,
    and then fits its first candidate as the best. Only that last fit can stop it.

    Args:
        model: The estimator that is being fitted.
        **per_row: For each argument of `fit`, whether it has a value for each row.
    """
    names = [name for name, is_given in per_row.items() if is_given]
    if not names or get_config()["enable_metadata_routing"]:
        return
    being_fitted: list[Any] = [model]  # and the pipelines around it
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name != "fit":
            continue
        caller = frame.f_locals.get("self")
        best, score = getattr(caller, "best_estimator_", None), getattr(caller, "best_score_", 0.0)
        if any(best is each for each in being_fitted) and np.isnan(score):
            raise InvalidInput(
                f"{type(caller).__name__} could score none of its candidates, as it does not pass "
                f"{' and '.join(names)} on to them. Call "
                "sklearn.set_config(enable_metadata_routing=True), and search again"
            )
        if caller is not None:
            being_fitted.append(caller)


def require_nothing_dropped() -> None:
    """Refuse to score for a pipeline that was given arguments and has not passed them on.

    Without routing, `Pipeline.score(X, y, z=z)` calls `score(X, y)`, just as a user might. Only
    the pipeline's own call, further up the stack, tells the two apart.
    """
    if get_config()["enable_metadata_routing"]:
        return
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name != "score":
            continue
        _, _, keywords, values = inspect.getargvalues(frame)
        if isinstance(values.get("self"), Pipeline) and keywords and values[keywords]:
            raise InvalidInput(
                f"Pipeline.score drops {' and '.join(values[keywords])}, so it would score other "
                "users. Call sklearn.set_config(enable_metadata_routing=True), or use evaluate"
            )
