"""Compiled: what the checker will make of a point and the terms' α, over a region."""

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper
from gsc_cvx.jit.simd import add, assign, dot
from gsc_cvx.margin.nodes.sqp.arrays import (
    AGGREGATE,
    COMPLIANCE,
    GAINS,
    KINKS,
    LEVEL,
    LOSSES,
    POINT,
    SUMS,
    Model,
    SmoothProgram,
    Workspace,
)
from gsc_cvx.margin.regions import CUT, LARGEST_MU, LOWER, UPPER


@helper
def bound_over(
    program: SmoothProgram, model: Model, work: Workspace, region: Array
) -> tuple[float, float, float]:
    """The bound, the cut's multiplier μ, and the size σ of what the weights can gain.

    It leaves Σαᵢnᵢ in the row AGGREGATE.
    """
    value, vectors, mu, square = _balanced_sums(program, model, work), work.vectors, 0.0, 0.0
    if program.norms > 1:
        for j in range(program.movable):
            g = vectors[AGGREGATE, j]
            gain = max(g * region[LOWER, j], g * region[UPPER, j])
            square += max(vectors[AGGREGATE, program.t + j] + gain, 0.0) ** 2
    else:
        mu, gain = _best_multiplier(program.movable, vectors, region), 0.0
        for j in range(program.movable):
            g = vectors[AGGREGATE, j] + mu * region[CUT, j]
            gain += max(g * region[LOWER, j], g * region[UPPER, j])
        square = max(vectors[AGGREGATE, program.t] + gain - mu * region[CUT, -1], 0.0) ** 2
    sigma = np.sqrt(square)
    for j in range(program.movable, program.t):
        square += vectors[AGGREGATE, j] ** 2
    return value - square / (2 * program.curvature), mu, sigma


@helper
def _balanced_sums(program: SmoothProgram, model: Model, work: Workspace) -> float:
    """The dual value and Σαᵢnᵢ, once the heavier class is scaled down as the checker does."""
    (normals, table), alphas, sums = program.terms, work.multipliers, model.vectors
    b, negative, positive = program.t + program.norms, 1.0, 1.0
    if b < program.size:
        of_negative, of_positive = -sums[SUMS, b], sums[SUMS + 1, b]
        for i in range(len(normals)):
            of_negative += alphas[i] * max(-normals[i, b], 0.0)
            of_positive += alphas[i] * max(normals[i, b], 0.0)
        least = min(of_negative, of_positive)
        negative, positive = least / max(of_negative, 1e-300), least / max(of_positive, 1e-300)
    assign(work.vectors, AGGREGATE, negative, sums, SUMS)
    add(work.vectors, AGGREGATE, positive, sums, SUMS + 1)
    # Fenchel's equality gives the users' dual value with no conjugate.
    value = negative * sums[LOSSES, 0] + positive * sums[LOSSES, 1]
    value += dot(work.vectors, AGGREGATE, sums, POINT)
    for i in range(len(normals)):
        label = normals[i, b] if b < program.size else 0.0
        alpha = alphas[i] * (negative if label < 0 else positive if label > 0 else 1.0)
        value += alpha * (table[LEVEL, i] - table[COMPLIANCE, i] * alphas[i] / 2)
        add(work.vectors, AGGREGATE, alpha, normals, i)
    return value


@helper
def _best_multiplier(movable: int, vectors: Array, region: Array) -> float:
    """The compiled twin of the knapsack in `regions.support`."""
    shortage, mu = region[CUT, -1], 0.0
    for j in range(movable):
        g, cut = vectors[AGGREGATE, j], region[CUT, j]
        shortage -= cut * (region[UPPER, j] if g > 0 else region[LOWER, j])
        # As μ passes this, the coordinate changes to the end at which the cut is higher.
        vectors[KINKS, j] = abs(g / cut) if cut and (g > 0) != (cut > 0) else np.inf
        vectors[GAINS, j] = abs(cut) * (region[UPPER, j] - region[LOWER, j])
    while shortage > 0:
        chosen = 0
        for j in range(1, movable):
            chosen = j if vectors[KINKS, j] < vectors[KINKS, chosen] else chosen
        if not (movable and vectors[KINKS, chosen] < LARGEST_MU):
            break
        mu, vectors[KINKS, chosen] = vectors[KINKS, chosen], np.inf
        shortage -= vectors[GAINS, chosen]
    return mu
