"""The steps of a solve that run on the compiled node solver."""

from functools import cache

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.control.executor import Crew, Halt
from gsc_cvx.margin.bnb.facets import solve_faces
from gsc_cvx.margin.bnb.search import FEW_FEATURES, Search
from gsc_cvx.margin.bnb.worker import Lane
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.heuristics.spectral_starts import MOST_DENSE_FEATURES
from gsc_cvx.margin.program import smallest_program
from gsc_cvx.margin.qp.active_set import SOLVED
from gsc_cvx.margin.qp.arrays import make_program, program_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.relaxation.interior_point import Relaxed
from gsc_cvx.margin.state import Standing


def solve_nonconvex(standing: Standing, crew: Crew, relaxed: Relaxed, prove: bool) -> None:
    """Find a good classifier where the relaxation gave none and, if asked, prove it the best."""
    translation, hinges = standing.translation, standing.translation.hinges
    root = _root(standing, crew)
    if not hinges.movable:
        crew.map(Node.solve, [root])
        standing.offer(root.x)
        standing.take_dual(root.alpha(), root.value)
    elif translation.q == np.inf:
        certificate, lower = standing.certificate, standing.lower
        solve_faces(standing, crew, root)
        if not prove:
            standing.certificate, standing.lower = certificate, lower
    else:
        local = LocalSearch(standing, crew, root, relaxed.x)
        # With few features, the tree finds a better point sooner than more starts would.
        local.explore(1 if prove and hinges.movable <= FEW_FEATURES else hinges.movable)
        if prove and not standing.is_closed:
            Search(standing, crew, local).run()


def relax_polyhedral(standing: Standing, crew: Crew) -> Relaxed:
    """The relaxation ‖w‖ ≤ t in the ∞-norm, which is the root box, or in the 1-norm."""
    translation = standing.translation

    def add_facets(node: Node) -> None:
        node.solve()
        while translation.reach(x := node.x) > x[node.shape.t] * (1 + 1e-9) + 1e-12:
            node.set_cut(-np.sign(x[: node.shape.movable]), -1.0)
            if node.solve() != SOLVED or np.array_equal(node.x, x):
                return

    node = _root(standing, crew)
    crew.map(add_facets if translation.q == 1 else Node.solve, [node])
    return Relaxed(node.x, node.alpha(), node.value)


def _root(standing: Standing, crew: Crew) -> Node:
    """The program over the box that holds every direction, solved."""
    hinges, settings = standing.translation.hinges, standing.settings
    if hinges.t > MOST_DENSE_FEATURES:
        advice = f"The search takes at most {MOST_DENSE_FEATURES:,} features."
        raise Halt(Status.UNPROVEN, advice)
    if 2 * program_bytes(hinges) > settings.max_memory:
        advice = (
            f"The search needs a max_memory above {2 * program_bytes(hinges):,} bytes to start."
        )
        raise Halt(Status.UNPROVEN, advice)
    crew.off_the_clock(_compile_kernels)
    root = Node(make_program(hinges), crew.stop)
    crew.map(root.solve, [standing.warm_start_value], root.cold_effort)
    return root


@cache
def _compile_kernels() -> None:
    node = Node(make_program(smallest_program()), np.zeros(1, np.int8))
    node.solve()
    for sign in (-1.0, 1.0):
        node.solve_beyond(np.array([sign]), 1.0)
    Lane(node).advance(True, 0.0, 0, 0)
