"""The steps of a solve that run on the compiled node solver."""

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.bnb.bound_tightening import tree_of_slabs
from gsc_cvx.margin.bnb.facets import solve_faces
from gsc_cvx.margin.bnb.search import FEW_FEATURES, Search, root_node
from gsc_cvx.margin.bnb.worker import Job, Worker
from gsc_cvx.margin.heuristics.multistart import LocalSearch
from gsc_cvx.margin.program import Solution, smallest_program
from gsc_cvx.margin.qp.active_set import SOLVED
from gsc_cvx.margin.qp.arrays import pack_program, packed_bytes
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState


def solve_nonconvex(state: SolverState, executor: Executor, relaxed: Solution, prove: bool) -> None:
    """Find a good classifier where the relaxation gave none and, if asked, prove it the best."""
    scaling, program = state.scaling, state.scaling.program
    root = _root(state, executor)
    if not program.movable:
        executor.map(Node.solve, [root])
        state.offer(root.x)
        state.take_dual(root.alpha(), root.value)
    elif scaling.q == np.inf:
        solve_faces(state, executor, root, prove)
    else:
        local = LocalSearch(state, executor, root, relaxed.x)
        # With few features, the tree finds a better point sooner than more starts would.
        most = 1 if prove and program.movable <= FEW_FEATURES else program.movable
        local.explore(0 if len(state.resumed_values) > 1 else most)
        if prove and not state.is_closed:
            Search(state, executor, local).run()


def relax_polyhedral(state: SolverState, executor: Executor) -> Solution:
    """The relaxation ‖w‖ ≤ t in the ∞-norm, which is the root box, or in the 1-norm."""
    scaling = state.scaling

    def add_facets(node: Node) -> None:
        node.solve()
        while scaling.dual_norm(x := node.x) > x[node.shape.t] * (1 + 1e-9) + 1e-12:
            node.set_cut(-np.sign(x[: node.shape.movable]), -1.0)
            if node.solve() != SOLVED or np.array_equal(node.x, x):
                return

    node = _root(state, executor)
    executor.map(add_facets if scaling.q == 1 else Node.solve, [node])
    return Solution(node.x, node.alpha(), node.value)


def _root(state: SolverState, executor: Executor) -> Node:
    """The program over the box that holds every direction, solved."""
    program, control = state.scaling.program, state.control
    control.require_memory(2 * packed_bytes(program))
    root = root_node(state)
    executor.map(root.solve, [state.warm_start_value], root.cold_flops)
    return root


def compile_kernels() -> None:
    """Run each once, the innermost first."""
    node = Node(pack_program(smallest_program()), np.zeros(1, np.int8))
    node.solve()
    for sign in (-1.0, 1.0):
        node.solve_beyond(np.array([sign]), 1.0)
    Worker(node.packed, node.work.stop).run(Job(tree_of_slabs(node, [], []), True, 0.0, 0.0, 0))
