"""What a classifier's file holds for deciding: its cut-off, its odds and its typical approved row.

None of it is proven. It is computed from the fit's rows on saving, and again by `verify`.
"""

import math
from typing import Any, Literal

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.evaluation.samples import sample_in
from gsc_cvx.files.results.container import Record
from gsc_cvx.problem.rows import Rows

TYPICAL = "typical"  # the name of that array in a file

_FEWEST_AVERAGED = 10  # rows, so that the typical row is nobody's own
_SLACK = 1e-7  # for another machine's rounding
_DATA_SLACK = 1e-3  # for data that was rounded otherwise


class Decision(Record, frozen=True):
    """A cut-off with the rule that chose it, and the way from a score to log-odds."""

    cutoff: float  # on the model's own score
    log_odds_shift: float  # undoes equal weights for the classes
    error_costs: tuple[float, float] | None = None
    approve: float | None = None  # with neither this nor costs, the cut-off was given as a score
    wanted: Literal[-1, 1] = 1  # the label that is an approval: −1 only if everyone wants it

    @classmethod
    def of(cls, problem: Any, model: Any, rule: Cutoff | None, shift: float) -> "Decision":
        """The decision that a rule gives on the problem's rows. Without a rule the cut-off is 0."""
        wanted = _wanted(problem)
        if rule is None:
            return cls(0.0, shift, wanted=wanted)
        cutoff = rule.choose(_sample(problem, model, shift))
        return cls(float(cutoff), shift, rule.error_costs, rule.approve, wanted)

    @property
    def rule(self) -> Cutoff | None:
        """The rule by which the cut-off was chosen, if there was one."""
        if self.error_costs is None and self.approve is None:
            return Cutoff(score=self.cutoff) if self.cutoff else None
        return Cutoff(error_costs=self.error_costs, approve=self.approve)

    def require_chosen(self, problem: Any, model: Any, *, same_data: bool) -> None:
        """Refuse a cut-off that its rule does not give."""
        if self.wanted != _wanted(problem):
            raise InvalidCertificate("the label that the file calls an approval is not the users'")
        if (rule := self.rule) is None or rule.score is not None:
            return
        sample = _sample(problem, model, self.log_odds_shift)
        found, slack = rule.choose(sample), _SLACK if same_data else _DATA_SLACK
        if math.isclose(self.cutoff, found, rel_tol=slack, abs_tol=slack):
            return
        if rule.error_costs is not None:  # rounding may pick another cut-off of the same cost
            costs = rule.costs_of_errors(sample)
            saved, least = (
                _cost_of_errors(sample.at_cutoff(c), costs) for c in (self.cutoff, found)
            )
            if saved <= least + slack * (costs @ sample.weights):
                return
        raise InvalidCertificate(
            f"the file has the cut-off {self.cutoff:.8g}, but its rule gives {found:.8g}"
        )

    def typical_row(self, problem: Any, model: Any) -> Array:
        """The mean features of the rows that are approved as they stand, or of the best few."""
        leads = self.wanted * (problem.X @ model.coef + model.intercept - self.cutoff)
        tenth_best = np.sort(leads)[-min(_FEWEST_AVERAGED, len(leads))]
        # Under the hinge many rows tie, and rounding must not decide which of them count.
        chosen = leads >= min(0, tenth_best) - _DATA_SLACK * np.ptp(leads)
        return np.asarray((chosen / chosen.sum()) @ problem.X)

    def require_shift(self, found: float) -> None:
        """Refuse a correction of the probabilities that the data does not give."""
        if not math.isclose(self.log_odds_shift, found, rel_tol=_SLACK, abs_tol=_SLACK):
            raise InvalidCertificate(
                f"the file adds {self.log_odds_shift:.8g} to its log-odds, but the classes' "
                f"weights give {found:.8g}"
            )


def log_odds(y: Array, weights: Array | None) -> float:
    """The log-odds of +1 among rows with these weights, or with equal ones."""
    negative, positive = np.bincount(y > 0, weights, minlength=2)
    return math.log(positive / negative)


def shift_of_balanced(problem: Any) -> float:
    """The log-odds of +1 if the problem's weights do nothing but balance the classes; else 0."""
    weights, y = getattr(problem, "sample_weight", None), problem.y
    if weights is None or np.ptp(weights[y > 0]) or np.ptp(weights[y < 0]):
        return 0.0
    return log_odds(y, None) if abs(log_odds(y, weights)) < _SLACK else 0.0


def require_typical(stored: Array, found: Array, coef: Array, *, same_data: bool) -> None:
    """Refuse a typical row that would give other reasons than the data does."""
    allowed = (_SLACK if same_data else 10 * _DATA_SLACK) * (1 + np.abs(coef * found))
    if not (np.abs(coef * (stored - found)) <= allowed).all():
        raise InvalidCertificate("the file's typical approved row is not that of the data")


def _cost_of_errors(sample: Any, costs: Array) -> float:
    after = sample.outcomes
    return float((costs[after.rows] * after.weights) @ (after.labels != after.y))


def _wanted(problem: Any) -> Literal[-1, 1]:
    return -1 if (problem.z < 0).all() else 1


def _sample(problem: Any, model: Any, shift: float) -> Any:
    """The problem's users, with the weights that they had before the classes were balanced."""
    weights = getattr(problem, "sample_weight", None)
    if shift:
        weights = weights * np.exp(problem.y * shift / 2)
    return sample_in(problem, model, problem.budget, Rows(problem.X, problem.y, problem.z, weights))
