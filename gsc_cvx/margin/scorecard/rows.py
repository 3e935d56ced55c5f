"""The rows of a scorecard's relaxation, which has a block of steps for each allowed direction."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.validation import Array
from gsc_cvx.margin.scorecard import histograms
from gsc_cvx.problem.scorecard.bins import Categories
from gsc_cvx.problem.scorecard.form import Column, ScorecardForm


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive variables x. They give the card's `weights` the values sign·x."""

    column: int
    variables: slice
    weights: slice
    sign: int
    is_signed: bool  # whether x ≥ 0


class BinnedRows:
    """A row for each user and budget. Its margin is linear in the variables, the last of them b.

    A *slot* is a column under one direction, and holds each user's bin after their best move.
    """

    def __init__(self, form: ScorecardForm) -> None:
        shares = [share for share, _ in form.scenarios]
        self.labels = np.tile(form.labels.astype(np.int8), len(shares))
        self.weights = np.outer(shares, form.row_weights).ravel()
        self.blocks: list[Block] = []
        slots = [
            (place, direction)
            for place, column in enumerate(form.columns)
            for direction in column.directions or (1,)
        ]
        tables = [self._add_slot(form, *slot) for slot in slots]
        tables.append(np.array([[0.0], [1.0]]))  # the intercept's one bin
        self._to_scores = sp.block_diag([sp.coo_array(table) for table in tables], format="csr")
        self._from_bins = self._to_scores.T.tocsr()
        self.size: int = self._to_scores.shape[1]
        sizes = [table.shape[0] for table in tables]
        self._starts = np.cumsum([0, *sizes[:-1]]).astype(np.uint32)
        codes = np.ones(
            (len(shares), len(form.labels), len(tables)), np.min_scalar_type(max(sizes))
        )
        for slot, (place, direction) in enumerate(slots):
            _fill_codes(codes[:, :, slot], form, form.columns[place], direction)
        self._codes = codes.reshape(-1, len(tables))
        self.bins, self.entries = sum(sizes), self._codes.size

    def margins(self, x: Array) -> Array:
        """Each row's label times its score."""
        totals = np.empty(len(self.labels))
        histograms.add_up_scores(self._codes, self._starts, self._to_scores @ x, totals)
        totals *= self.labels
        return totals

    def aggregates(self, alpha: Array) -> Array:
        """The gradient of α·margins as two rows: the parts of the labels −1 and +1."""
        sums = np.zeros((2, self.bins))
        histograms.add_to_histograms(self._codes, self._starts, self.labels, alpha, sums)
        return (self._from_bins @ sums.T * [-1, 1]).T

    def add_outer_products(self, weights: Array, pairs: Array) -> Array:
        """Add weighted rows to a histogram of pairs of bins, and give the sum in the variables.

        Only the upper triangle of that matrix is filled in.
        """
        scratch = np.empty(len(self._starts), np.uint32)
        histograms.add_to_pair_histogram(self._codes, self._starts, weights, pairs, scratch)
        return self._from_bins @ (self._from_bins @ pairs).T

    def _add_slot(self, form: ScorecardForm, place: int, direction: int) -> Array:
        """Add a slot's blocks, and return the matrix from their variables to its bins' scores."""
        column = form.columns[place]
        if isinstance(column.bins, Categories):
            sign = -form.wanted if column.can_switch else 1
            self._add_block(place, column.weights, sign, column.can_switch)
            return sign * np.pad(column.score_matrix, ((1, 0), (0, 0)))
        self._add_block(place, column.steps, direction, bool(column.directions))
        # Special and empty cells cannot move, so one of the column's slots scores them.
        others = slice(column.steps.stop, column.weights.stop)
        has_others = direction == max(column.directions, default=1)
        if has_others:
            self._add_block(place, others, 1, is_signed=False)
        steps, rest = np.hsplit(column.score_matrix, [len(column.bins.edges)])
        return np.hstack([direction * steps, rest]) if has_others else direction * steps

    def _add_block(self, place: int, weights: slice, sign: int, is_signed: bool) -> None:
        start = self.blocks[-1].variables.stop if self.blocks else 0
        if weights.stop > weights.start:
            variables = slice(start, start + weights.stop - weights.start)
            self.blocks.append(Block(place, variables, weights, sign, is_signed))


def _fill_codes(codes: Array, form: ScorecardForm, column: Column, direction: int) -> None:
    """One slot's codes for each budget. Categories count from 1, as 0 is a bin with no score."""
    first = int(isinstance(column.bins, Categories))
    for scenario, (_, budgets) in enumerate(form.scenarios):
        if scenario == 0 or column.reach is not None or column.can_switch:
            numbers = (column.bin_numbers(direction, form.wishes, budgets) + first).clip(0)
        codes[scenario] = numbers
