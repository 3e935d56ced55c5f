"""Bound a box of options, and round its relaxation to a card."""

from collections.abc import Callable

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.scorecard.newton import NewtonSolver, NodeSolution
from gsc_cvx.margin.scorecard.options import Options
from gsc_cvx.margin.scorecard.rows import BinnedRows
from gsc_cvx.problem.scorecard.form import ScorecardForm
from gsc_cvx.search.nodes import NO_SPLIT, Boxes, Found, NodeSolver

_CARD_ACCURACY = 0.02  # of tol, for a point that may be the answer
_BRANCH_ACCURACY = 0.2  # of the way to the cutoff, for a box that must be split anyway


class CardNodes(NodeSolver):
    """The node solver of a scorecard. Its duals are those of `NodeSolution`."""

    def __init__(self, form: ScorecardForm, tol: float) -> None:
        self.rows, self.loss, self._tol = BinnedRows(form), form.loss, tol
        self.options = Options(form, self.rows.blocks)

    def origin(self) -> Array:
        """The dual of the card that scores everyone 0."""
        return np.zeros(self.rows.size + (0 if self.loss.is_smooth else len(self.rows.labels)))

    def solve(self, boxes: Boxes, cutoff: float, should_stop: Callable[[], bool]) -> Found:
        newton = NewtonSolver(self.rows, self.loss, should_stop)
        still_open = []
        for row, box in enumerate(zip(boxes.lower, boxes.upper, strict=True)):
            found = self.relax(newton, np.array(box), boxes.duals[row].copy(), cutoff)
            if found.bound > boxes.bounds[row]:
                boxes.bounds[row], boxes.duals[row] = found.bound, found.dual
            split = self.options.split(found.x, *box)
            boxes.axes[row], boxes.values[row] = split or (NO_SPLIT, 0.0)
            if found.bound < cutoff:
                still_open.append((split is not None, found.value, row, found))
        if not still_open:
            return Found(newton.flops)
        *_, row, found = min(still_open)  # a card if there is one, and else the lowest value
        card = self.round(newton, np.array([boxes.lower[row], boxes.upper[row]]), found, cutoff)
        return Found(newton.flops) if card is None else Found(newton.flops, card, 0.0)

    def relax(self, newton: NewtonSolver, box: Array, dual: Array, cutoff: float) -> NodeSolution:
        """Solve a box's relaxation, as closely as the choice to close it or split it needs."""

        def is_done(found: NodeSolution) -> bool:
            gap = found.value - found.bound
            if found.bound >= cutoff or gap <= _CARD_ACCURACY * self._tol * found.value:
                return True
            must_split = gap <= _BRANCH_ACCURACY * (cutoff - found.value) < np.inf
            return must_split and bool(self.options.conflicts(found.x, *box))

        return newton.solve(self.options.penalty(*box), dual, is_done)

    def round(
        self, newton: NewtonSolver, box: Array, found: NodeSolution, cutoff: float
    ) -> Array | None:
        """Give each column in conflict its nearest option and solve again, until x is a card."""
        box = box.copy()
        while conflicts := self.options.conflicts(found.x, *box):
            for column, (_, option) in conflicts.items():
                box[:, column] = option
            found = self.relax(newton, box, found.dual, cutoff)
        is_better = found.value - _CARD_ACCURACY * self._tol * found.value < cutoff
        return found.x if is_better else None
