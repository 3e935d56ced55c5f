"""What the estimators add to cross-validation: a grid, and scikit-learn's warning."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gsc_cvx.driver.cross_validation import best_value, cross_validate
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

__all__ = ["as_grid", "best_value", "held_out_losses", "warn_of_folds"]


def as_grid(name: str, values: Any) -> Array:
    """Distinct positive values, the largest first."""
    grid = np.atleast_1d(check.as_floats(name, values))
    if grid.ndim != 1 or not grid.size:
        raise InvalidInput(f"{name} must be a sequence of at least one number")
    return np.unique([check.as_positive(f"each of {name}", value) for value in grid])[::-1]


def held_out_losses(
    splits: Iterable[tuple[Array, Array]],
    weights: Array,
    solve_path: Callable[[Array], list[Result]],
    row_losses: Callable[[Array, list[Result]], list[Array]],
) -> Array:
    """`cross_validate` for a loss on each row, with its warning."""

    def mean_losses(rows: Array, path: list[Result]) -> Array:
        return np.average(row_losses(rows, path), axis=1, weights=weights[rows])

    losses, unproven = cross_validate(splits, weights, solve_path, mean_losses)
    warn_of_folds(unproven, stacklevel=4)
    return losses


def warn_of_folds(unproven: list[Result], stacklevel: int = 3) -> None:
    """Warn, at the line that called `fit`, of the fits that have no proof."""
    if unproven:
        message = f"{len(unproven)} of the folds' fits have no proof. {unproven[0].message}"
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
