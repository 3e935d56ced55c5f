"""The best classifier so far, finished so that rounding costs it nothing."""

import math

import numpy as np

from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem
from gsc_cvx.problem.validation import Array

_EPS = float(np.finfo(float).eps)
_STRETCHES = 100_000
_NEGLIGIBLE = 1e-11  # relative to the objective
_NEAR = 1e-3  # of a hint, in scores


class Incumbent:
    """Keeps the best of the weight vectors that it is offered, each with its best intercept."""

    def __init__(self, problem: HardMarginProblem | SoftMarginProblem) -> None:
        self.problem = problem
        self.coef = np.zeros(problem.X.shape[1])
        self.intercept = 0.0
        self.scores = np.zeros(len(problem.y))  # of the centred rows, up to a last tiny stretch
        if isinstance(problem, SoftMarginProblem):
            self._sense = 1.0
            self._take_constant(problem)
        else:
            self._sense = -1.0
            self.objective, self._cost = -math.inf, math.inf

    def offer(self, coef: Array, hint: float = math.nan) -> bool:
        """Keep `coef` if it is better, and say whether it was.

        `hint` guesses the best score of the data's centre; it saves time and changes nothing.
        """
        problem = self.problem
        if not (coef.any() and np.abs(coef).max() < 1e100):
            return False
        if isinstance(problem, HardMarginProblem):
            coef = coef / problem._geometry.size(coef)
        scores = problem._centred.times(coef)
        before = self._cost
        model = (coef, self._intercept(coef, self._best_offset(coef, scores, hint)))
        objective, error = check_margin.evaluate(problem, *model, scores)
        self._consider(*model, objective, error)
        if isinstance(problem, SoftMarginProblem):
            self._clear_the_kink(*model, scores, objective, error)
        if is_better := self._cost < before:
            self.scores = scores
        return is_better

    def _take_constant(self, problem: SoftMarginProblem) -> None:
        """Start from w = 0, with b the heavier class's label, or 0 on a tie."""
        lead = float(problem._caps @ problem.y) if problem.fit_intercept else 0.0
        self.intercept = float(np.sign(lead)) if abs(lead) > len(problem.y) * _EPS else 0.0
        self.objective = 1 - self.intercept * lead
        # A tie goes to w = 0, not to the noise that a solver leaves around it.
        self._cost = self.objective * (1 - _NEGLIGIBLE)

    def _consider(self, coef: Array, intercept: float, objective: float, error: float) -> None:
        cost = self._sense * objective + error
        if cost < self._cost:
            self.coef, self.intercept, self.objective, self._cost = coef, intercept, objective, cost

    def _intercept(self, coef: Array, offset: float) -> float:
        """The intercept that gives the data's centre the score `offset`."""
        return -self.problem._centred.score_at_centre(coef, -offset) + 0.0

    def _best_offset(self, coef: Array, scores: Array, hint: float) -> float:
        """The middle of the interval of best scores for the data's centre."""
        problem, y = self.problem, self.problem.y
        if not problem.fit_intercept:
            return 0.0
        moved = scores + y * problem._push * problem._geometry.reach(coef)
        if isinstance(problem, SoftMarginProblem):
            return _weighted_middle(y - moved, problem._caps, float(problem._caps @ (y > 0)), hint)
        return -float(moved[y > 0].min() + moved[y < 0].max()) / 2

    def _clear_the_kink(
        self, coef: Array, intercept: float, scores: Array, objective: float, error: float
    ) -> None:
        """Stretch a model whose margins fall a hair short of 1, where that outweighs λ‖w‖²."""
        problem = self.problem
        blur = check_margin.margin_error(problem, coef, intercept)
        # No stretch lessens the part of the error that comes from summing the rows.
        if max(error, _EPS * abs(intercept)) <= (_NEGLIGIBLE + len(scores) * _EPS) * objective:
            return
        offset = self._best_offset(coef, scores, math.nan)
        shortfalls = (
            1 - problem.y * (scores + offset) - problem._push * problem._geometry.reach(coef)
        )
        least = 1 + 4 * blur + shortfalls[shortfalls < 1e-5].max(initial=0.0)
        # A large intercept has coarse steps; some stretch nearby makes the best one fall on a step.
        for extra in np.linspace(0, _EPS * abs(intercept), _STRETCHES):
            stretch = least + extra
            model = (coef * stretch, self._intercept(coef * stretch, offset * stretch))
            if abs(problem._centred.score_at_centre(*model) - offset * stretch) <= extra + blur:
                break
        self._consider(*model, *check_margin.evaluate(problem, *model))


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
