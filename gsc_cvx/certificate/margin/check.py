"""The checker of the strategic SVM. docs/certificates.md derives every formula here."""

import math

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate.findings import Findings, Status
from gsc_cvx.certificate.margin.duals import DualSums, sum_duals
from gsc_cvx.certificate.margin.format import MISSES_SPHERE, MarginCertificate
from gsc_cvx.certificate.margin.sums import EPS, TINY
from gsc_cvx.certificate.margin.tree import leaf_boxes
from gsc_cvx.certificate.margin.validation import require, well_formed
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.data.centred import CentredRows
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.validation import Array

_LARGEST_SKEW = 1e-6
_LARGEST_FLOOR = 1e-4  # as a share of the data's finest scale
_SAMPLE_ROWS = 101
_BATCH_ENTRIES = 2**16


def proven_bound(form: StandardForm, certificate: MarginCertificate) -> float:
    """The bound of the worst leaf: below the soft objective, or above the hard margin."""
    bounds = leaf_bounds(form, certificate)
    return float(bounds.min() if not form.is_hard else bounds.max())


def leaf_bounds(form: StandardForm, certificate: MarginCertificate) -> Array:
    """The bound over each leaf's directions. It is infinite for a leaf that holds none."""
    certificate = well_formed(form, certificate)
    dual, has_dual = certificate.leaf_dual, certificate.leaf_dual != MISSES_SPHERE
    # An overflow gives a useless bound, never a wrong one: NaN and infinity lose every test below.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        sums = sum_duals(form, certificate)
        immutable_norm = _aggregate_norms(form, sums, slice(len(form.geometry.movable), None), 2)
        sigma = _leaf_sigmas(form, certificate, sums)
        require(has_dual.any(), "no leaf has a dual")
        length = np.hypot(np.maximum(sigma, 0), immutable_norm[dual]) * (1 + 4 * EPS)
        value, error = sums.value[dual], sums.error[dual]
        if not form.is_hard:
            return np.where(has_dual, _soft_bounds(form, np.fmax(value - error, 0), length), np.inf)
        bounds = length if len(form.geometry.immutable) else sigma
        if form.terms:  # the users' mass is then 1 only to within the error
            bounds = np.maximum(bounds / (value - error), bounds / (value + error))
            value = value - 2 * error
        bounds = np.fmin(np.where(value > 0, bounds, np.inf), ceiling(form))
        return np.where(has_dual, bounds, -np.inf)


def _soft_bounds(form: StandardForm, value: Array, length: Array) -> Array:
    """The least of value + λs² − length·s, over the sizes s of the models that matter."""
    bounds = value - (length**2 + TINY**2) / (4 * form.lam) * (1 + 8 * EPS)
    if form.terms:
        # A model whose objective is below any level has a small penalty. This level is the best
        # one for a lasso.
        level = value / (1 + length * form.size_limit(value) / value)
        below = value - length * form.size_limit(level)
        bounds = np.fmax(bounds, np.minimum(level, below) - TINY)
    # The weights C are rounded as well, and the objective is never negative.
    return np.fmax(bounds, 0) * (1 - (len(form.labels) + 4) * EPS)


def examine(
    form: StandardForm, coef: Array, intercept: float, certificate: MarginCertificate
) -> Findings:
    """A classifier's objective beside the certificate's bound."""
    bound = proven_bound(form, certificate)
    coef, intercept = check.as_model(coef, intercept, form.features, form.has_intercept)
    margins = form.margins(coef, intercept)
    objective, error = evaluate(form, coef, intercept, margins)
    if not form.is_hard:
        return Findings(objective, bound, objective_error=error, margins=margins)
    level = floor(form)
    if bound > level or objective > error:
        return Findings(objective, bound, level, error, margins=margins)
    classifier = "classifier that meets the constraints" if form.terms else "classifier"
    explanation = (
        f"Proven not separable: no {classifier} labels every user rightly with a positive "
        "s-margin. The soft-margin problem has an answer for such data."
    )
    return Findings(objective, bound, level, error, Status.NOT_SEPARABLE, explanation, margins)


def evaluate(
    form: StandardForm, coef: Array, intercept: float, margins: Array | None = None
) -> tuple[float, float]:
    """A classifier's objective, and how much worse rounding lets its true objective be."""
    if form.terms and form.constraints.violation(coef, intercept):
        return -math.inf if form.is_hard else math.inf, 0.0
    error = margin_error(form, coef, intercept)
    roundings = len(form.labels) + len(coef) * (1 + len(form.terms)) + 8
    relative = roundings * EPS + 3 * form.geometry.distortion
    margins = form.margins(coef, intercept) if margins is None else margins
    objective = form.objective(coef, intercept, margins)
    if form.is_hard:
        return objective, error / form.geometry.size(coef) + relative * abs(objective)
    steepest = form.weights @ form.loss.slope(form.loss.level + error - margins)
    return objective, error * float(steepest) + relative * objective + TINY**2


def margin_error(form: StandardForm, coef: Array, intercept: float) -> float:
    """A bound on the rounding error in any user's computed margin."""
    centred, geometry = form.centred, form.geometry
    shift = form.largest_shift * geometry.dual_norm(coef)
    terms = centred.radius @ np.abs(coef) + abs(centred.score_at_centre(coef, intercept)) + shift
    return float((len(coef) + 8) * EPS * terms + geometry.distortion * shift + TINY)


def ceiling(form: StandardForm) -> float:
    """A number that no s-margin exceeds in size, given the best intercept."""
    geometry, sizes = form.geometry, _feature_sizes(form, form.centred.radius)
    movable, immutable = np.split(sizes[None], [len(geometry.movable)], axis=1)
    reach = _norms(movable, geometry.p) * (1 + geometry.distortion) + _norms(immutable, 2)
    return float(reach[0] + form.largest_shift) * (1 + 4 * EPS)


def floor(form: StandardForm) -> float:
    """The rounding level of a margin on the centred data, as far as that is negligible.

    One huge cell, column or budget raises the rounding level above margins that matter.
    """
    finest, level = _finest_scale(form), 64 * (form.features + 8) * EPS * ceiling(form)
    return min(level, _LARGEST_FLOOR * finest) if finest else ceiling(form)


def _finest_scale(form: StandardForm) -> float:
    """The size of the smallest feature or of a typical cell; failing both, the least budget.

    It is zero only where all are zero, and so is every margin.
    """
    centred, geometry = form.centred, form.geometry
    if form.terms:  # which may have kept the data from being centred
        centred = CentredRows(form.X, may_shift=form.has_intercept)
    stride = 1 + len(form.labels) // _SAMPLE_ROWS
    sample = geometry.plain_features(centred.rows(slice(0, None, stride)))
    cells = np.abs(sample.data if sp.issparse(sample) else sample)
    cells = np.sort(cells[cells > 0])
    scales = np.append(geometry.plain_sizes(centred.radius), cells[(len(cells) - 1) // 2 :][:1])
    scales = scales if scales.any() else np.abs(form.shift_matrix).ravel()
    return float(scales[scales > 0].min()) if scales.any() else 0.0


def _leaf_sigmas(form: StandardForm, certificate: MarginCertificate, sums: DualSums) -> Array:
    """For each leaf that has a dual, σ ≥ c·α + g·u over the leaf's unit vectors u."""
    geometry = form.geometry
    dimension = len(geometry.movable)
    aggregate, sizes = sums.aggregate[:, :dimension], _feature_sizes(form, sums.radius)[:dimension]
    length = _aggregate_norms(form, sums, slice(dimension), geometry.p)
    basis, skew = certificate.basis, geometry.distortion
    if basis.size:
        skew += 3 * _skew(basis)
        sizes = sizes @ np.abs(basis)
    # The error in `aggregate` again, as the change of basis and the sum over a box both round.
    aggregate_error = 3 * sums.error

    support = np.full(len(certificate.leaf_dual), np.inf)
    for leaves, lower, upper in leaf_boxes(certificate, dimension, geometry.p):
        empty = certificate.leaf_dual[leaves] == MISSES_SPHERE
        if empty.any():
            missed = _misses_sphere(lower[empty], upper[empty], geometry.q)
            require(missed.all(), "a leaf without a dual holds unit vectors")
            leaves, lower, upper = leaves[~empty], lower[~empty], upper[~empty]
        dual, mu = certificate.leaf_dual[leaves], certificate.leaf_mu[leaves]
        if form.box_shifts is not None:
            error = aggregate_error[dual, None] * (sizes + sums.shift_size) + TINY
            shifts = sums.shifts[dual]
            support[leaves] = _orthant_support(aggregate[dual], shifts, error, lower, upper)
            continue
        turned = aggregate[dual] @ basis if basis.size else aggregate[dual]
        in_box = _box_support(turned, mu, lower, upper, geometry.q)
        in_box += aggregate_error[dual] * (np.maximum(-lower, upper) @ sizes)
        support[leaves] = np.fmin(in_box, length[dual])
    if form.box_shifts is not None:
        return support
    dual = certificate.leaf_dual
    shift_error = 2 * sums.error[dual] * sums.shift_size
    return sums.shifts[dual, 0] + support + skew * length[dual] + shift_error + TINY


def _aggregate_norms(form: StandardForm, sums: DualSums, features: slice, order: float) -> Array:
    """For each dual, an upper bound on the norm of some features of g."""
    aggregate, sizes = sums.aggregate[:, features], _feature_sizes(form, sums.radius)[features]
    batches = row_slices(len(aggregate), 1 + _BATCH_ENTRIES // form.features)
    largest = (np.abs(aggregate[some]) + sums.error[some, None] * sizes for some in batches)
    return np.concatenate([_norms(rows, order) for rows in largest])


def _box_support(aggregate: Array, mu: Array, lower: Array, upper: Array, q: float) -> Array:
    """A bound on g·u over the unit vectors of each box.

    On them g·u = Σ(gⱼuⱼ + μ|uⱼ|^q) − μ, and each term, being convex, peaks at an end.
    """
    if q == math.inf:
        return np.maximum(aggregate * lower, aggregate * upper).sum(axis=1)
    weight = mu[:, None]
    at_lower = (aggregate + weight * (lower if q == 2 else np.sign(lower))) * lower
    at_upper = (aggregate + weight * (upper if q == 2 else np.sign(upper))) * upper
    rounding = (lower.shape[1] + 4) ** 2 * EPS * mu
    return np.einsum("ij->i", np.maximum(at_lower, at_upper)) - mu + rounding


def _orthant_support(
    aggregate: Array, shifts: Array, error: Array, lower: Array, upper: Array
) -> Array:
    """A bound on g⁺·u⁺ + g⁻·u⁻ over the unit vectors whose signs a box allows."""
    positive, negative = np.split(shifts, 2, axis=1)
    rising = np.where(upper > 0, positive + aggregate + error, 0)
    falling = np.where(lower < 0, negative - aggregate + error, 0)
    return _norms(np.maximum(np.maximum(rising, falling), 0), 2)


def _misses_sphere(lower: Array, upper: Array, q: float) -> Array:
    """Whether each box lies wholly inside the unit sphere, or wholly outside."""
    nearest, farthest = np.clip(0, lower, upper), np.maximum(-lower, upper)
    slack = 1 + 2 * (lower.shape[1] + 4) * EPS
    return (_norms(farthest, q) < 1) | (_norms(nearest, q) > slack)


def _skew(basis: Array) -> float:
    """A bound on ‖VVᵀ − I‖₂."""
    dimension = len(basis)
    skew = np.linalg.norm(basis @ basis.T - np.eye(dimension)) + (dimension + 2) ** 2 * EPS
    require(skew <= _LARGEST_SKEW, "the basis is not orthonormal")
    return float(skew)


def _norms(rows: Array, order: float) -> Array:
    """The norm of each row, rounded up."""
    if not rows.shape[1]:
        return np.zeros(len(rows))
    return np.linalg.norm(rows, order, axis=1) * (1 + (rows.shape[1] + 4) * EPS) + TINY


def _feature_sizes(form: StandardForm, radius: Array) -> Array:
    """The largest size of each centred feature in plain coordinates, rounded up."""
    radius = radius + TINY
    return form.geometry.plain_sizes(radius) * (1 + (len(radius) + 2) * EPS)
