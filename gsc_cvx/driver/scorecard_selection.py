"""Choose a scorecard's λ by cross-validation."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.cross_validation import as_folds, as_grid, best_value, cross_validate
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly, warn_if_unproven
from gsc_cvx.errors import ModelWarning
from gsc_cvx.problem.scorecard.form import ScorecardForm
from gsc_cvx.problem.scorecard.problem import ScorecardProblem, scorecard_form

_SHARE_FOR_FOLDS = 0.8  # of the time limit; the rest is for the last fit


@dataclass(frozen=True, eq=False, kw_only=True)
class LamSelection:
    """The outcome of `cross_validate_lam`.

    Attributes:
        lams: The values that were tried, from the largest down.
        losses: The mean loss of held-out users after their best moves: a row for each fold, and
            a column for each λ.
        lam: The value with the least mean loss.
        problem: The problem at that value.
        result: Its solution, on all rows.
    """

    lams: Array
    losses: Array
    lam: float
    problem: ScorecardProblem
    result: Result

    @property
    def at_edge(self) -> bool:
        """Whether `lam` is at either end of several values, so that a better may lie beyond."""
        return len(self.lams) > 1 and self.lam in (self.lams[0], self.lams[-1])


def cross_validate_lam(
    problem: ScorecardProblem,
    lams: Any = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5),
    *,
    folds: Any = 5,
    seed: int = 0,
    time_limit: float = 300.0,
    **options: Any,
) -> LamSelection:
    """Choose a scorecard's λ by the loss of held-out users once they respond, and solve at it.

    Each fold chooses its own bins. A choice at either end of `lams` warns with `ModelWarning`.

    Args:
        problem: The data and the settings. Its own λ is not used.
        lams: The values to try.
        folds: How many shuffled folds, or pairs of training and test rows, such as those from a
            scikit-learn splitter's `split`.
        seed: The seed of the shuffle.
        time_limit: Seconds for all the fits together.
        **options: `tol`, `max_memory`, `threads` and `callback`, as in `solve`.
    """
    check.require_kind("problem", problem, ScorecardProblem)
    grid = as_grid("lams", lams)
    clock = make_control(problem, time_limit=time_limit, **options)
    last_fit = (1 - _SHARE_FOR_FOLDS) * clock.settings.time_limit
    fold = problem

    def weights_on(rows: Array) -> Array:
        return problem.sample_weight * np.bincount(rows, minlength=len(problem.y))

    def fit(form: ScorecardForm, start: Any, seconds: float) -> Result:
        control = make_control(problem, time_limit=seconds, **options)
        control.settings = replace(control.settings, start=start)
        return solve_quietly(form, "auto", control)

    def solve_path(rows: Array) -> list[Result]:
        nonlocal fold
        fold, path = problem.replace(sample_weight=weights_on(rows)), list[Result]()
        for lam in grid:
            form = replace(scorecard_form(fold), lam=lam + problem.penalty.ridge)
            start = (path[-1].coef, path[-1].intercept) if path else None
            seconds = max(clock.remaining - last_fit, 0) if last_fit < np.inf else np.inf
            path.append(fit(form, start, seconds))
            if path[-1].status == "interrupted":
                break
        return path

    def mean_losses(rows: Array, path: list[Result]) -> Array:
        form, weights = scorecard_form(fold), weights_on(rows)
        return np.array([form.mean_loss(one.coef, one.intercept, weights) for one in path])

    splits = as_folds(folds, len(problem.y), seed)
    losses, unproven = cross_validate(splits, problem.sample_weight, solve_path, mean_losses)
    chosen = problem.replace(lam=best_value(grid, losses))
    result = fit(scorecard_form(chosen), None, max(clock.remaining, 0))
    selection = LamSelection(
        lams=grid, losses=losses, lam=chosen.lam, problem=chosen, result=result
    )
    warn_if_unproven(unproven[0] if unproven else result)
    if selection.at_edge:
        end, beyond = ("largest", "larger") if chosen.lam == grid[0] else ("smallest", "smaller")
        message = f"λ = {chosen.lam:g} is the {end} value tried, so a {beyond} one may be better."
        warnings.warn(message, ModelWarning, stacklevel=2)
    return selection
