"""Predictor-corrector continuation: a path's next solve starts in line with the last two."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gsc_cvx.certificate import Findings
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.jit.background import Family, is_ready
from gsc_cvx.margin.scaling import Scaling, scaling_for
from gsc_cvx.problem import StandardForm

EXACT = 2e-9  # a gap that leaves nothing to gain
_LEAST_VALUES = 5  # a shorter path does not repay loading the compiled step
_MOST_FEATURES = 256  # beyond this, the interior method's LAPACK calls are quicker
_FIRST_MISS = 0.02  # in the rows' residuals
_REACH = 5.0  # times the last guess's miss: the rows this near their kinks are solved for
_LEAST_ROWS = 12  # per variable
_PLACING_ROWS = 1000  # about so many stand for all in the mean budget
_TRIES = 3
_ACCURACY = 3e-10
_INSIDE = 1e-6  # as a share of a row's cap: an α this far from both limits is between them


class _Optimum(NamedTuple):
    place: Array
    model: Array  # coef, then the intercept
    margins: Array  # before anyone moves, which saves the next guess a pass over the data
    objective: float


class Continuation:
    """Shared by the solves of `length` problems that differ only in λ or the budget.

    It never evaluates a model on all rows, as the checker is about to do that.
    """

    def __init__(self, length: int) -> None:
        self._may_help = length >= _LEAST_VALUES
        self._scaling: Scaling | None = None
        self._optima: deque[_Optimum] = deque(maxlen=2)
        self._miss = self._last_miss = _FIRST_MISS
        # y ∘ α, and the sum of the features that it weights
        self._signed = self._sum = np.zeros(())

    def note(self, form: StandardForm, attempt: Attempt, findings: Findings) -> None:
        """Remember how a solve ended."""
        is_soft = not form.is_hard and form.repeats == 1
        fits = is_soft and isinstance(form.X, np.ndarray) and form.features <= _MOST_FEATURES
        if not (self._may_help and fits and attempt.coef.any() and findings.gap <= EXACT):
            self._optima.clear()
            return
        if self._optima:  # expect about the last miss, or less if a line is new
            has_line = len(self._optima) > 1
            self._miss = max(self._last_miss, 0.7 * self._miss) if has_line else self._last_miss / 3
        model = np.append(attempt.coef, attempt.intercept)
        margins = findings.margins - form.gains(attempt.coef)
        self._optima.append(_Optimum(_place(form), model, margins, findings.objective))

    def attempts(self, form: StandardForm, control: Control) -> Iterator[Attempt]:
        """If the last problem was convex, this one's optima on ever more rows near their kinks."""
        scaling = self._scaling_of(form) if self._optima and form.repeats == 1 else None
        if scaling is None or not is_ready(Family.PATH, control):
            return
        from gsc_cvx.margin.relaxation.continuation_kernel import correct

        program, goal = scaling.program, _ACCURACY * self._optima[-1].objective
        guess, residuals = self._guess(scaling)
        distances = np.abs(residuals)
        reach = self._first_reach(distances, _LEAST_ROWS * program.size)
        for _ in range(_TRIES):
            if control.should_stop():
                return
            rows, alpha = np.flatnonzero(distances <= reach), program.caps * (residuals > reach)
            aggregate = self._aggregate(scaling, alpha)
            found = correct(program, rows, guess, aggregate, reach / 10, goal)
            if found and _fixes_intercept(found.alpha / program.caps[rows]):
                alpha[rows] = found.alpha
                self._last_miss = math.sqrt(np.mean((found.residuals - residuals[rows]) ** 2))
                model, certificate = scaling.model(found.x), scaling.certificate(alpha)
                yield Attempt(*model, certificate, Stop(Reason.ROUNDING), details={"nodes": 0})
            if len(rows) == program.count:
                return
            reach *= 3

    def _scaling_of(self, form: StandardForm) -> Scaling | None:
        """None if the corrector does not take this kind of problem."""
        scaling = Scaling(form, self._scaling) if self._scaling else scaling_for(form.cost, form)
        self._may_help = scaling.is_homogeneous and scaling.cost.has_cone and scaling.program.is_svm
        self._scaling = scaling if self._may_help else None
        return self._scaling

    def _first_reach(self, distances: Array, least: int) -> float:
        """How near its kink a row must be to be solved for, so that `least` of them are."""
        reach, least = _REACH * self._miss, min(least, len(distances))
        if np.count_nonzero(distances <= reach) >= least:
            return reach
        return float(np.partition(distances, least - 1)[least - 1])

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
        margins = last.margins + onward * (last.margins - first.margins)
        residuals = 1 - margins - scaling.form.gains(model[:-1])
        x = scaling.point(model[:-1], model[-1])
        return x, residuals if scaling.kept is None else residuals[scaling.kept]


def _fixes_intercept(shares: Array) -> bool:
    """Whether some row must lie on the margin. If not, a solve takes the middle intercept."""
    return bool(((shares > _INSIDE) & (shares < 1 - _INSIDE)).any())


def _place(form: StandardForm) -> Array:
    """Coordinates in which the optimum moves about linearly."""
    stride = 1 + len(form.labels) // _PLACING_ROWS
    return np.array([math.log(form.lam), np.abs(form.shift_matrix[::stride]).mean()])
