"""Time the pictures' solver for many directions, beside the solvers that could take its place.

Run it as `python -m benchmarks.directions`. Along one direction of w, the best classifier is a
convex problem in its length and intercept. `plot.directions` needs 361 of them, and each change
of a control in the explorer about 200.
"""

import time
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

import gsc_cvx as gsc
from gsc_cvx.data.validation import Array
from gsc_cvx.problem import standard_form
from gsc_cvx.report.rays import best_along

_ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_LAM, _BUDGET = 0.1, 2.0


def together(X: Array, y: Array, loss: str) -> Array:
    """All directions at once, as the pictures do it."""
    problem = gsc.SoftMarginProblem(X, y, y, lam=_LAM, budget=_BUDGET, loss=loss)
    return best_along(standard_form(problem), _DIRECTIONS)[0]


def by_solve(X: Array, y: Array, loss: str) -> Array:
    """A problem with one feature for each direction, in which the users have already moved."""
    rising = gsc.Constraints(nonnegative=[0])
    settings: dict[str, Any] = {"lam": _LAM, "budget": 0, "loss": loss, "constraints": rising}
    features = (X @ _DIRECTIONS.T + _BUDGET * y[:, None]).T
    problems = (gsc.SoftMarginProblem(x[:, None], y, y, **settings) for x in features)
    return np.array([gsc.solve(problem).objective for problem in problems])


def by_clarabel(X: Array, y: Array, loss: str) -> Array:
    """One cvxpy program, compiled once, with the direction as a parameter."""
    length, intercept, slopes = cp.Variable(nonneg=True), cp.Variable(), cp.Parameter(len(y))
    margins = length * slopes + intercept * y
    losses = cp.pos(1 - margins) if loss == "hinge" else cp.logistic(-margins)
    program = cp.Problem(cp.Minimize(cp.mean(losses) + _LAM * length**2))
    values = []
    for direction in _DIRECTIONS:
        slopes.value = y * (X @ direction) + _BUDGET
        values.append(program.solve(solver="CLARABEL"))
    return np.array(values)


def _timed(method: Callable[..., Array], *arguments: Any) -> tuple[Array, float]:
    began = time.process_time()
    return method(*arguments), time.process_time() - began


def main() -> None:
    centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 50, axis=0)
    X = centres + np.random.default_rng(3).normal(size=(200, 2)) / 2
    y = np.repeat([1.0, -1, -1, 1], 50)
    for loss in "hinge", "logistic":
        ours, seconds = _timed(together, X, y, loss)
        print(f"{loss}, {len(ours)} directions on {len(y)} rows: {seconds:.3f} s")
        for name, peer in ("solve", by_solve), ("Clarabel", by_clarabel):
            theirs, taken = _timed(peer, X, y, loss)
            difference = np.abs(ours / theirs - 1).max()
            print(f"  {name}: {taken / seconds:.0f} times as long; values within {difference:.0e}")


if __name__ == "__main__":
    main()
