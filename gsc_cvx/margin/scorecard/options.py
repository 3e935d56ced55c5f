"""The scorecard's cost as the search sees it: each column has options, and a box allows some.

A monotone column is falling (option 0) or rising (option 1). A self-declared category's option is
the category that is best. Once every option is chosen, each user's best move is known.
"""

from itertools import pairwise

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.scorecard.penalty import GroupPenalty
from gsc_cvx.margin.scorecard.rows import Block
from gsc_cvx.problem.scorecard.form import ScorecardForm


class Options:
    """Boxes of options: their penalties, their splits, and the way back to a card."""

    def __init__(self, form: ScorecardForm, blocks: list[Block]) -> None:
        self._lam, self._lasso, self._features = form.lam, form.lasso, form.features
        self._blocks = blocks
        self._switches = [block for block in blocks if form.columns[block.column].can_switch]
        self._pairs: list[tuple[Block, Block]] = []  # falling, rising
        self._rival = np.full(len(blocks), len(blocks))
        for number, (first, second) in enumerate(pairwise(blocks)):
            if first.weights == second.weights:
                self._pairs.append((first, second))
                self._rival[[number, number + 1]] = number + 1, number
        sizes = [block.variables.stop - block.variables.start for block in blocks]
        self._block_of = np.repeat(np.arange(len(blocks)), sizes)
        self._is_signed = np.repeat([block.is_signed for block in blocks], sizes)
        self.root = np.array([[0.0, 1.0]] * len(form.columns)).T
        for block in self._switches:
            self.root[1, block.column] = form.columns[block.column].bins.weight_count - 1

    def penalty(self, lower: Array, upper: Array) -> GroupPenalty:
        """The relaxation of a box. A best category constrains it only once it is the last."""
        first, last = np.ceil(lower).astype(int), np.floor(upper).astype(int)
        is_allowed = np.ones(len(self._block_of), bool)
        for falling, rising in self._pairs:
            is_allowed[falling.variables] = first[falling.column] == 0
            is_allowed[rising.variables] = last[rising.column] == 1
        for block in self._switches:
            if first[block.column] == last[block.column]:
                is_allowed[block.variables.start + first[block.column]] = False
        return GroupPenalty(
            self._lam, self._lasso, self._block_of, self._rival, self._is_signed, is_allowed
        )

    def conflicts(self, x: Array, lower: Array, upper: Array) -> dict[int, tuple[float, int]]:
        """The columns in which x is no card: how far it is from one, and the nearest option."""
        found = {}
        for falling, rising in self._pairs:
            norms = [float(np.linalg.norm(x[block.variables])) for block in (falling, rising)]
            if min(norms) > 0:
                found[falling.column] = min(norms), int(np.argmax(norms))
        for block in self._switches:
            weights = x[block.variables]
            if weights.min() > 0:
                first, last = int(np.ceil(lower[block.column])), int(upper[block.column])
                option = first + int(weights[first : last + 1].argmin())
                found[block.column] = float(weights[option]), option
        return found

    def split(self, x: Array, lower: Array, upper: Array) -> tuple[int, float] | None:
        """A cut beside the nearest option of the worst conflict; None if x is a card."""
        if not (conflicts := self.conflicts(x, lower, upper)):
            return None
        column = max(conflicts, key=conflicts.__getitem__)
        option = conflicts[column][1]
        return column, option + 0.5 if option + 1 <= upper[column] else option - 0.5

    def to_weights(self, x: Array) -> tuple[Array, Array]:
        """A card's weights as two parts: all but the falling steps, and those."""
        parts = np.zeros((2, self._features))
        for block in self._blocks:
            parts[int(self._is_falling(block)), block.weights] = block.sign * x[block.variables]
        return parts[0], parts[1]

    def from_weights(self, rest: Array, falling: Array) -> Array:
        """The inverse of `to_weights`, without the intercept."""
        parts = [
            (falling if self._is_falling(b) else rest)[b.weights] * b.sign for b in self._blocks
        ]
        return np.concatenate(parts)

    def _is_falling(self, block: Block) -> bool:
        return block.sign < 0 and block not in self._switches
