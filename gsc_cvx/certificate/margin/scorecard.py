"""A scorecard's rows, which are bin numbers, and its cost, which is a choice of options.

A point is (w_rising, b, w_falling). Its last part holds the steps of falling columns, and its first
part every other weight. Under one option each user's best move is known, so the rows are fixed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from ..rounding import SUM_DEPTH, TINY, Array, product, total
from .costs import Cost, Leaves
from .matrices import CLASSES
from .shifts import room
from .statement import NumericColumn, ScorecardStatement, TextColumn

FALLING, RISING = 0, 1
_HISTOGRAM_ROWS = 2**14  # a histogram adds this many rows in turn, and the blocks then in pairs


@dataclass(frozen=True)
class BinnedUsers:
    """The users' rows as tables of bin numbers, one for each column and direction."""

    tables: Sequence[Array]  # each has a row for each budget, or one if nobody moves
    sizes: Sequence[int]  # each table's number of bins
    design: sp.csr_array  # for each bin of each table, a 1 at each entry of a point that it scores
    y: Array
    signs: Array
    level: float

    def sums(self, alphas: Array) -> Array:
        """Σαᵢ·rowᵢ and its magnitude, with the axes (dual, class, sum or magnitude, column)."""
        counts = np.array([self._histograms(alpha.reshape(-1, len(self.y))) for alpha in alphas])
        unsigned = product(counts.reshape(2 * len(alphas), -1), self.design)
        # These sums are deeper than `product`'s, so their magnitudes count that much more.
        sums = np.stack([unsigned, unsigned * (2 + _HISTOGRAM_ROWS / SUM_DEPTH)], axis=1)
        mass = product(alphas, (self.signs == CLASSES[:2]).T.astype(float)).reshape(-1, 1)
        sums[:, :, sums.shape[2] // 2] = mass
        sums[::2, 0] *= -1  # the class whose yᵢ is −1
        levels = (mass * [self.level, abs(self.level)])[:, :, None]
        return np.concatenate([sums, levels], axis=2).reshape(len(alphas), 2, 2, -1)

    def take(self, rows: Array) -> "BinnedUsers":
        """Some of the rows."""
        tables = [table.ravel()[rows % table.size][None] for table in self.tables]
        return replace(self, tables=tables, y=self.signs[rows], signs=self.signs[rows])

    def margins(self, points: Array) -> Array:
        """Each row's margin at each point, with a row for each point."""
        return np.array([self._scores(point) for point in points]) * self.signs

    def margins_and_magnitudes(self, point: Array) -> tuple[Array, Array]:
        """Each row's margin at one point, and a bound on that margin's magnitude."""
        return self._scores(point) * self.signs, np.abs(point).sum()

    def _scores(self, point: Array) -> Array:
        fixed = np.full(len(self.y), point[len(point) // 2])
        moving = np.zeros((len(self.signs) // len(self.y), len(self.y)))
        points = np.split(self.design @ point, np.cumsum(self.sizes)[:-1])
        for table, by_bin in zip(self.tables, points, strict=True):
            for scores, bins in zip(moving if len(table) > 1 else [fixed], table, strict=True):
                scores += by_bin.take(bins)
        return (moving + fixed).ravel()

    def _histograms(self, alpha: Array) -> Array:
        """For each class, the sum of α in each bin. α has a row for each budget."""
        blocks, by_user = [], total(alpha)
        for first in range(0, len(self.y), _HISTOGRAM_ROWS):
            some = slice(first, first + _HISTOGRAM_ROWS)
            classes, counts = (self.y[some] > 0).astype(np.intp), []
            for table, size in zip(self.tables, self.sizes, strict=True):
                places = 2 * table[:, some].astype(np.intp) + classes
                weights = alpha[:, some] if len(table) > 1 else by_user[None, some]
                each = zip(places, weights, strict=True)
                counts.append(total(np.array([np.bincount(*pair, 2 * size) for pair in each])))
            blocks.append(np.concatenate(counts))
        return total(np.array(blocks)).reshape(-1, 2).T


class OptionsCost(Cost):
    """Axis j of the tree holds column j's options. The lasso is a part of the support function."""

    def __init__(self, statement: ScorecardStatement) -> None:
        self._statement = statement
        self._options = [_options(column) for column in statement.columns]
        ends = np.cumsum([_weights(column) for column in statement.columns])
        self.features, self.width = int(ends[-1]), 2 * int(ends[-1]) + 1
        self._places = np.split(np.arange(self.features), ends[:-1])
        last = [getattr(column, "count", 2) - 1 for column in statement.columns]
        self.root = np.array([np.zeros(len(last)), last], dtype=float)

    def users(self, budgets: Array, level: float) -> BinnedUsers:
        """The users' rows, given a row of budgets for each repeat of them."""
        statement, tables, designs = self._statement, [], []
        for column, places in zip(statement.columns, self._places, strict=True):
            for bins, pattern, targets in self._tables(column, places, budgets):
                tables.append(bins.astype(np.min_scalar_type(pattern.shape[0])))
                designs.append(pattern @ sp.eye_array(self.width, format="csr")[targets])
        sizes, design = [each.shape[0] for each in designs], sp.vstack(designs, "csr")
        signs = np.tile(statement.y, len(budgets))
        return BinnedUsers(tables, sizes, design, statement.y, signs, level)

    def point(self, coef: Array, intercept: float) -> Array | None:
        """(w_rising, b, w_falling), or `None` if no allowed option fits some column's weights."""
        point = np.concatenate([coef, [intercept], np.zeros(self.features)])
        for column, places in zip(self._statement.columns, self._places, strict=True):
            if isinstance(column, TextColumn):
                if column.price < np.inf and (self._statement.z[0] * coef[places]).max() != 0:
                    return None
            elif len(column.options):
                steps = places[: len(column.edges)]
                if RISING in column.options and (coef[steps] >= 0).all():
                    continue
                if FALLING not in column.options or (coef[steps] > 0).any():
                    return None
                point[steps], point[self.features + 1 + steps] = 0, coef[steps]
        return point

    def size(self, coef: Array) -> float:
        """‖w‖₂."""
        return float(scipy.linalg.norm(coef))

    def is_empty(self, lower: Array, upper: Array) -> Array:
        """Whether each box leaves some column with options none of them."""
        return np.any(
            [
                ~self._allowed(axis, lower, upper).any(axis=1) & bool(len(options))
                for axis, options in enumerate(self._options)
            ],
            axis=0,
        )

    def support(self, leaves: Leaves) -> tuple[Array | float, Array]:
        """L² sums, over the columns, the best allowed option's ‖max(±g − lasso, 0)‖²."""
        positive, negative = (
            np.maximum(sign * leaves.sums + leaves.errors - self._statement.lasso, 0) ** 2
            for sign in (1, -1)
        )
        free, square = np.maximum(positive, negative), np.zeros(len(leaves.sums))
        for axis, column in enumerate(self._statement.columns):
            places, allowed = self._places[axis], self._allowed(axis, leaves.lower, leaves.upper)
            if not len(self._options[axis]):
                square += free[:, places].sum(axis=1)
            elif isinstance(column, TextColumn):
                # One allowed category has the weight 0. At best it is the one that gains least.
                gains = (negative if self._statement.z[0] > 0 else positive)[:, places]
                gains[np.arange(len(gains)), np.where(allowed, gains, np.inf).argmin(axis=1)] = 0
                square += gains.sum(axis=1)
            else:
                steps, others = np.split(places, [len(column.edges)])
                gains = negative[:, self.features + 1 + steps], positive[:, steps]
                by_option = np.array([gains[option].sum(axis=1) for option in self._options[axis]])
                square += np.where(allowed, by_option.T, 0).max(axis=1) + free[:, others].sum(
                    axis=1
                )
        return 0.0, np.sqrt(square) + TINY

    def _allowed(self, axis: int, lower: Array, upper: Array) -> Array:
        options = self._options[axis]
        return (lower[:, [axis]] <= options) & (options <= upper[:, [axis]])

    def _tables(
        self, column: NumericColumn | TextColumn, places: Array, budgets: Array
    ) -> Iterator[tuple[Array, sp.csr_array, Array]]:
        """A column's tables: the bin numbers, the weights that each bin scores, and their places.

        The last bin of a table scores nothing.
        """
        if isinstance(column, TextColumn):
            bins = column.codes[None]
            if column.price < np.inf:  # whoever can switch claims the category whose weight is 0
                bins = np.where(budgets >= column.price, np.intp(column.count), bins)
            yield bins, sp.eye_array(column.count + 1, column.count, format="csr"), places
            return
        steps, others = np.split(places, [len(column.edges)])
        for index, option in enumerate(_options(column) if len(column.options) else [RISING]):
            # Bin k scores the first k steps. The first table also scores the other weights.
            rest = sp.eye_array(len(others) + 1, len(others)) * (index == 0)
            pattern = sp.block_diag([sp.csr_array(np.tri(len(steps) + 1, len(steps), -1)), rest])
            targets = np.append(steps + (self.features + 1) * (option == FALLING), others)
            rises = (self._statement.z > 0) == (option == RISING)
            yield _bins(column, rises, budgets), sp.csr_array(pattern), targets


def _options(column: NumericColumn | TextColumn) -> Array:
    if isinstance(column, TextColumn):
        return np.arange(column.count if column.price < np.inf else 0)
    return np.unique(np.asarray(column.options, dtype=int))


def _weights(column: NumericColumn | TextColumn) -> int:
    if isinstance(column, TextColumn):
        return column.count
    return len(column.edges) + len(column.special) + column.has_empty


def _bins(column: NumericColumn, rises: Array, budgets: Array) -> Array:
    """Each user's bin under each budget, after moving up where `rises`, and down elsewhere."""
    x = np.ascontiguousarray(column.values, dtype=float)
    can_move = len(column.options) and (column.up or column.down)
    moved = (_moved(column, x, rises, budget) for budget in budgets) if can_move else [x]
    bins = np.array([np.searchsorted(column.edges, each, side="right") for each in moved])
    first = len(column.edges) + 1
    for index, code in enumerate(column.special):
        bins[:, x == code] = first + index
    bins[:, np.isnan(x)] = first + len(column.special)
    return bins


def _moved(column: NumericColumn, x: Array, rises: Array, budget: Array) -> Array:
    """The values after the longest move. Their rounding is a part of the problem's definition."""
    sign, rate = np.where(rises, 1.0, -1.0), np.where(rises, column.up, column.down)
    start, limit = sign * x, np.where(rises, column.upper, -column.lower)
    if column.step:
        return sign * (start + room(budget, rate, limit - start, column.step))
    farthest = start + room(budget, rate, np.asarray(np.inf), 0)
    return sign * np.minimum(farthest, np.maximum(limit, start))
