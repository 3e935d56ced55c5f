"""A lower bound on a mixture's objective over each interval of s, in the terms of its form."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..rounding import Array
from ..sphere.design import ROUNDING
from ..sphere.quadratic import least_value
from .form import Factors, Mixture

_BATCH = 2**14  # intervals at a time


class Cut(NamedTuple):
    """‖Xw + b + δz − (y − βz)‖² + κ‖w‖² + μt² ≥ zz·δ² − 2zy·δ + yy, for every w, b and δ."""

    kappa: float = 0.0
    mu: float = 0.0
    zz: float = 0.0
    zy: float = 0.0
    yy: float = 0.0


def cut_at(form: Mixture, s: float, mu: float) -> Cut:
    """The cut with this knot's κ; the trivial one, all zeros, if nothing better is proven."""
    kappa = float(form.factors(np.array([s])).kappa[0]) * (1 - form.error)
    if (kappa, mu) not in form.cuts:
        form.cuts[kappa, mu] = _prove_cut(form, kappa, mu)
    return form.cuts[kappa, mu]


def _prove_cut(form: Mixture, kappa: float, mu: float) -> Cut:
    if kappa or mu:
        free, moments = form.free, form.moments
    else:  # XᵀX may be singular, as beside a one-hot group
        free, moments = form.every_column, form.moments_of(form.every_column.columns)
    hessian, squares = moments.gram[:-2, :-2].copy(), moments.norms**2
    if kappa:
        hessian += kappa * form.penalty
        squares[:-2] += kappa * np.diag(form.penalty)
    if mu:
        hessian[np.diag_indices(form.movable)] += mu
        squares[: form.movable] += abs(mu)
    squares += form.underflow / moments.error
    parts = hessian, moments.gram[:-2, -2:], moments.gram[-2:, -2:]
    least = least_value(*parts, squares, moments.error, 2 / max(len(squares), 3))
    if least is None or (not form.ridge and free.doubtful is not None):
        return Cut()
    return Cut(kappa, mu, least[0, 0], least[0, 1], least[1, 1])


def interval_bounds(form: Mixture, knots: Array, mus: Array, starts: Array, ends: Array) -> Array:
    """The bound on each of some intervals that have no knot inside them."""
    cuts = [cut_at(form, s, mu) for s, mu in zip(knots.tolist(), mus.tolist(), strict=True)]
    table, places = np.array([Cut(), *cuts, cuts[-1]]).T, knots.searchsorted(starts, side="right")
    bounds = np.empty(len(starts))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for first in range(0, len(starts), _BATCH):
            some = slice(first, first + _BATCH)
            left, right = table[:, places[some]], table[:, places[some] + 1]
            bounds[some] = _bounds(form, left, right, starts[some], ends[some])
    return bounds


def _bounds(form: Mixture, left: Array, right: Array, starts: Array, ends: Array) -> Array:
    """`left` and `right` hold the cuts of the knots on either side of each interval."""
    first, last, down = form.factors(starts), form.factors(ends), 1 - 4 * form.error
    deltas, squares = _enclose(form, first, last, starts, ends)
    # A mean of two cuts is a cut, and serves wherever its κ is no more than the interval's.
    span, room = right[0] - left[0], first.kappa * (1 - form.error) - left[0]
    furthest = np.where(span > 0, np.clip(room / span * down, 0, 1), 1.0)
    bracket = np.zeros(len(starts))
    for share in 0.0, furthest:
        _, mu, zz, zy, yy = (1 - share) * left + share * right
        mu += 8 * ROUNDING * ((1 - share) * np.abs(left[1]) + share * np.abs(right[1]))
        vertex = np.clip(np.where(zz > 0, zy / zz, 0), *deltas)
        least = np.min([(zz * x - 2 * zy) * x + yy for x in (*deltas, vertex)], axis=0)
        bracket = np.fmax(bracket, least - mu * np.where(mu > 0, squares[1], squares[0]))
    if form.drift:
        bracket = np.maximum(np.sqrt(bracket) - form.drift, 0) ** 2
    # The objective is linear in K, and so least at one end.
    disagreement = form.disagreement[0]
    by_cuts = np.minimum(*(at.weight * bracket + at.rest * disagreement for at in (first, last)))
    by_ridge = form.ridge * _least_stretch(form) * starts + first.rest * disagreement
    return np.maximum(np.maximum(by_cuts, by_ridge) * down - form.underflow, 0)


def _enclose(
    form: Mixture, first: Factors, last: Factors, starts: Array, ends: Array
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """The least and the largest value on each interval of δ = 1 − φ − β, and of t′² = φ²s."""
    # φ is top·mean/K, and all three fall as s grows.
    low = last.mean / first.weight * (1 - 4 * form.error)
    high = first.mean / last.weight * (1 + 4 * form.error)
    centre, slack = 1 - form.beta, (2 + 4 * form.beta) * ROUNDING
    deltas = centre - first.top * high - slack, centre - last.top * low + slack
    # s·top² rises to γ/4 at s = γ, and then falls to 0; for an infinite γ it is s.
    gamma = form.prices[0]
    at_ends = starts * first.top * first.top, np.where(last.top, ends * last.top * last.top, 0)
    largest = np.where((starts < gamma) & (gamma < ends), gamma / 4, np.maximum(*at_ends))
    stretch = 1 + 3 * form.geometry.distortion
    return deltas, (np.minimum(*at_ends) * low**2 / stretch, largest * high**2 * stretch)


def _least_stretch(form: Mixture) -> float:
    """A lower bound on ‖w‖²/t²."""
    factor = form.geometry.factor
    if not form.ridge or factor.ndim == 1:
        return float(factor.min(initial=1e30)) ** 2
    # The metric's condition number is limited, so the inverse is far nearer than a factor of 2.
    return float(0.25 / np.sum(lapack.dtrtri(factor, lower=True)[0] ** 2))
