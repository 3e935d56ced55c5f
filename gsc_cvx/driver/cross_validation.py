"""Cross-validation along a path of models."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidInput

_TIE = 1e-12  # relative; losses this close differ only by the order of their sums


def cross_validate(
    splits: Iterable[tuple[Array, Array]],
    weights: Array,
    solve_path: Callable[[Array], list[Result]],
    mean_losses: Callable[[Array, list[Result]], Array],
) -> tuple[Array, list[Result]]:
    """The held-out losses, a row for each fold and a column for each model; and the unproven fits.

    `solve_path` takes the training rows, and `mean_losses` the held-out ones with that path.
    """
    losses, unproven = [], []
    for train, test in splits:
        if not weights[test].any():
            continue
        path = solve_path(train)
        if path[-1].status is Status.INTERRUPTED:
            raise KeyboardInterrupt  # part of the losses would choose nothing
        unproven += [result for result in path if not result.status.is_proven]
        losses.append(mean_losses(test, path))
    if not losses:
        raise InvalidInput("no fold holds out a row of positive weight")
    return np.array(losses), unproven


def as_grid(name: str, values: Any) -> Array:
    """Distinct positive values, the largest first."""
    grid = np.atleast_1d(check.as_floats(name, values))
    if grid.ndim != 1 or not grid.size:
        raise InvalidInput(f"{name} must be a sequence of at least one number")
    return np.unique([check.as_positive(f"each of {name}", value) for value in grid])[::-1]


def best_value(grid: Array, losses: Array) -> float:
    """The value with the least mean loss; on a tie, the first."""
    mean = losses.mean(axis=0)
    return float(grid[np.argmax(mean <= mean.min() * (1 + _TIE))])


def as_folds(folds: Any, rows: int, seed: int) -> list[tuple[Array, Array]]:
    """Pairs of training and test rows, from such pairs or from a number of shuffled folds."""
    every = np.arange(rows)
    if isinstance(folds, Iterable):
        try:
            pairs = [(every[train], every[test]) for train, test in folds]
        except (IndexError, TypeError, ValueError) as error:
            raise InvalidInput(f"folds must be pairs of training and test rows: {error}") from None
        if not pairs or not all(part.ndim == 1 and part.size for pair in pairs for part in pair):
            raise InvalidInput("folds must hold a pair or more, each with training and test rows")
        return pairs
    if check.as_count("folds", folds, least=2) > rows:
        raise InvalidInput(f"folds is {folds}, but X has only {rows} rows")
    order = np.random.default_rng(check.as_count("seed", seed, least=0)).permutation(rows)
    return [(np.setdiff1d(every, test), np.sort(test)) for test in np.array_split(order, folds)]
