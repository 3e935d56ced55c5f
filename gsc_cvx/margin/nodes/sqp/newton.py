"""The relaxations of some regions, by Newton steps that each solve a small QP.

Every iterate gives a valid α, the slope of the losses there, so a region is solved only as far as
its fate needs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import helper, kernel
from gsc_cvx.margin.nodes.sqp import arrays
from gsc_cvx.margin.nodes.sqp.arrays import AGGREGATE, TRIAL, Model, SmoothProgram, Workspace
from gsc_cvx.margin.nodes.sqp.bounds import bound_over
from gsc_cvx.margin.nodes.sqp.dual_qp import newton_step
from gsc_cvx.margin.nodes.sqp.objective import evaluate, factorise, value_at
from gsc_cvx.margin.program import smallest_program
from gsc_cvx.margin.regions import whole_regions
from gsc_cvx.problem.losses import LOGISTIC

_SOLVED = 1e-9  # a relative duality gap
_RETREAT = 0.6  # of the way back to the best iterate, after a step that did not descend


class Solves(NamedTuple):
    """Where the solves of some regions stand, with a row for each."""

    regions: Array
    bounds: Array  # the best so far,
    duals: Array  # from this point and these multipliers of the terms,
    mu: Array
    starts: Array  # the iterate of least value or where to start, then the QP's multipliers
    values: Array  # at that iterate; infinite until it is known to lie in the region
    tangents: Array  # the movable part of the best dual's aggregate, then its σ
    is_clear: Array  # whether the region is closed, solved, or surely below the cutoff


def new_solves(regions: Array, bounds: Array, duals: Array, mu: Array, starts: Array) -> Solves:
    """Progress is written to the arrays that are given."""
    values, tangents = np.full(len(regions), np.inf), np.zeros(regions[:, 0].shape)
    return Solves(regions, bounds, duals, mu, starts, values, tangents, np.zeros(len(mu), bool))


def iterate(
    program: SmoothProgram, solves: Solves, which: Array, cutoff: float, steps: int, slack: float
) -> int:
    """Take up to `steps` steps in some regions, and return the flops.

    A region is left open once its duality gap is within `slack` times its distance from `cutoff`.
    """
    at_start, later = arrays.make_model(program), arrays.make_model(program)
    work = arrays.make_workspace(program)
    _iterate(program, solves, which, at_start, later, work, float(cutoff), steps, float(slack))
    return int(work.flops[0])


def compile_kernels() -> None:
    """Take a step in one region."""
    smooth = replace(smallest_program(), losses=np.zeros(2, np.int8), loss_table=(LOGISTIC,))
    program = arrays.pack_program(smooth, None)
    duals, starts = np.zeros((1, 2)), np.ones((1, 2 + arrays.qp_rows(program)))
    solves = new_solves(whole_regions(1, 1), np.zeros(1), duals, np.zeros(1), starts)
    iterate(program, solves, np.arange(1), np.inf, 1, 0.0)


@kernel
def _iterate(
    program: SmoothProgram,
    solves: Solves,
    which: Array,
    at_start: Model,
    later: Model,
    work: Workspace,
    cutoff: float,
    steps: int,
    slack: float,
) -> None:
    size, trial = program.size, work.vectors[TRIAL]
    for i in which:
        region, latest = solves.regions[i], solves.starts[i]
        _copy(trial, latest, size)
        _copy(work.multipliers, latest[size:], len(work.multipliers))
        solves.values[i], solves.is_clear[i] = np.inf, solves.bounds[i] >= cutoff
        for step in range(0 if solves.is_clear[i] else steps + 1):
            # The two halves of a box start from the same point, whose model is made only once.
            model = later if step else at_start
            evaluate(program, model, work)
            _note_bound(program, model, work, solves, i)
            # The first point is the parent's, and may lie outside the region.
            value = value_at(program, model) if step else np.inf
            falls = value <= solves.values[i] * (1 + 1e-13)
            if falls:
                solves.values[i] = value
                _copy(latest, trial, size)
            solves.is_clear[i] = _is_clear(solves.values[i], solves.bounds[i], cutoff, slack)
            if solves.is_clear[i] or step == steps:
                break
            if falls:
                factorise(program, model, work)
                newton_step(program, model, work, region)
            else:
                for j in range(size):
                    trial[j] += _RETREAT * (latest[j] - trial[j])


@helper
def _note_bound(
    program: SmoothProgram, model: Model, work: Workspace, solves: Solves, i: int
) -> None:
    """Keep the model's point and the multipliers, if they prove more than the region had."""
    bound, mu, sigma = bound_over(program, model, work, solves.regions[i])
    if bound > solves.bounds[i]:
        solves.bounds[i], solves.mu[i], solves.tangents[i, -1] = bound, mu, sigma
        _copy(solves.tangents[i], work.vectors[AGGREGATE], program.movable)
        _copy(solves.duals[i], work.vectors[TRIAL], program.size)
        _copy(solves.duals[i, program.size :], work.multipliers, len(program.terms.normals))
        _copy(solves.starts[i, program.size :], work.multipliers, len(work.multipliers))


@helper
def _is_clear(value: float, bound: float, cutoff: float, slack: float) -> bool:
    gap = value - bound
    is_near = value < np.inf and (gap <= _SOLVED * value or gap <= slack * (cutoff - value))
    return bound >= cutoff or is_near


@helper
def _copy(target: Array, source: Array, count: int) -> None:
    for j in range(np.uintp(count)):
        target[j] = source[j]
