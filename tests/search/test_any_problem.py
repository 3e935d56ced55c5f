"""The tree and its driver on a problem that has nothing to do with margins."""

import math
import os
from dataclasses import replace

import numpy as np
import pytest

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.search.certificates import outline_of, tree_fields
from gsc_cvx.search.nodes import Found, NodeSolver
from gsc_cvx.search.state import State
from gsc_cvx.search.strategy import search
from gsc_cvx.search.subtree import LEAF, boxes_of

SQUARE = [[-1, -1], [1, 1]]
LINE = np.linspace(-1, 1, 10**5)
LEAST = 4 + 2 * (np.sin(5 * LINE) + LINE**2 / 2).min()


def waves(u):
    """Its slope along an axis is at most 6, and it has several local minima in the square."""
    return 4 + (np.sin(5 * u) + u**2 / 2).sum(axis=-1)


class Lipschitz(NodeSolver):
    """A box's dual is its bound."""

    batch, least_flops = 16, 200

    def solve(self, boxes, cutoff, should_stop):
        middles, widths = (boxes.lower + boxes.upper) / 2, boxes.upper - boxes.lower
        values = waves(middles)
        boxes.bounds[:] = boxes.duals[:, 0] = np.maximum(boxes.bounds, values - 3 * widths.sum(1))
        boxes.axes[:] = widths.argmax(axis=1)
        boxes.values[:] = middles[np.arange(len(boxes)), boxes.axes]
        return Found(len(boxes), middles[values.argmin()], 0 if values.min() < cutoff else math.inf)


class Lowest(State):
    upper, point = math.inf, None

    def offer(self, point):
        if is_better := waves(point) < self.upper:
            self.upper, self.point = waves(point), point
        return is_better

    def model(self):
        return self.point, 0.0

    def certificate_of(self, solver, tree):
        self.tree = tree
        return replace(MarginCertificate.from_dual([]), **tree_fields(tree.kinds, tree.numbers))


def run(solver, **options):
    state = Lowest(Control(Settings(tol=0.02, **options)), variables=2)
    first = solver.first_tree(SQUARE, [0.0], 0.0)
    return state, state.run(lambda executor: search(state, executor, solver, first))


def test_the_bound_rises_to_the_global_minimum():
    seen = []
    state, _ = run(Lipschitz(), callback=lambda now: seen.append(now.bound))
    assert seen == sorted(seen)
    assert 0.98 * state.upper <= state.lower <= LEAST <= state.upper + 1e-8


@pytest.mark.parametrize("nodes", [1, 30, 200])
def test_an_interrupted_tree_covers_its_root_and_keeps_each_leafs_dual(nodes):
    state, attempt = run(Lipschitz(), callback=lambda now: now.nodes >= nodes)
    tree, leaves = state.tree, np.flatnonzero(state.tree.kinds == LEAF)
    lower, upper = boxes_of(tree, leaves)
    assert attempt.stop.status == "interrupted"
    assert (upper - lower).prod(axis=1).sum() == 4
    assert np.array_equal(tree.duals.duals[:, 0], tree.bounds[leaves])
    assert (tree.bounds[leaves] <= waves((lower + upper) / 2)).all()
    outline = outline_of(attempt.certificate, tree.bounds[leaves])
    for name in ("kinds", "numbers", "bounds"):
        assert np.array_equal(getattr(outline, name), getattr(tree, name))


def test_a_box_that_cannot_be_split_keeps_its_bound():
    class Stuck(Lipschitz):
        def solve(self, boxes, cutoff, should_stop):
            boxes.bounds[:], boxes.axes[:] = 1.0, -1
            return Found(1, np.zeros(2), 0)

    state, attempt = run(Stuck())
    assert (state.lower, state.upper, attempt.stop.status) == (1, 4, "unproven")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_default_is_a_thread_for_each_core_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert Settings().threads == 1
    finally:
        os.sched_setaffinity(0, cores)
