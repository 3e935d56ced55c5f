"""The compiled search: copy a subtree, and expand its weak leaves depth first."""

import math
from typing import Any, NamedTuple

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.jit.decorators import constants, helper, kernel
from gsc_cvx.jit.simd import assign, multiply
from gsc_cvx.margin.nodes.active_set.arrays import (
    FLOPS,
    LOWER,
    NEXT_SWEEP,
    UPPER,
    PackedProgram,
    Workspace,
)
from gsc_cvx.margin.nodes.active_set.basis_updates import (
    CUT,
    MULTIPLIER,
    OWNER,
    POINT,
    RAY_LENGTH,
    RAY_OWNER,
    TOTALS,
    VALUE,
    X,
)
from gsc_cvx.margin.nodes.active_set.branching import choose_split, set_region
from gsc_cvx.margin.nodes.active_set.crossover import crossover
from gsc_cvx.margin.nodes.active_set.dual_stream import (
    Duals,
    TreeArrays,
    read_change,
    write_basis_dual,
    write_read_dual,
)
from gsc_cvx.margin.nodes.active_set.method import GAVE_UP, SOLVED, STOPPED, solve_node
from gsc_cvx.search.subtree import EMPTY, LEAF

# HEIGHT counts the stack's boxes, and the last SOLVING of them have a basis; the others wait for
# their nodes to be read. IN_STEP is 1 if the last α written is the last that was read.
HEIGHT, SOLVING, READ, WRITTEN, CHANGES, IN_STEP, FLOP_LIMIT, COUNTS = constants(range(8))
# The least distance of a solution from a real model, and the least bound of a leaf that
# cannot be split.
NEAREST, FINAL_BOUND, MINIMA = constants(range(3))

_MAX_HEIGHT = 2000
_SWEEP_INTERVAL = 24  # in the flops of one sweep


class Stack(NamedTuple):
    """The open boxes, each with its parent's solution."""

    bases: Array
    statuses: Array
    regions: Array


class Cursor(NamedTuple):
    """How far `expand` has come."""

    counts: Array
    minima: Array
    point: Array  # the solution that is NEAREST


@helper
def _secant_multiplier(packed: PackedProgram, basis: Array) -> float:
    """μ. An ancestor's secant is weaker on this box, so its multiplier can be counted in."""
    total = basis[TOTALS, RAY_LENGTH] if basis[TOTALS, RAY_OWNER] == CUT else 0.0
    for slot in range(packed.shape.size):
        total += max(basis[MULTIPLIER, slot], 0.0) if basis[OWNER, slot] == CUT else 0.0
    return total / packed.t_unit


@helper
def _copy_rows(target: Array, source: Array) -> None:
    for row in range(len(source)):
        assign(target, row, 1.0, source, row)


@helper
def _copy_statuses(target: Array, source: Array) -> None:
    for row in range(len(source)):
        target[row] = source[row]


@helper
def _write(
    stack: Stack, out: TreeArrays, counts: Array, kind: Any, number: float, bound: float
) -> None:
    """Give the top box its node. A split leaves its two parts on the stack, the first on top."""
    node, top = counts[WRITTEN], counts[HEIGHT] - 1
    out.kinds[node], out.numbers[node], out.ends[node] = kind, number, counts[CHANGES]
    out.bounds[node] = -np.inf if math.isnan(bound) else bound
    counts[WRITTEN] += 1
    counts[HEIGHT] += 1 if kind >= 0 else -1
    if counts[SOLVING]:
        counts[SOLVING] += 1 if kind >= 0 else -1
    if kind >= 0:
        _copy_rows(stack.regions[top + 1], stack.regions[top])
        axis, above_first = divmod(kind, 2)
        stack.regions[top + above_first, LOWER, axis] = number
        stack.regions[top + 1 - above_first, UPPER, axis] = number


@helper
def _copy_node(
    tree: TreeArrays, stack: Stack, duals: Duals, out: TreeArrays, counts: Array
) -> None:
    """Write the node that was read last."""
    node = counts[READ] - 1
    if tree.kinds[node] == LEAF and counts[IN_STEP]:
        count = counts[CHANGES]
        for change in range(tree.ends[node - 1], tree.ends[node]):
            row = out.rows[count] = tree.rows[change]
            out.values[count], duals.written[row] = tree.values[change], duals.statuses[row]
            count += 1
        counts[CHANGES] = count
    elif tree.kinds[node] == LEAF:
        counts[CHANGES], counts[IN_STEP] = write_read_dual(duals, out, counts[CHANGES]), 1
    _write(stack, out, counts, np.int64(tree.kinds[node]), tree.numbers[node], tree.bounds[node])


@kernel
def expand(
    packed: PackedProgram,
    tree: TreeArrays,
    out: TreeArrays,
    stack: Stack,
    duals: Duals,
    work: Workspace,
    cursor: Cursor,
    rule: int,
    target: float,
    cutoff: float,
) -> None:
    """Write `tree` to `out`, with its leaves split until their bounds reach `target`.

    Boxes are solved as far as `cutoff`. Splitting ends early at the limit on flops, or at a better
    point. If boxes remain on return, call again with more room in `out` and `stack`.
    """
    shape, scratch, (counts, minima, point) = packed.shape, work.scratch, cursor
    for row in range(0 if counts[READ] else len(packed.caps)):
        if tree.capped[row]:
            read_change(packed, duals, scratch, row, packed.caps[row])
    while 0 < counts[HEIGHT] < len(stack.bases) and counts[WRITTEN] < len(out.kinds):
        if len(out.rows) - counts[CHANGES] < len(packed.caps) + shape.size + len(tree.rows):
            return
        top, is_spent = counts[HEIGHT] - 1, work.counters[FLOPS] >= counts[FLOP_LIMIT]
        basis, statuses, region = stack.bases[top], stack.statuses[top], stack.regions[top]
        node = -1 if counts[SOLVING] else counts[READ]
        if node >= 0:
            for change in range(tree.ends[node - 1] if node else 0, tree.ends[node]):
                changed = np.int64(tree.rows[change])
                read_change(packed, duals, scratch, changed, tree.values[change])
            counts[READ] += 1
            if is_spent or tree.bounds[node] >= target:
                _copy_node(tree, stack, duals, out, counts)
                continue
            counts[SOLVING], counts[IN_STEP] = 1, 0
        if not set_region(shape, region, rule):
            _write(stack, out, counts, EMPTY, 0.0, np.inf)
            continue
        if node >= 0:
            _copy_rows(basis, duals.basis)
            _copy_statuses(statuses, duals.statuses)
            crossover(packed, basis, statuses, region, work, duals.alpha, tree.numbers[node])

        # The candidate rows are nearly always enough to close a box, or to choose its split.
        outcome, all_rows = STOPPED, work.counters[FLOPS] >= work.counters[NEXT_SWEEP]
        if not is_spent:
            outcome = solve_node(packed, basis, statuses, region, work, cutoff, all_rows)
        split, value, bound = -1, 0.0, basis[TOTALS, VALUE]
        if outcome == STOPPED:
            counts[FLOP_LIMIT] = 0
        if outcome == SOLVED and all_rows:
            interval = min(_SWEEP_INTERVAL * packed.blocks.size, work.counters[FLOPS] // 4)
            work.counters[NEXT_SWEEP] = work.counters[FLOPS] + interval
        work.counters[FLOPS] += 2000 + len(statuses)
        if outcome in (SOLVED, GAVE_UP):
            multiply(scratch, POINT, basis, X, packed.units)
            split, value, distance = choose_split(packed, scratch, region, rule)
            if split < 0 and not all_rows:
                work.counters[NEXT_SWEEP] = 0
                continue
            if split < 0 or outcome == GAVE_UP or top >= _MAX_HEIGHT:
                minima[FINAL_BOUND] = min(minima[FINAL_BOUND], bound)
                if outcome == SOLVED and bound < cutoff - 1e-6 * packed.least_value:
                    counts[FLOP_LIMIT] = 0
                split, distance, bound = -1, -1.0, np.inf
            if distance <= minima[NEAREST]:
                minima[NEAREST] = distance
                for j in range(shape.size):
                    point[j] = scratch[POINT, j] * packed.t_unit
        if split >= 0 and bound < target:
            _copy_rows(stack.bases[top + 1], basis)
            _copy_statuses(stack.statuses[top + 1], statuses)
            _write(stack, out, counts, split, value, np.inf)
        else:
            changes = counts[CHANGES]
            counts[CHANGES] = write_basis_dual(packed, basis, statuses, duals.written, out, changes)
            _write(stack, out, counts, LEAF, _secant_multiplier(packed, basis), bound)
