"""The relaxations whose link between t and w is a set of linear rows, not the Euclidean cone."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gsc_cvx.margin.program import Program, ShouldStop, Solution
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.row_stack import written_out
from gsc_cvx.problem.validation import Array


def relax_by_rows(program: Program, q: float, should_stop: ShouldStop) -> Solution:
    """Solve with |wⱼ| ≤ tⱼ under a box cost, and otherwise with ‖w‖_q ≤ t for q = 1 or ∞."""
    movable, size = program.movable, program.size
    if q == 1:  # |wⱼ| ≤ sⱼ and Σsⱼ ≤ t, with s after the other variables
        tail = np.pad(program.tail, ((0, movable), (0, 0)))
        lifted = replace(program, tail=tail, linear=np.pad(program.linear, (0, movable)))
        total = np.append(np.eye(1, size, program.t), -np.ones(movable))
        rows = np.vstack([_within(lifted, size + np.arange(movable)), total])
    else:
        lifted, rows = program, _within(program, program.t + np.arange(movable) % program.norms)
    found = relax(lifted.constrained(rows), None, should_stop)
    return replace(found, x=found.x[:size], alpha=found.alpha[: program.count])


def with_signs(program: Program, signs: Array) -> Program:
    """Under a box cost, the relaxation with wⱼ = signsⱼ·tⱼ wherever signsⱼ is not 0.

    Such a weight's column joins that of tⱼ, as an equation would leave the program no interior.
    """
    features, tail, movable = written_out(program.features), program.tail.copy(), program.movable
    columns = features[:, :movable].toarray() if program.is_sparse else features[:, :movable]
    tail[:movable] += (columns * signs).T * program.signs
    features = features * np.append(signs == 0, np.ones(program.t - movable))
    merged = replace(
        program, features=sp.csr_array(features) if program.is_sparse else features, tail=tail
    )
    return merged.constrained(_within(program, program.t + np.arange(movable)))


def _within(program: Program, limits: Array) -> Array:
    """The rows x[limits] − w ≥ 0, and then x[limits] + w ≥ 0."""
    units = np.eye(program.size)
    weights = units[: program.movable]
    return np.vstack([units[limits] - weights, units[limits] + weights])
