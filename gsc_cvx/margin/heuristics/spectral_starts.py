"""Directions that the data singles out: where it is flat, and where its classes differ."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from gsc_cvx.data.matrix import InMemory
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.axes import axes_of_spread
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import RowStack, written_out

_MOST_ENTRIES_READ = 10**9  # in looking for a null direction
_SAMPLE_ROWS = 2000
_FLAT = 1e-7  # the scores' spread along a null direction, where a feature's own is about 1


def null_direction(program: Program, check_clock: Callable[[], None]) -> Array | None:
    """A unit vector of movable weights that gives every row the same score, if there is one."""
    centre, movable = program.has_intercept, program.movable
    if isinstance(program.features, RowStack):
        program = program.subset(slice(program.users))
        if not program.is_chunked:
            program = replace(program, features=written_out(program.features))
    if program.mixing is None and (program.is_wide or movable > 2 * program.count):
        direction = _off_the_row_span(program.features[:, :movable], centre, check_clock)
    else:
        direction = axes_of_spread(program)[:, 0]
    scores = program.scores(np.pad(direction, (0, program.t - movable)))
    spread = np.abs(scores - scores.mean() * centre).max() * abs(program.signs[0])
    return direction if spread < _FLAT else None


def _off_the_row_span(features: InMemory, centre: bool, check_clock: Callable[[], None]) -> Array:
    """A unit vector that the rows annul, where there is one, from products alone."""
    if isinstance(features, np.ndarray):
        squares = np.einsum("ij,ij->j", features, features)
    else:
        squares = (features**2).sum(axis=0)
    columns = len(squares)
    if not squares.all():
        return np.eye(1, columns, int(np.argmin(squares)))[0]
    scales = squares**-0.5  # or rare features would take most of the iterations

    def scores(weights: Array) -> Array:
        check_clock()
        raw = features @ (scales * weights)
        return raw - raw.mean() * centre

    rows = LinearOperator(
        features.shape, scores, lambda r: (r - r.mean() * centre) @ features * scales, dtype=float
    )
    guess = np.random.default_rng(0).normal(size=columns)
    steps = np.clip(_MOST_ENTRIES_READ // features.size, 200, 5000)
    rest = guess - lsqr(rows, scores(guess), atol=1e-14, btol=1e-14, iter_lim=steps)[0]
    direction = scales * (rest if rest.any() else guess)
    return direction / np.linalg.norm(direction)


def starting_directions(program: Program, seed: int) -> Iterator[Array]:
    """Movable weights to descend from, the likeliest first, without end."""
    axes, movable = axes_of_spread(program), program.movable
    # A hinge grows with distance, not its square, so a rare feature can be the flattest of all.
    candidates = np.hstack([axes, np.eye(movable)])
    sample = program.sample(min(program.count, _SAMPLE_ROWS))
    scores = sample.scores(np.pad(candidates, ((0, program.t - movable), (0, 0))))
    spreads = np.abs(scores - np.median(scores, axis=0) * program.has_intercept).mean(axis=0)
    for axis in candidates.T[np.argsort(spreads)]:
        yield axis
        yield -axis
    generator = np.random.default_rng(seed)
    while True:
        yield axes @ (generator.normal(size=movable) / np.arange(1, movable + 1))
