"""Pictures. Each function draws on the matplotlib axes `ax`, or on a new figure, and returns them.

This module needs the extra `plot`.
"""

from typing import Any

from gsc_cvx.problem import SoftMarginProblem
from gsc_cvx.report.curves import losses, path
from gsc_cvx.report.landscape import directions
from gsc_cvx.report.regression import secular
from gsc_cvx.report.shapes import shape
from gsc_cvx.report.trace import trace
from gsc_cvx.report.users import boundary

__all__ = ["boundary", "directions", "explore", "losses", "path", "secular", "shape", "trace"]


def explore(problem: SoftMarginProblem) -> Any:
    """A widget for a notebook, with controls for the budget, λ, the loss, the cost and the wishes.

    It draws the best classifier among its users, and the objective over directions beside the cone
    relaxation's answer. So as not to wait for the compiler, it scans the circle of directions, and
    proves nothing: its attributes `shown` and `model` are the problem and the classifier on
    display, for `certify`. It needs the extra `notebooks`.

    Args:
        problem: A problem with two features and at most 10,000 rows. Where its users' budgets
            differ, all start with the largest.
    """
    from gsc_cvx.report.explorer import Explorer

    return Explorer(problem)
