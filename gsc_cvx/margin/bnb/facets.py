"""The cost p = 1, whose sphere of weights is 2d flat faces, each a convex problem."""

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.margin.bnb.certificate_builder import dual_changes
from gsc_cvx.margin.qp.arrays import LOWER, UPPER
from gsc_cvx.margin.qp.node import Node
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_BATCH = 4


def solve_faces(state: SolverState, executor: Executor, root: Node, prove: bool) -> None:
    """Solve every face until it is shown to be no better than the best point."""
    scaling, faces = state.scaling, 2 * root.shape.movable
    alphas, values = [], []
    for first in range(0, faces, _BATCH):
        batch = range(first, min(first + _BATCH, faces))
        for x, alpha, value in executor.map(lambda face: _solve(root, face, state.upper), batch):
            if value < state.upper:
                state.offer(x)
            alphas.append(alpha)
            values.append(value)
        state.nodes += len(batch)
        state.report()
    if not prove:
        return
    ends, rows, changes = dual_changes(alphas, scaling.program.count)
    certificate = MarginCertificate(
        np.append(0, ends),
        scaling.form_rows(rows),
        changes,
        leaf_dual=np.arange(faces, dtype=np.int32),
        leaf_mu=np.zeros(faces),
    )
    state.take(certificate, min(values))


def _solve(root: Node, face: int, cutoff: float) -> tuple[Array, tuple[Array, Array], float]:
    node = root.branch()
    node.region[[LOWER, UPPER], face // 2] = 1 if face % 2 else -1
    node.solve(cutoff)
    return node.x, node.sparse_alpha(), node.value
