"""The bound that knots and edges prove. docs/certificates-sphere.md says why it holds."""

import math

import numpy as np

from ..errors import require
from ..findings import Findings, Status
from ..rounding import Array
from ..sphere.check import finite_numbers
from ..sphere.design import ROUNDING
from ..sphere.floor import floor, is_near_limit, rounding_level
from .form import Mixture
from .format import MOST_EDGES, MOST_KNOTS, MixtureCertificate
from .intervals import cut_at, interval_bounds
from .limit import UNATTAINED, limit_of, stays_above_limit


def proven_bound(form: Mixture, certificate: MixtureCertificate) -> float:
    """A number that no model's objective is below."""
    return float(_bounds(form, *_read(certificate))[1].min())


def examine(
    form: Mixture, coef: Array, intercept: float, certificate: MixtureCertificate
) -> Findings:
    """Evaluate a model, and set it against the bound that the certificate proves."""
    knots, mus, edges = _read(certificate)
    starts, bounds = _bounds(form, knots, mus, edges)
    objective, error, level = _evaluate(form, coef, intercept)
    bound = float(bounds.min())
    # Only a bound that is least far out can be a limit's.
    is_far = form.movable and (bounds[-1] <= objective or not bound)
    if is_far and (limit := limit_of(form)) is not None:
        start = starts[np.argmax(bounds <= limit)]  # the intervals before it are above the limit
        if (
            (1 - 1e-4) * limit <= bound + rounding_level(form.scls) ** 2
            and stays_above_limit(form, start, cut_at(form, knots[-1], mus[-1]))
            and is_near_limit(form.scls, coef, intercept, form.prices, objective + error, bound)
        ):
            return Findings(objective, bound, level, error, Status.UNATTAINED, UNATTAINED)
    return Findings(objective, bound, level, error)


def _read(certificate: MixtureCertificate) -> tuple[Array, Array, Array]:
    names = "knots", "multipliers", "edges"
    knots, mus, edges = (finite_numbers(name, getattr(certificate, name)) for name in names)
    require(knots.ndim == mus.ndim == edges.ndim == 1, "the certificate's fields must be vectors")
    require(
        0 < len(knots) == len(mus) <= MOST_KNOTS and len(edges) <= MOST_EDGES,
        f"a certificate has 1 to {MOST_KNOTS} knots, a multiplier for each, "
        f"and at most {MOST_EDGES:,} edges",
    )
    require(
        knots[0] >= 0 and (np.diff(knots) > 0).all() and (edges >= 0).all(),
        "the certificate's knots must increase, and no s may be negative",
    )
    return knots, mus, edges


def _bounds(form: Mixture, knots: Array, mus: Array, edges: Array) -> tuple[Array, Array]:
    """The start of each interval, and its bound. With nothing movable, s is 0."""
    starts = np.unique(np.concatenate([[0.0], knots, edges])) if form.movable else np.zeros(1)
    ends = np.append(starts[1:], math.inf if form.movable else 0.0)
    return starts, np.nan_to_num(interval_bounds(form, knots, mus, starts, ends), posinf=0)


def _evaluate(form: Mixture, coef: Array, intercept: float) -> tuple[float, float, float]:
    """The objective, its rounding error, and the floor of the gap."""
    objective, error, drift = form.ridge * float(coef @ coef), 0.0, 0.0
    alphas = form.geometry.alpha(coef, form.prices)
    for share, alpha in zip(form.shares.tolist(), alphas.tolist(), strict=True):
        v, moved = form.scls.columns_at(coef, alpha, intercept)
        at = form.scls.residual(v)
        objective += share * at.value
        error += share * at.value_error(moved)
        drift = max(drift, moved + at.drift)
    error += (form.error + len(coef) * ROUNDING) * objective
    return objective, error, floor(form.scls, coef, intercept, objective, drift, form.prices)
