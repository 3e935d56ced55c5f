"""The best classifier so far, finished so that rounding costs it nothing."""

import math

import numpy as np

from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array

_EPS = float(np.finfo(float).eps)
_STRETCHES = 100_000
_NEGLIGIBLE = 1e-11  # relative to the objective
_NEAR = 1e-3  # of a hint, in scores


class Incumbent:
    """Keeps the best of the weight vectors that it is offered, each with its best intercept."""

    def __init__(self, form: StandardForm) -> None:
        self.form = form
        self.coef = np.zeros(form.features)
        self.intercept = 0.0
        self.scores = np.zeros(len(form.labels))  # of the centred rows, up to a last tiny stretch
        if not form.is_hard:
            self._sense = 1.0
            self._take_constant(form)
        else:
            self._sense = -1.0
            self.objective, self._cost = -math.inf, math.inf

    def offer(self, coef: Array, hint: float = math.nan) -> bool:
        """Keep `coef` if it is better, and say whether it was.

        `hint` guesses the best score of the data's centre; it saves time and changes nothing.
        """
        form = self.form
        if not (coef.any() and np.abs(coef).max() < 1e100):
            return False
        if form.is_hard:
            coef = coef / form.geometry.size(coef)
        scores = form.centred.times(coef)
        before = self._cost
        model = (coef, self._intercept(coef, self._best_offset(coef, scores, hint)))
        objective, error = check_margin.evaluate(form, *model, scores)
        self._consider(*model, objective, error)
        if not form.is_hard:
            self._clear_the_kink(*model, scores, objective, error)
        if is_better := self._cost < before:
            self.scores = scores
        return is_better

    def _take_constant(self, form: StandardForm) -> None:
        """Start from w = 0, with b the heavier class's label, or 0 on a tie."""
        lead = float(form.weights @ form.labels) if form.has_intercept else 0.0
        self.intercept = float(np.sign(lead)) if abs(lead) > len(form.labels) * _EPS else 0.0
        self.objective = 1 - self.intercept * lead
        # A tie goes to w = 0, not to the noise that a solver leaves around it.
        self._cost = self.objective * (1 - _NEGLIGIBLE)

    def _consider(self, coef: Array, intercept: float, objective: float, error: float) -> None:
        cost = self._sense * objective + error
        if cost < self._cost:
            self.coef, self.intercept, self.objective, self._cost = coef, intercept, objective, cost

    def _intercept(self, coef: Array, offset: float) -> float:
        """The intercept that gives the data's centre the score `offset`."""
        return -self.form.centred.score_at_centre(coef, -offset) + 0.0

    def _best_offset(self, coef: Array, scores: Array, hint: float) -> float:
        """The middle of the interval of best scores for the data's centre."""
        form, y = self.form, self.form.labels
        if not form.has_intercept:
            return 0.0
        moved = scores + y * form.shifts * form.geometry.dual_norm(coef)
        if not form.is_hard:
            return _weighted_middle(y - moved, form.weights, float(form.weights @ (y > 0)), hint)
        return -float(moved[y > 0].min() + moved[y < 0].max()) / 2

    def _clear_the_kink(
        self, coef: Array, intercept: float, scores: Array, objective: float, error: float
    ) -> None:
        """Stretch a model whose margins fall a hair short of 1, where that outweighs λ‖w‖²."""
        form = self.form
        blur = check_margin.margin_error(form, coef, intercept)
        # No stretch lessens the part of the error that comes from summing the rows.
        if max(error, _EPS * abs(intercept)) <= (_NEGLIGIBLE + len(scores) * _EPS) * objective:
            return
        offset = self._best_offset(coef, scores, math.nan)
        residuals = (
            1 - form.labels * (scores + offset) - form.shifts * form.geometry.dual_norm(coef)
        )
        least = 1 + 4 * blur + residuals[residuals < 1e-5].max(initial=0.0)
        # A large intercept has coarse steps; some stretch nearby makes the best one fall on a step.
        for extra in np.linspace(0, _EPS * abs(intercept), _STRETCHES):
            stretch = least + extra
            model = (coef * stretch, self._intercept(coef * stretch, offset * stretch))
            if abs(form.centred.score_at_centre(*model) - offset * stretch) <= extra + blur:
                break
        self._consider(*model, *check_margin.evaluate(form, *model))


def _weighted_middle(kinks: Array, weights: Array, below: float, hint: float) -> float:
    """The middle of the points that have a weight `below` of the kinks under them."""
    if (weights == weights[0]).all():
        rank = round(below / weights[0])
        reaching = kinks >= hint - _NEAR
        near = kinks[reaching & (kinks <= hint + _NEAR)]
        if 0 < (rank_there := rank - len(kinks) + int(np.count_nonzero(reaching))) < len(near):
            kinks, rank = near, rank_there
        parted = np.partition(kinks, rank)
        return float(parted[:rank].max() + parted[rank]) / 2
    order = np.argsort(kinks)
    order = order[weights[order] > 0]
    passed = np.cumsum(weights[order])
    slack = len(order) * _EPS * below
    ends = np.searchsorted(passed, [below - slack, below + slack])
    return float(kinks[order[np.minimum(ends, len(order) - 1)]].mean())
