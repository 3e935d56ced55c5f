"""The node solver under the worst of several budgets, which gives each box its own mixture."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy  # loads scipy.optimize on first use

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.search.nodes import NO_SPLIT, Boxes, Found, NodeSolver

_MOST_TRIALS = 60
_CONVERGED = 1e-6  # of the bound: what better shares could still add to it
_LEAST_SHARE = 1e-7  # an interior method needs some weight on every row
_NO_SHARE = 1e-9  # what the linear program leaves of a zero


def best_mixture(values: Array) -> tuple[Array, Array, float]:
    """The game between a choice of shares and a choice among points.

    `values` has a row for each point, with its objective under each budget. Gives the shares under
    which the best point does worst, the combination of the points that does best under its worst
    budget, and the value that both reach. No mixture's optimum is above that.
    """
    points, budgets = values.shape
    # The program's tolerances are absolute, and the values that matter are near the best.
    level = values.max(axis=1).min()
    unit = 1e-3 * level or 1.0
    found = scipy.optimize.linprog(
        np.append(np.zeros(points), 1),
        A_ub=np.column_stack([(values.T - level) / unit, -np.ones(budgets)]),
        b_ub=np.zeros(budgets),
        A_eq=np.append(np.ones(points), 0)[None],
        b_eq=[1],
        bounds=[(0, None)] * points + [(None, None)],
    )
    if not found.success:  # the best point and its worst budget
        best = values.max(axis=1).argmin()
        return np.eye(budgets)[values[best].argmax()], np.eye(points)[best], float(level)
    shares = np.where(-found.ineqlin.marginals > _NO_SHARE, -found.ineqlin.marginals, 0.0)
    return shares / shares.sum(), found.x[:-1], float(level + unit * found.fun)


class SharesSolver(NodeSolver):
    """Bounds a box by the cost's plain solver, under several mixtures. A dual is α and shares."""

    least_flops = 2e7

    def __init__(self, scaling: Scaling) -> None:
        self._scaling, self._program = scaling, scaling.program
        plain = scaling.plain_solver(self._program)
        self.solve_flops, self.branches = plain.solve_flops, plain.branches

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        best, lowest, flops = None, cutoff, 0.0
        for i in range(len(boxes)):
            point, trials = self._solve_box(boxes[i : i + 1], cutoff, should_stop)
            flops += trials * self.solve_flops
            if point is not None and (value := self._real_value(point)) < lowest:
                best, lowest = point, value
        return Found(flops) if best is None else Found(flops, best, 0.0)

    def _solve_box(
        self, box: Boxes, cutoff: float, should_stop: Callable[[], bool]
    ) -> tuple[Array | None, int]:
        """Kelley's method from the parent's shares. Gives the relaxed point and the trials."""
        count, points, values, best = self._program.count, [], [], -np.inf
        shares, point = box.duals[0, count:].copy(), None
        box.axes[:] = NO_SPLIT
        for trials in range(1, _MOST_TRIALS + 1):
            shares = np.maximum(shares, _LEAST_SHARE) / np.maximum(shares, _LEAST_SHARE).sum()
            tried = self._under(shares, box, cutoff, should_stop)
            bound = tried.bounds[0]
            if bound >= best:
                best, box.axes[:], box.values[:] = bound, tried.axes, tried.values
            if bound > box.bounds[0]:
                box.bounds[:], box.mu[:] = bound, tried.mu
                box.duals[0] = np.append(tried.duals[0], shares)
            if box.bounds[0] >= cutoff or not np.isfinite(bound) or should_stop():
                return point, trials
            losses = self._mean_losses(tried.starts[0])
            points.append(tried.starts[0])
            values.append(bound + losses - shares @ losses)
            shares, combination, ceiling = best_mixture(np.array(values))
            point, can_split = combination @ points, self.branches and box.axes[0] != NO_SPLIT
            must_split = can_split and ceiling < cutoff <= self._real_value(point)
            if must_split or ceiling - best <= _CONVERGED * ceiling:
                break
        return point, trials

    def _under(
        self, shares: Array, box: Boxes, cutoff: float, should_stop: Callable[[], bool]
    ) -> Boxes:
        """The box, solved under one mixture."""
        program, caps = self._program, self._program.caps.copy()
        caps[: program.users] *= np.repeat(shares * len(shares), program.users // len(shares))
        solver = self._scaling.plain_solver(replace(program, caps=caps))
        tried = solver.boxes(box.lower, box.upper, np.zeros((1, program.count)))
        solver.solve(tried, cutoff, should_stop)
        return tried

    def _mean_losses(self, x: Array) -> Array:
        """The users' mean loss under each budget, at a point of the relaxation."""
        program, form = self._program, self._scaling.form
        losses = (program.caps * form.loss.value(program.residuals(x)))[: program.users]
        return losses.reshape(form.repeats, -1).sum(axis=1) * form.repeats

    def _real_value(self, x: Array) -> float:
        """The objective of the classifier with a point's weights and intercept."""
        form, coef = self._scaling.form, self._scaling.coef(x)
        offset = x[self._program.b] if form.has_intercept else 0.0
        intercept = -form.centred.score_at_centre(coef, -offset)
        return form.objective(coef, intercept, form.margins(coef, intercept))
