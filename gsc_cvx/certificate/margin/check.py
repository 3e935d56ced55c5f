"""The checker of the strategic SVM. docs/certificates.md derives every formula here."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate.findings import Findings, Status
from gsc_cvx.certificate.margin.duals import EPS, TINY, DualSums, sum_duals
from gsc_cvx.certificate.margin.format import MISSES_SPHERE, MarginCertificate
from gsc_cvx.certificate.margin.tree import leaf_boxes
from gsc_cvx.certificate.margin.validation import require, well_formed
from gsc_cvx.problem import HardMarginProblem, MarginProblem, SoftMarginProblem
from gsc_cvx.problem.validation import Array

_LARGEST_SKEW = 1e-6
_LARGEST_FLOOR = 1e-4  # as a share of the data's finest scale
_SAMPLE_ROWS = 101
_BATCH_ENTRIES = 2**16


def proven_bound(problem: MarginProblem, certificate: MarginCertificate) -> float:
    """The bound of the worst leaf: below the soft objective, or above the hard margin."""
    bounds = leaf_bounds(problem, certificate)
    return float(bounds.min() if isinstance(problem, SoftMarginProblem) else bounds.max())


def leaf_bounds(problem: MarginProblem, certificate: MarginCertificate) -> Array:
    """The bound over each leaf's directions. It is infinite for a leaf that holds none."""
    certificate = well_formed(problem, certificate)
    dual, has_dual = certificate.leaf_dual, certificate.leaf_dual != MISSES_SPHERE
    # An overflow gives a useless bound, never a wrong one: NaN and infinity lose every test below.
    with np.errstate(over="ignore", invalid="ignore"):
        sums = sum_duals(problem, certificate)
        fixed_pull = _pull_norms(problem, sums, slice(len(problem._geometry.movable), None), 2)
        sigma = _leaf_sigmas(problem, certificate, sums)
        require(has_dual.any(), "no leaf has a dual")
        length = np.hypot(np.maximum(sigma, 0), fixed_pull[dual]) * (1 + 4 * EPS)
        if isinstance(problem, SoftMarginProblem):
            penalty = (length**2 + TINY**2) / (4 * problem.lam) * (1 + 8 * EPS)
            bounds = (sums.mass - sums.error)[dual] - penalty
            # The weights C are rounded as well, and the objective is never negative.
            return np.where(has_dual, np.fmax(bounds, 0) * (1 - (len(problem.y) + 4) * EPS), np.inf)
        bounds = length if len(problem._geometry.immutable) else sigma
        bounds = np.fmin(np.where(sums.mass[dual] > 0, bounds, np.inf), ceiling(problem))
        return np.where(has_dual, bounds, -np.inf)


def examine(
    problem: HardMarginProblem | SoftMarginProblem,
    coef: Any,
    intercept: Any,
    certificate: MarginCertificate,
) -> Findings:
    """A classifier's objective beside the certificate's bound."""
    bound = proven_bound(problem, certificate)
    objective, error = evaluate(problem, *problem._model(coef, intercept))
    if isinstance(problem, SoftMarginProblem):
        return Findings(objective, bound, objective_error=error)
    level = floor(problem)
    if bound > level or objective > error:
        return Findings(objective, bound, level, error)
    explanation = (
        "Proven not separable: no classifier labels every user rightly with a positive s-margin. "
        "The soft-margin problem has an answer for such data."
    )
    return Findings(objective, bound, level, error, Status.NOT_SEPARABLE, explanation)


def evaluate(
    problem: HardMarginProblem | SoftMarginProblem,
    coef: Array,
    intercept: float,
    products: Array | None = None,
) -> tuple[float, float]:
    """A classifier's objective, and how much worse rounding lets its true objective be."""
    error = margin_error(problem, coef, intercept)
    relative = (len(problem.y) + len(coef) + 8) * EPS + 3 * problem._geometry.distortion
    if isinstance(problem, HardMarginProblem):
        margin = problem.objective(coef, intercept)
        return margin, error / problem._geometry.size(coef) + relative * abs(margin)
    margins = problem._margins(coef, intercept, products)
    objective = problem._loss(coef, margins)
    hinge_error = error * float(problem._caps @ (margins < 1 + error))
    return objective, hinge_error + relative * objective + TINY**2


def margin_error(problem: MarginProblem, coef: Array, intercept: float) -> float:
    """A bound on the rounding error in any user's computed margin."""
    centred, geometry = problem._centred, problem._geometry
    shift = problem._largest_push * geometry.reach(coef)
    terms = centred.radius @ np.abs(coef) + abs(centred.score_at_centre(coef, intercept)) + shift
    return float((len(coef) + 8) * EPS * terms + geometry.distortion * shift + TINY)


def ceiling(problem: MarginProblem) -> float:
    """A number that no s-margin exceeds in size, given the best intercept."""
    geometry = problem._geometry
    movable, immutable = np.split(_feature_sizes(problem)[None], [len(geometry.movable)], axis=1)
    reach = _norms(movable, geometry.p) * (1 + geometry.distortion) + _norms(immutable, 2)
    return float(reach[0] + problem._largest_push) * (1 + 4 * EPS)


def floor(problem: MarginProblem) -> float:
    """The rounding level of a margin on the centred data, as far as that is negligible.

    One huge cell, column or budget raises the rounding level above margins that matter.
    """
    finest, level = _finest_scale(problem), 64 * (problem.X.shape[1] + 8) * EPS * ceiling(problem)
    return min(level, _LARGEST_FLOOR * finest) if finest else ceiling(problem)


def _finest_scale(problem: MarginProblem) -> float:
    """The size of the smallest feature or of a typical cell; failing both, the least budget.

    It is zero only where all are zero, and so is every margin.
    """
    centred, geometry = problem._centred, problem._geometry
    stride = 1 + len(problem.y) // _SAMPLE_ROWS
    sample = geometry.plain_features(centred.rows(slice(0, None, stride)))
    cells = np.abs(sample.data if sp.issparse(sample) else sample)
    cells = np.sort(cells[cells > 0])
    scales = np.append(geometry.plain_sizes(centred.radius), cells[(len(cells) - 1) // 2 :][:1])
    scales = scales if scales.any() else np.abs(problem._push)
    return float(scales[scales > 0].min()) if scales.any() else 0.0


def _leaf_sigmas(problem: MarginProblem, certificate: MarginCertificate, sums: DualSums) -> Array:
    """For each leaf that has a dual, σ ≥ c·α + g·u over the leaf's unit vectors u."""
    geometry = problem._geometry
    dimension = len(geometry.movable)
    pull, sizes = sums.pull[:, :dimension], _feature_sizes(problem)[:dimension]
    length = _pull_norms(problem, sums, slice(dimension), geometry.p)
    basis, skew = certificate.basis, geometry.distortion
    if basis.size:
        skew += 3 * _skew(basis)
        sizes = sizes @ np.abs(basis)
    # The error in `pull` again, as the change of basis and the sum over a box both round.
    pull_error = 3 * sums.error

    support = np.full(len(certificate.leaf_dual), np.inf)
    for leaves, lower, upper in leaf_boxes(certificate, dimension, geometry.p):
        empty = certificate.leaf_dual[leaves] == MISSES_SPHERE
        if empty.any():
            missed = _misses_sphere(lower[empty], upper[empty], geometry.q)
            require(missed.all(), "a leaf without a dual holds unit vectors")
            leaves, lower, upper = leaves[~empty], lower[~empty], upper[~empty]
        dual, mu = certificate.leaf_dual[leaves], certificate.leaf_mu[leaves]
        turned = pull[dual] @ basis if basis.size else pull[dual]
        in_box = _box_support(turned, mu, lower, upper, geometry.q)
        in_box += pull_error[dual] * (np.maximum(-lower, upper) @ sizes)
        support[leaves] = np.fmin(in_box, length[dual])
    dual = certificate.leaf_dual
    push_error = 2 * sums.error[dual] * problem._largest_push
    return sums.push[dual] + support + skew * length[dual] + push_error + TINY


def _pull_norms(problem: MarginProblem, sums: DualSums, features: slice, order: float) -> Array:
    """For each dual, an upper bound on the norm of some features of g."""
    pull, sizes = sums.pull[:, features], _feature_sizes(problem)[features]
    height = 1 + _BATCH_ENTRIES // problem.X.shape[1]
    batches = (slice(first, first + height) for first in range(0, len(pull), height))
    return np.concatenate(
        [_norms(np.abs(pull[some]) + sums.error[some, None] * sizes, order) for some in batches]
    )


def _box_support(pull: Array, mu: Array, lower: Array, upper: Array, q: float) -> Array:
    """A bound on g·u over the unit vectors of each box.

    On them g·u = Σ(gⱼuⱼ + μ|uⱼ|^q) − μ, and each term, being convex, peaks at an end.
    """
    if q == math.inf:
        return np.maximum(pull * lower, pull * upper).sum(axis=1)
    weight = mu[:, None]
    at_lower = (pull + weight * (lower if q == 2 else np.sign(lower))) * lower
    at_upper = (pull + weight * (upper if q == 2 else np.sign(upper))) * upper
    rounding = (lower.shape[1] + 4) ** 2 * EPS * mu
    return np.einsum("ij->i", np.maximum(at_lower, at_upper)) - mu + rounding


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


def _feature_sizes(problem: MarginProblem) -> Array:
    """The largest size of each centred feature in plain coordinates, rounded up."""
    radius = problem._centred.radius + TINY
    return problem._geometry.plain_sizes(radius) * (1 + (len(radius) + 2) * EPS)
