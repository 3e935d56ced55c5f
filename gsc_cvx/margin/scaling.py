"""From a user's problem to the solvers' scaled program, and back."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.margin.program import Program
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array, Matrix

# A hard margin's α sums to 1, so this cap never binds.
_HARD_CAP = 2.0


class Scaling:
    """The problem in plain coordinates, centred, and divided by one common `scale`.

    A hard margin M becomes the value −½(M/scale + offset)²: minimising ½t² − s subject to
    nᵢ·x ≥ s picks the best direction, at the length t = M/scale + offset. The offset keeps that
    positive for directions that fail to separate, so that they too can be improved.
    """

    program: Program

    def __init__(self, form: StandardForm, earlier: "Scaling | None" = None) -> None:
        """`earlier` lends its features; its problem may differ in λ and the budget only."""
        self.form = form
        geometry = form.geometry
        self.q = geometry.q
        self.is_hard = form.is_hard
        self.offset = float(self.is_hard and not len(geometry.immutable))
        self.scale = form.unit
        # Rows of no weight change nothing, and an interior method has no room in them.
        self.kept: Array | None = None
        if not form.is_hard and not form.weights.all():
            self.kept = np.flatnonzero(form.weights)
        shared = earlier and (earlier.program.features, earlier.program.mixing)
        self.program = self._program(*(shared or _plain_features(form, self.kept)))

    def _program(self, features: Matrix, mixing: Array | None) -> Program:
        form, kept = self.form, slice(None) if self.kept is None else self.kept
        y, count = form.labels[kept], features.shape[0]
        tail = [form.shifts[kept] / self.scale + self.offset]
        if form.has_intercept:
            tail.append(y)
        if self.is_hard:
            tail.append(np.full(count, -1.0))
        linear = np.zeros(form.features + len(tail))
        if not form.is_hard:
            caps, level, curvature = form.weights[kept], 1.0, 2 * form.lam / self.scale**2
        else:
            caps, level, curvature = np.full(count, _HARD_CAP), 0.0, 1.0
            linear[-1] = -1.0
        movable, signs = len(form.geometry.movable), y / self.scale
        rows = (features, signs, np.array(tail), caps, np.full(count, level))
        return Program(*rows, curvature, linear, movable, mixing, self.is_hard)

    def value(self, objective: float) -> float:
        """The program's value for one of the problem's objectives; lower is better."""
        if not self.is_hard:
            return objective
        return -(max(objective / self.scale + self.offset, 0.0) ** 2) / 2

    def objective(self, value: float) -> float:
        """The inverse of `value`."""
        if not self.is_hard:
            return value
        return (math.sqrt(max(-2 * value, 0.0)) - self.offset) * self.scale

    def coef(self, x: Array) -> Array:
        """The user's weights at x."""
        return self.form.geometry.user_coef(x[: self.program.t] / self.scale)

    def point(self, coef: Array, intercept: float) -> Array:
        """The x of a user's model, with zero for a hard margin's last entry."""
        form, t = self.form, self.program.t
        x = np.zeros(self.program.size)
        x[:t] = form.geometry.plain_coef(coef) * self.scale
        x[t] = self.dual_norm(x)
        if form.has_intercept:
            x[t + 1] = form.centred.score_at_centre(coef, intercept)
        return x

    def residuals(self, x: Array, scores: Array) -> Array:
        """The rows' residuals at x, from the scores that its weights give the centred data."""
        program, labelled = self.program, self.form.labels * scores
        labelled = labelled if self.kept is None else labelled[self.kept]
        return program.levels - labelled - x[program.t :] @ program.tail

    def dual_norm(self, x: Array) -> float:
        """The norm of x's movable weights, which a true classifier has for its t."""
        movable = self.program.movable
        return float(np.linalg.norm(x[:movable], self.q)) if movable else 0.0

    def certificate(self, alpha: Array) -> MarginCertificate:
        """The certificate of one α for all directions."""
        certificate = MarginCertificate.from_dual(alpha)
        return replace(certificate, rows=self.form_rows(certificate.rows))

    def form_rows(self, rows: Array) -> Array:
        """The problem's indices of some of the program's rows."""
        return rows if self.kept is None else self.kept[rows].astype(rows.dtype)


def _plain_features(form: StandardForm, kept: Array | None) -> tuple[Matrix, Array | None]:
    """The centred features in plain coordinates, and a mixing where that would fill them in."""
    geometry, features = form.geometry, form.centred.whole()
    features = features if kept is None else features[kept]
    if sp.issparse(features) and geometry.factor.ndim == 2:
        return features, geometry.to_user_matrix().toarray()
    features = geometry.plain_features(features)
    is_ready = sp.issparse(features) or features.flags.forc
    return (features if is_ready else np.ascontiguousarray(features)), None
