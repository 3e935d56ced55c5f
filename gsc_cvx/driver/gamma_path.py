"""Stackelberg regression over many values of γ, and cross-validation among them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.cross_validation import as_folds, best_value, cross_validate
from gsc_cvx.driver.gamma_sweep import sweep_gammas
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly, warn_if_unproven
from gsc_cvx.errors import InvalidInput, ModelWarning
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.problem.prices import Prices, as_gamma
from gsc_cvx.problem.regression import reduced_form
from gsc_cvx.problem.stackelberg import at_gamma, has_matrix, on_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class GammaSelection:
    """The outcome of `cross_validate_gamma`.

    Attributes:
        gammas: The values that were tried.
        errors: The weighted mean squared error on held-out rows: a row for each fold that holds
            out any weight, and a column for each γ.
        gamma: The value with the least mean error.
        result: The fit to all rows at that value.
    """

    gammas: Array
    errors: Array
    gamma: float
    result: Result

    @property
    def mean_errors(self) -> Array:
        """The mean of `errors` over the folds."""
        return self.errors.mean(axis=0)


def solve_gamma_path(problem: StackelbergProblem, gammas: Any, **options: Any) -> list[Result]:
    """Solve `problem` at each of `gammas` in place of its own γ, with one decomposition for all.

    Each result has its own certificate. An interrupted solve ends the path, as its last result.

    Args:
        problem: The regression.
        gammas: The prices γ, each positive.
        **options: Those of `solve` from `tol` on, except `verbose`. They apply to each γ.
    """
    results = sweep_gammas(problem, _as_gammas(problem, gammas), options)
    warn_if_unproven(max(results, key=lambda result: (not result.status.is_proven, result.gap)))
    return results


def cross_validate_gamma(
    problem: StackelbergProblem,
    gammas: Any,
    *,
    folds: int | Iterable[tuple[Any, Any]] = 5,
    provider_gamma: float | Prices | None = None,
    seed: int = 0,
    **options: Any,
) -> GammaSelection:
    """Choose the γ to fit with, by the error on held-out rows once their providers respond.

    Held-out providers pay one price whichever γ the model was fitted with. Otherwise the choice
    would be among populations, not among models.

    Args:
        problem: The data, in memory, and the settings.
        gammas: The values to fit with.
        folds: How many shuffled folds, or pairs of training and test rows, such as those from a
            scikit-learn splitter's `split`.
        provider_gamma: The price, or `Prices`, of held-out providers; by default `problem.gamma`.
        seed: The seed of the shuffle.
        **options: As in `solve_gamma_path`.
    """
    gammas = _as_gammas(problem, gammas)
    if not has_matrix(problem):
        raise InvalidInput("cross-validation takes rows of X, so it needs a matrix in memory")
    price = problem.gamma if provider_gamma is None else provider_gamma
    price = as_gamma("provider_gamma", price)
    splits = as_folds(folds, len(problem.y), seed)
    errors, unproven = held_out_errors(problem, gammas, splits, price, options)
    gamma = best_value(gammas, errors)
    control = make_control(problem, **options)
    best = solve_quietly(reduced_form(at_gamma(problem, gamma)), "auto", control)
    warn_if_unproven(unproven[0] if unproven else best)
    for sentence in best.details.get("warnings", ()):
        warnings.warn(sentence, ModelWarning, stacklevel=2)
    return GammaSelection(gammas=gammas, errors=errors, gamma=gamma, result=best)


def held_out_errors(
    problem: StackelbergProblem, gammas: Array, splits: Any, price: Any, options: dict[str, Any]
) -> tuple[Array, list[Result]]:
    """`cross_validate` over γ, by the mean squared error on providers who pay `price`."""

    def solve_path(rows: Array) -> list[Result]:
        return sweep_gammas(on_rows(problem, rows), gammas, options)

    def mean_errors(rows: Array, path: list[Result]) -> Array:
        held_out = at_gamma(on_rows(problem, rows), price, ridge=0.0)
        errors = [held_out.objective(fit.coef, fit.intercept) for fit in path]
        return np.array(errors) / held_out.sample_weight.sum()

    return cross_validate(splits, problem.sample_weight, solve_path, mean_errors)


def _as_gammas(problem: StackelbergProblem, gammas: Any) -> Array:
    check.require_kind("problem", problem, StackelbergProblem)
    gammas = np.atleast_1d(check.as_floats("gammas", gammas))
    if not gammas.size:
        raise InvalidInput("gammas is empty")
    gammas = check.as_vector("gammas", gammas, gammas.size, per="entry of the path")
    if (gammas <= 0).any():
        entry = int(np.argmax(gammas <= 0))
        raise InvalidInput(f"gammas must be positive, but entry {entry} is {gammas[entry]:g}")
    return gammas
