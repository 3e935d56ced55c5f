"""The checker of a mixture. docs/certificates-sphere.md says why the bound holds."""

import math

import numpy as np

from gsc_cvx.certificate.findings import Findings, Status
from gsc_cvx.certificate.mixture import limit
from gsc_cvx.certificate.mixture.format import MOST_EDGES, MOST_KNOTS, MixtureCertificate
from gsc_cvx.certificate.mixture.intervals import cut_at, interval_bounds
from gsc_cvx.certificate.sphere.floor import floor, predicts_every_label
from gsc_cvx.data.design import ROUNDING
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.prices import alphas
from gsc_cvx.problem.reduction.mixture import Mixture
from gsc_cvx.problem.validation import Array


def proven_bound(form: Mixture, certificate: MixtureCertificate) -> float:
    """A number that no model's objective is below."""
    return float(_bounds(form, *_read(certificate))[1].min())


def examine(
    form: Mixture, coef: Array, intercept: float, certificate: MixtureCertificate
) -> Findings:
    """Evaluate a model, and set it against the bound that the certificate proves."""
    coef, intercept = form.checked(coef, intercept)
    knots, mus, edges = _read(certificate)
    starts, bounds = _bounds(form, knots, mus, edges)
    objective, error, level = _evaluate(form, coef, intercept)
    # Only a bound that is least far out can be a limit's.
    is_far = form.movable and (bounds[-1] <= objective or not bounds.min())
    if is_far and (value := limit.limit_of(form)) is not None:
        is_met = (1 - 1e-4) * value <= bounds.min() + form.scls.rounding_level**2
        start, cut = starts[np.argmax(bounds <= value)], cut_at(form, knots[-1], mus[-1])
        if is_met and limit.stays_above_limit(form, start, cut):
            outcome = Status.UNATTAINED, limit.UNATTAINED
            return Findings(objective, float(bounds.min()), level, error, *outcome)
    return Findings(objective, float(bounds.min()), level, error)


def _read(certificate: MixtureCertificate) -> tuple[Array, Array, Array]:
    try:
        names = "knots", "multipliers", "edges"
        knots, mus, edges = fields = [check.as_floats(n, getattr(certificate, n)) for n in names]
    except InvalidInput as error:
        raise InvalidCertificate(f"the certificate's {error}") from None
    if not all(field.ndim == 1 and np.isfinite(field).all() for field in fields):
        raise InvalidCertificate("the certificate's fields must be vectors of finite numbers")
    if not 0 < len(knots) == len(mus) <= MOST_KNOTS or len(edges) > MOST_EDGES:
        raise InvalidCertificate(
            f"a certificate has 1 to {MOST_KNOTS} knots, a multiplier for each, "
            f"and at most {MOST_EDGES:,} edges"
        )
    if knots[0] < 0 or (np.diff(knots) <= 0).any() or (edges < 0).any():
        raise InvalidCertificate("the certificate's knots must increase, and no s may be negative")
    return knots, mus, edges


def _bounds(form: Mixture, knots: Array, mus: Array, edges: Array) -> tuple[Array, Array]:
    """The start of each interval, and its bound. With nothing movable, s is 0."""
    starts = np.unique(np.concatenate([[0.0], knots, edges])) if form.movable else np.zeros(1)
    ends = np.append(starts[1:], math.inf if form.movable else 0.0)
    return starts, np.nan_to_num(interval_bounds(form, knots, mus, starts, ends), posinf=0)


def _evaluate(form: Mixture, coef: Array, intercept: float) -> tuple[float, float, float]:
    """The objective, its rounding error, and the floor of the gap."""
    scls, each_alpha = form.scls, alphas(form.prices.values, form.geometry.dual_norm(coef))
    objective, error, drift = form.ridge * float(coef @ coef), 0.0, 0.0
    for share, alpha in zip(form.prices.shares.tolist(), each_alpha.tolist(), strict=True):
        v, moved = scls.columns_at(coef, alpha, intercept)
        at = scls.residual(v)
        objective, error = objective + share * at.value, error + share * at.error(moved)
        drift = max(drift, moved + at.drift)
    level = floor(scls, coef, intercept, objective, drift)
    if level and not all(
        predicts_every_label(scls, a * coef, 1 - a, a * intercept) for a in 1 / (1 + each_alpha)
    ):
        level = 0.0
    return objective, error + (form.error + len(coef) * ROUNDING) * objective, level
