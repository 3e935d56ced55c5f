"""Read a model of raw rows for a problem that is stated on transformed ones."""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gsc_cvx.data.matrix import largest_sizes
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.linear import LinearModel
from gsc_cvx.models.pipelines import last_step, transformed, transformers_of
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.probing import linear_form
from gsc_cvx.models.table import Table

if TYPE_CHECKING:  # it imports the problems, which read models
    from gsc_cvx.models.units import Rescaling

_ROUNDING = 1e-9  # relative to the largest transformed value
_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Source:
    """The rows from which `problem_like`, or a standardising estimator, made a problem's X.

    Attributes:
        table: The rows as the caller gave them.
        rescaling: How they became X, if each column was only shifted and scaled.
        own_coef: The weights of the pipeline's last step, which is a model of X as it is.
    """

    table: Table
    rescaling: "Rescaling | None"
    own_coef: Array | None = None

    @property
    def mark(self) -> str:
        """A short text that tells this transformation from others."""
        by = self.rescaling
        numbers = np.append(by.centre / by.unit, np.log(by.unit)) if by else self.own_coef
        rounded = np.round(np.asarray(numbers), _DECIMALS) + 0.0  # which makes −0 into 0
        return hashlib.sha256(rounded.tobytes()).hexdigest()[:16]

    def attached_to(self, problem: Any) -> Any:
        """The problem, which from now on knows where its columns came from, in a pickle too."""
        vars(problem)["source"] = self
        return problem

    def read(self, model: Any, made: Table) -> LinearModel:
        """A model's own predictions, as a linear function of the problem's columns `made`."""
        kind = type(model).__name__
        if transformers_of(model) and _is_same(transformed(model, self.table), made):
            return linear_form(Predictor(last_step(model)), made)
        if self._is_own_step(model):
            return linear_form(Predictor(model), made)
        takes_raw_rows = last_step(model) is not model or getattr(model, "standardize", False)
        if not takes_raw_rows:
            raise InvalidInput(
                f"this problem is on transformed columns, and the {kind} could be a model of those "
                "or of the raw ones. For the raw ones, pass make_pipeline(model); for the "
                "problem's own X, pass (model.coef_, model.intercept_)"
            )
        if self.rescaling is None:
            raise InvalidInput(
                f"the {kind} does not make the columns that this problem is on. Make its own "
                "problem with problem_like"
            )
        raw = linear_form(Predictor(model), self.table)
        coef, intercept = self.rescaling.weights(raw.coef, raw.intercept)
        return replace(raw, coef=coef, intercept=intercept)

    def _is_own_step(self, model: Any) -> bool:
        coef = getattr(model, "coef_", None)
        if coef is None or self.own_coef is None:
            return False
        return np.array_equal(np.ravel(dense(coef)), self.own_coef)


def mark_of(form: Any) -> str | None:
    """The mark of the transformation behind a problem, or behind its form, if there is one."""
    source = getattr(getattr(form, "problem", form), "source", None)
    return source.mark if source else None


def require_same_columns(model: Any, problem: Any = None) -> None:
    """Refuse a result for transformed columns, except in a problem on those same columns."""
    mark = model.transformation if hasattr(type(model), "transformation") else None
    if mark is not None and mark != mark_of(problem):
        raise InvalidInput(
            "this result has weights for the columns that a pipeline or standardize=True made. For "
            "raw rows, pass model_like(model, result), with the model that its problem came from. "
            "For rows that are transformed already, pass (result.coef, result.intercept)"
        )


def _is_same(first: Table, second: Table) -> bool:
    ours, theirs = first.matrix, second.matrix
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return False
    error, size = (largest_sizes(each, axis=0).max() for each in (ours - theirs, theirs))
    return bool(error <= _ROUNDING * size)
