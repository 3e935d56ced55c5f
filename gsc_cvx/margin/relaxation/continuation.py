"""Predictor-corrector continuation: a path's next solve starts in line with the last two."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, is_ready
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import StandardForm

_LEAST_VALUES = 5  # a shorter path does not repay loading the compiled step
_MOST_VARIABLES = 256  # beyond this, the interior method's LAPACK calls are quicker
_FIRST_MISS = 0.02  # in the rows' residuals
_REACH = 5.0  # times the last guess's miss: the rows this near their kinks are solved for
_LEAST_ROWS = 12  # per variable
_PLACING_ROWS = 1000  # about so many stand for all in the mean budget
_TRIES = 3
_ACCURACY = 3e-10


class _Optimum(NamedTuple):
    place: Array
    model: Array  # coef, then the intercept
    scores: Array  # of the centred rows, which saves the next guess a pass over the data
    objective: float


class Continuation:
    """Shared by the solves of `length` problems that differ only in λ or the budget."""

    def __init__(self, length: int) -> None:
        self.scaling: Scaling | None = None
        self._is_long = length >= _LEAST_VALUES
        self._optima: deque[_Optimum] = deque(maxlen=2)
        self._miss = _FIRST_MISS
        # y ∘ α, and the sum of the features that it weights
        self._signed = self._sum = np.zeros(())

    def note(self, state: MarginState) -> None:
        """Remember a solve that has ended."""
        self.scaling, best = state.scaling, state.best
        form, program = self.scaling.form, self.scaling.program
        fits = self._is_long and program.size <= _MOST_VARIABLES and not sp.issparse(form.X)
        is_soft_svm = program.is_svm and self.scaling.cost.has_cone and not self.scaling.is_hard
        if fits and is_soft_svm and best.coef.any() and state.is_exact:
            model = np.append(best.coef, best.intercept)
            self._optima.append(_Optimum(_place(form), model, best.scores, best.objective))
        else:
            self._optima.clear()

    def extend(self, state: MarginState, executor: Executor) -> bool:
        """If the last problem was convex, go on from its optimum. True if that solves this one."""
        if not (self._optima and state.scaling.program.is_svm):
            return False
        if not is_ready(Family.PATH, state.control):
            return False
        from gsc_cvx.margin.relaxation.continuation_kernel import correct

        scaling, program = state.scaling, state.scaling.program
        goal = _ACCURACY * self._optima[-1].objective
        guess, residuals = self._guess(scaling)
        distances = np.abs(residuals)
        reach = self._first_reach(distances, _LEAST_ROWS * program.size)
        for _ in range(_TRIES):
            executor.control.check()
            rows, alpha = np.flatnonzero(distances <= reach), program.caps * (residuals > reach)
            aggregate = self._aggregate(scaling, alpha)
            if found := correct(program, rows, guess, aggregate, reach / 10, goal):
                alpha[rows] = found.alpha
                state.offer(found.x)
                state.take_dual(alpha, program.likely_bound(alpha, found.aggregate, found.x))
                if state.is_exact:
                    self._learn(math.sqrt(np.mean((found.residuals - residuals[rows]) ** 2)))
                    return True
            if len(rows) == program.count:
                break
            reach *= 3
        return False

    def _first_reach(self, distances: Array, least: int) -> float:
        """How near its kink a row must be to be solved for, so that `least` of them are."""
        reach, least = _REACH * self._miss, min(least, len(distances))
        if np.count_nonzero(distances <= reach) >= least:
            return reach
        return float(np.partition(distances, least - 1)[least - 1])

    def _learn(self, miss: float) -> None:
        """Expect about the last guess's miss; less if the next is the first to follow a line."""
        self._miss = max(miss, 0.7 * self._miss) if len(self._optima) > 1 else miss / 3

    def _aggregate(self, scaling: Scaling, alpha: Array) -> Array:
        """Σαᵢnᵢ, from the rows whose α differs from that of the last call if they are few."""
        program, signed = scaling.program, alpha * np.sign(scaling.program.signs)
        changed = np.flatnonzero(signed != self._signed)
        if np.ndim(self._signed) and len(changed) < program.count / 8:
            self._sum += (signed[changed] - self._signed[changed]) @ program.features[changed]
        else:
            self._sum = signed @ program.features
        self._signed = signed
        return np.concatenate([self._sum / scaling.scale, program.tail @ alpha])

    def _guess(self, scaling: Scaling) -> tuple[Array, Array]:
        """The next point on the line through the last two optima, and its residuals."""
        first, last, onward = self._optima[0], self._optima[-1], 0.0
        if (stride := last.place - first.place).any():
            ahead = _place(scaling.form) - last.place
            onward = min(max(ahead @ stride / (stride @ stride), -1.0), 2.0)
        model = last.model + onward * (last.model - first.model)
        scores = last.scores + onward * (last.scores - first.scores)
        x = scaling.point(model[:-1], model[-1])
        return x, scaling.residuals(x, scores)


def _place(form: StandardForm) -> Array:
    """Coordinates in which the optimum moves about linearly."""
    stride = 1 + len(form.labels) // _PLACING_ROWS
    return np.array([math.log(form.lam), np.abs(form.shift_matrix[::stride]).mean()])
