"""The best intercept for given weights, as the score of the data's centre."""

import math
from functools import cache

import numpy as np
import scipy  # loads scipy.optimize on first use

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import StandardForm

_EPS = float(np.finfo(float).eps)
_NEAR = 1e-3  # of a hint, in scores
_FLAT = 1e-7  # a smooth loss gains only about the square of its slope


def best_offset(form: StandardForm, coef: Array, scores: Array, hint: float = math.nan) -> float:
    """The middle of the interval of best values. `hint` only saves time.

    `scores` are those of the centred rows.
    """
    if not form.has_intercept:
        return 0.0
    y = form.labels
    moved = (np.tile(scores, form.repeats) if form.repeats > 1 else scores) + y * form.gains(coef)
    if form.is_hard:
        offset = -float(moved[y > 0].min() + moved[y < 0].max()) / 2
    elif form.loss.is_smooth or form.penalty.intercept_ridge or form.penalty.intercept_lasso:
        guess = 0.0 if math.isnan(hint) else hint
        offset = _root_of_slope(form, form.loss.level - y * moved, guess)
    else:
        offset = _weighted_middle(y - moved, form.weights, float(form.weights @ (y > 0)), hint)
    return _within_constraints(form, coef, offset) if form.terms else offset


def _within_constraints(form: StandardForm, coef: Array, intercept: float) -> float:
    """Data is not centred where a constraint involves the intercept."""
    rules = form.constraints
    rows = np.flatnonzero(rules.matrix[:, -1])
    limits = np.array([rules.lower[rows], rules.upper[rows]]) - rules.matrix[rows, :-1] @ coef
    least, most = np.sort(limits / rules.matrix[rows, -1], axis=0)
    return float(min(max(intercept, least.max(initial=-np.inf)), most.min(initial=np.inf)))


def _root_of_slope(form: StandardForm, residuals: Array, guess: float) -> float:
    """Where the objective stops falling, given the rows' residuals at an offset of 0."""
    ridge, lasso, y = form.penalty.intercept_ridge, form.penalty.intercept_lasso, form.labels
    signed = form.weights * y

    @cache
    def slope(offset: float) -> float:
        losses = signed @ form.loss.slope(residuals - y * offset)
        total = float(2 * ridge * offset + lasso * np.sign(offset) - losses)
        return 0.0 if abs(total) <= _FLAT * form.loss.is_smooth else total

    if lasso and abs(slope(0.0)) <= lasso:
        return 0.0
    if not (first := slope(guess)):
        return guess
    step = -math.copysign(_NEAR * (1 + abs(guess)), first)
    while slope(guess + step) * first > 0 and abs(step) < 1e100:
        guess, step = guess + step, 8 * step
    if not slope(guess + step) * first <= 0:
        return guess
    return float(scipy.optimize.brentq(slope, guess, guess + step, xtol=1e-13, disp=False))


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
