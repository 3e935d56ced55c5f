"""A lower bound on a mixture's objective over each interval of s, in the terms of its form."""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.design import ROUNDING
from gsc_cvx.problem.reduction.mixture import Mixture
from gsc_cvx.problem.validation import Array


class Cut(NamedTuple):
    """‖Xw + b + ψz − y‖² + κ‖w‖² + μt² ≥ zz·ψ² − 2zy·ψ + yy, for every w, b and ψ."""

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
    """A Schur complement, once the diagonal has lost enough to pay for every rounding error."""
    if kappa or mu:
        free, moments = form.free, form.moments
        matrix, norms = moments.gram.copy(), moments.norms
    else:  # XᵀX may be singular, as beside a one-hot group
        free, moments = form.every_column, form.design.moments
        order = np.append(free.columns, [form.scls.z, form.scls.y])
        matrix, norms = moments.gram[np.ix_(order, order)], moments.norms[order]
    size, shift, squares = len(matrix), np.zeros(len(matrix)), norms**2
    if kappa:
        matrix[:-2, :-2] += kappa * form.penalty
        squares[:-2] += kappa * np.diag(form.penalty)
    shift[: form.movable * bool(mu)] = mu
    margin = size * (moments.error + 4 * (size + 8) * ROUNDING)
    matrix[np.diag_indices(size)] += shift - margin * (squares + np.abs(shift)) - form.underflow
    factor, failed = lapack.dpotrf(matrix[:-2, :-2].T, lower=True, clean=False)
    if failed or (not form.ridge and free.doubtful is not None):
        return Cut()
    rows = scipy.linalg.solve_triangular(factor, matrix[:-2, -2:], lower=True, check_finite=False)
    explained = rows.T @ rows
    (zz, zy), (_, yy) = matrix[-2:, -2:] - explained - margin * np.diag(np.diag(explained))
    return Cut(kappa, mu, zz, zy, yy) if math.isfinite(zz + zy + yy) else Cut()


def interval_bounds(form: Mixture, knots: Array, mus: Array, starts: Array, ends: Array) -> Array:
    """For intervals that have no knot inside them."""
    cuts = [cut_at(form, s, mu) for s, mu in zip(knots.tolist(), mus.tolist(), strict=True)]
    table, places = np.array([Cut(), *cuts, cuts[-1]]).T, knots.searchsorted(starts, side="right")
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        parts = [
            _bounds(form, table[:, places[k]], table[:, places[k] + 1], starts[k], ends[k])
            for k in row_slices(len(starts), 2**14)
        ]
    return np.concatenate(parts)


def _bounds(form: Mixture, left: Array, right: Array, starts: Array, ends: Array) -> Array:
    first, last = form.factors(starts), form.factors(ends)
    down, up = 1 - 4 * form.error, 1 + 4 * form.error
    # φ is top·mean/K, and all three fall as s grows.
    ratios = last.mean / first.weight * down, first.mean / last.weight * up
    psi = 1 - first.top * ratios[1] - 2 * ROUNDING, 1 - last.top * ratios[0] + 2 * ROUNDING
    # s·top² rises to γ/4 at s = γ, and then falls to 0; for an infinite γ it is s.
    gamma = form.prices.values[0]
    at_ends = starts * first.top * first.top, np.where(last.top, ends * last.top * last.top, 0)
    largest = np.where((starts < gamma) & (gamma < ends), gamma / 4, np.maximum(*at_ends))
    stretch = 1 + 3 * form.geometry.distortion
    squares = np.minimum(*at_ends) * ratios[0] ** 2 / stretch, largest * ratios[1] ** 2 * stretch
    # A mean of two cuts is a cut, and serves wherever its κ is no more than the interval's.
    span, room = right[0] - left[0], first.kappa * (1 - form.error) - left[0]
    share = np.where(span > 0, np.clip(room / span * down, 0, 1), 1.0)
    inner = np.zeros(len(starts))
    for t in 0.0, share:
        _, mu, zz, zy, yy = (1 - t) * left + t * right
        mu += 8 * ROUNDING * ((1 - t) * np.abs(left[1]) + t * np.abs(right[1]))
        vertex = np.clip(np.where(zz > 0, zy / zz, 0), *psi)
        least = np.min([(zz * x - 2 * zy) * x + yy for x in (*psi, vertex)], axis=0)
        inner = np.fmax(inner, least - mu * np.where(mu > 0, squares[1], squares[0]))
    # The objective is linear in K, and so least at one end.
    disagreement = form.disagreement[0]
    by_cuts = np.minimum(*(at.weight * inner + at.rest * disagreement for at in (first, last)))
    by_ridge = form.ridge * _least_stretch(form) / stretch * starts + first.rest * disagreement
    return np.maximum(np.maximum(by_cuts, by_ridge) * down - form.underflow, 0)


def _least_stretch(form: Mixture) -> float:
    """A lower bound on ‖w‖²/t²."""
    factor = form.geometry.factor
    if not form.ridge or factor.ndim == 1:
        return float(factor.min(initial=1e30)) ** 2
    # The metric's condition number is limited, so the inverse is far nearer than a factor of 2.
    return float(0.25 / np.sum(lapack.dtrtri(factor, lower=True)[0] ** 2))
