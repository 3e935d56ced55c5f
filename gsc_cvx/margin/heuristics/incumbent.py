"""The best classifier so far, finished so that rounding costs it nothing."""

import math
from dataclasses import replace

import numpy as np

from gsc_cvx.checking import margin as check_margin
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.heuristics.intercept import best_offset
from gsc_cvx.margin.heuristics.residues import effects_on_margins
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.feasibility import feasible_model
from gsc_cvx.problem.projection import nearest_feasible

_EPS = float(np.finfo(float).eps)
_STRETCHES = 100_000
_NEGLIGIBLE = 1e-11  # relative to the objective
_WORTH_A_ZERO = 1e-8  # the share of the objective that may be given up for a weight of exactly 0
_SMALL_EFFECTS = (1e-8, 1e-6, 1e-4, 1e-2)  # as shares of the largest effect on a score


class Incumbent:
    """Keeps the best of the weight vectors that it is offered, each with its best intercept."""

    def __init__(self, form: StandardForm) -> None:
        self.form = form
        self.coef = np.zeros(form.features)
        self.intercept = 0.0
        self._sense = -1.0 if form.is_hard else 1.0
        self.objective, self._cost = self._sense * math.inf, math.inf
        if not form.is_hard:
            self._take_constant()
        if form.terms and form.terms[-1].weight == math.inf:
            model = feasible_model(form.constraints, form.has_intercept, form.is_hard)
            self.offer(model[:-1], model[-1])

    def offer(self, coef: Array, hint: float = math.nan) -> bool:
        """Keep `coef` if it is better, and say whether it was.

        `hint` guesses the best score of the data's centre; the best one is found in any case.
        """
        form = self.form
        if not (coef.any() and np.abs(coef).max() < 1e100):
            return False
        if form.terms and not math.isnan(hint):
            coef, hint = nearest_feasible(form.constraints, coef, hint, form.has_intercept)
        if form.is_hard:
            if not coef.any():
                return False
            coef = coef / form.cost.size(coef)
        scores = form.centred.times(coef)
        before = self._cost
        model = (coef, form.centred.intercept_for(coef, best_offset(form, coef, scores, hint)))
        objective, error = check_margin.evaluate(form, *model, form.margins(*model, scores))
        self._consider(*model, objective, error)
        if not (form.is_hard or form.loss.is_smooth or form.terms):
            self._clear_the_kink(*model, scores, objective, error)
        return self._cost < before

    def try_fewer_weights(self) -> None:
        """Set ever more of the smallest weights to 0, as long as the model stays as good."""
        effects = effects_on_margins(self.form, self.coef)
        for share in _SMALL_EFFECTS:
            coef = np.where(effects <= share * max(effects.max(), 1.0), 0.0, self.coef)
            if np.array_equal(coef, self.coef):
                continue
            cost, self._cost = self._cost, self._cost + _WORTH_A_ZERO * abs(self._cost)
            if not self.offer(coef, self.form.centred.score_at_centre(self.coef, self.intercept)):
                self._cost = cost
                return

    def _take_constant(self) -> None:
        """Start from w = 0. Under the hinge, b is the heavier class's label, or 0 on a tie."""
        form = self.form
        lead = float(form.weights @ form.labels) if form.has_intercept else 0.0
        self.intercept = float(np.sign(lead)) if abs(lead) > len(form.labels) * _EPS else 0.0
        self.objective = 1 - self.intercept * lead
        if form.terms or form.loss.is_smooth:
            # One row stands for each class.
            labels, weights = np.array([-1.0, 1.0]), np.array([1 - lead, 1 + lead]) / 2
            rows = {"X": np.zeros((2, form.features)), "labels": labels, "weights": weights}
            form = replace(form, **rows).with_shifts(np.zeros((2, form.shift_matrix.shape[1])))
            self.intercept = best_offset(form, self.coef, np.zeros(2))
            margins = labels * self.intercept
            self.objective = check_margin.evaluate(form, self.coef, self.intercept, margins)[0]
        # A tie goes to w = 0, not to the noise that a solver leaves around it.
        self._cost = self.objective * (1 - _NEGLIGIBLE)

    def _consider(self, coef: Array, intercept: float, objective: float, error: float) -> None:
        cost = self._sense * objective + error
        if cost < self._cost:
            self.coef, self.intercept, self.objective, self._cost = coef, intercept, objective, cost

    def _clear_the_kink(
        self, coef: Array, intercept: float, scores: Array, objective: float, error: float
    ) -> None:
        """Stretch a model whose margins fall a hair short of 1, where that outweighs λ‖w‖²."""
        form = self.form
        blur = check_margin.margin_error(form, coef, intercept)
        # No stretch lessens the part of the error that comes from summing the rows.
        if max(error, _EPS * abs(intercept)) <= (_NEGLIGIBLE + len(scores) * _EPS) * objective:
            return
        offset = best_offset(form, coef, scores)
        residuals = 1 - form.labels * (np.tile(scores, form.repeats) + offset) - form.gains(coef)
        least = 1 + 4 * blur + residuals[residuals < 1e-5].max(initial=0.0)
        # A large intercept has coarse steps; some stretch nearby makes the best one fall on a step.
        for extra in np.linspace(0, _EPS * abs(intercept), _STRETCHES):
            stretch = least + extra
            model = (coef * stretch, form.centred.intercept_for(coef * stretch, offset * stretch))
            if abs(form.centred.score_at_centre(*model) - offset * stretch) <= extra + blur:
                break
        self._consider(*model, *check_margin.evaluate(form, *model))
