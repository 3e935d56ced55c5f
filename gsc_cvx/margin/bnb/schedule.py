"""Which bound the leaves should reach next, while the full proof is out of reach."""

import math

import numpy as np

from gsc_cvx.margin.bnb.tree import Tree

_HEAD_START = 3e9  # flops that go straight for the full proof
_YOUNG = 2e10  # flops, or a few seconds, during which the bound may rise in long steps
_YOUNG_GROWTH, _GROWTH, _LEAST_GROWTH = 8.0, 2.0, 1.05
_OVERRUN = 2.0
_LEAST_STEP = 0.002  # of the gap, for leaves that are tied
_SAMPLE = 20_000


class Schedule:
    """A best-first search in passes, each of which is depth first below one target.

    A tree grows about exponentially with its bound. So a pass that opens all but a share 1/g of
    the leaves makes it about g times larger. Short passes raise the bound steadily, but each leaf
    that is opened again costs a crossover.
    """

    def __init__(self, tree: Tree, is_new: bool) -> None:
        self._tree, self._is_new = tree, is_new
        self._target, self._most_nodes = math.inf, 0.0

    def target(self, cutoff: float, flops: float, affordable: float) -> float:
        """The target after `flops`, if the limits let the tree grow by a share `affordable`."""
        tree, target = self._tree, min(self._target, cutoff)
        if self._is_new and flops < _HEAD_START and affordable > _GROWTH:
            return cutoff
        if tree.nodes < self._most_nodes and (tree.least_idle < target or target == cutoff):
            return target
        growth = _YOUNG_GROWTH if self._is_new and flops < _YOUNG else _GROWTH
        if not flops:  # the pace is not known yet
            growth = _LEAST_GROWTH
        growth = min(growth, max(1 + affordable / 2, _LEAST_GROWTH))
        least = tree.least_open
        bounds = np.append(tree.open_bounds(cutoff, _SAMPLE), least)
        target = float(np.quantile(bounds, 1 - 1 / growth, method="higher"))
        target = max(target, least + _LEAST_STEP * (cutoff - least))
        self._target = min(target, cutoff) if target > least else cutoff
        self._most_nodes = tree.nodes * (1 + _OVERRUN * (growth - 1))
        return self._target
