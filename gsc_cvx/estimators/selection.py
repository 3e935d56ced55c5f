"""Cross-validation along a path of models."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gsc_cvx.certificate import Status
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

_TIE = 1e-12  # relative; losses this close differ only by the order of their sums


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
    """The weighted mean loss on held-out rows: a row for each fold, and a column for each model.

    `solve_path` takes the training rows, and `row_losses` the held-out ones with that path.
    """
    losses, unproven = [], []
    for train, test in splits:
        if not weights[test].any():
            continue
        path = solve_path(train)
        if path[-1].status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        unproven += [result.message for result in path if not result.status.is_proven]
        losses.append(np.average(row_losses(test, path), axis=1, weights=weights[test]))
    if not losses:
        raise InvalidInput("cv gives no fold that holds out a row of positive weight")
    if unproven:
        message = f"{len(unproven)} of the folds' fits have no proof. {unproven[0]}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return np.array(losses)


def best_value(grid: Array, losses: Array) -> float:
    """The value with the least mean loss; on a tie, the first."""
    mean = losses.mean(axis=0)
    return float(grid[np.argmax(mean <= mean.min() * (1 + _TIE))])
