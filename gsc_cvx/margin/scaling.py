"""From a user's problem to the solvers' scaled program, and back."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.margin.program import Hinges
from gsc_cvx.problem import HardMarginProblem, MarginProblem, SoftMarginProblem
from gsc_cvx.problem.validation import Array, Matrix

# A hard margin's α sums to 1, so this cap never binds.
_HARD_CAP = 2.0


class Translation:
    """The problem in plain coordinates, centred, and divided by one common `scale`.

    A hard margin M becomes the value −½(M/scale + shift)²: minimising ½t² − s subject to
    nᵢ·x ≥ s picks the best direction, at the length t = M/scale + shift. The shift keeps that
    positive for directions that fail to separate, so that they too can be improved.
    """

    hinges: Hinges

    def __init__(
        self, problem: HardMarginProblem | SoftMarginProblem, earlier: "Translation | None" = None
    ) -> None:
        """`earlier` lends its features; its problem may differ in λ and the budget only."""
        self.problem = problem
        geometry = problem._geometry
        self.q = geometry.q
        self.is_hard = isinstance(problem, HardMarginProblem)
        self.shift = float(self.is_hard and not len(geometry.immutable))
        self.scale = problem._unit
        # Rows of no weight change nothing, and an interior method has no room in them.
        self.kept: Array | None = None
        if isinstance(problem, SoftMarginProblem) and not problem._caps.all():
            self.kept = np.flatnonzero(problem._caps)
        shared = earlier and (earlier.hinges.features, earlier.hinges.mixing)
        self.hinges = self._program(*(shared or _plain_features(problem, self.kept)))

    def _program(self, features: Matrix, mixing: Array | None) -> Hinges:
        problem, kept = self.problem, slice(None) if self.kept is None else self.kept
        y, rows = problem.y[kept], features.shape[0]
        tail = [problem._push[kept] / self.scale + self.shift]
        if problem.fit_intercept:
            tail.append(y)
        if self.is_hard:
            tail.append(np.full(rows, -1.0))
        linear = np.zeros(problem.X.shape[1] + len(tail))
        if isinstance(problem, SoftMarginProblem):
            caps, level, curvature = problem._caps[kept], 1.0, 2 * problem.lam / self.scale**2
        else:
            caps, level, curvature = np.full(rows, _HARD_CAP), 0.0, 1.0
            linear[-1] = -1.0
        movable, signs = len(problem._geometry.movable), y / self.scale
        return Hinges(
            features, signs, np.array(tail), caps, level, curvature, linear, movable, mixing
        )

    def value(self, objective: float) -> float:
        """The program's value for one of the problem's objectives; lower is better."""
        if not self.is_hard:
            return objective
        return -(max(objective / self.scale + self.shift, 0.0) ** 2) / 2

    def objective(self, value: float) -> float:
        """The inverse of `value`."""
        if not self.is_hard:
            return value
        return (math.sqrt(max(-2 * value, 0.0)) - self.shift) * self.scale

    def coef(self, x: Array) -> Array:
        """The user's weights at x."""
        return self.problem._geometry.user_coef(x[: self.hinges.t] / self.scale)

    def point(self, coef: Array, intercept: float) -> Array:
        """The x of a user's model, with zero for a hard margin's last entry."""
        problem, t = self.problem, self.hinges.t
        x = np.zeros(self.hinges.size)
        x[:t] = problem._geometry.plain_coef(coef) * self.scale
        x[t] = self.reach(x)
        if problem.fit_intercept:
            x[t + 1] = problem._centred.score_at_centre(coef, intercept)
        return x

    def shortfalls(self, x: Array, scores: Array) -> Array:
        """The rows' shortfalls at x, from the scores that its weights give the centred data."""
        hinges, labelled = self.hinges, self.problem.y * scores
        labelled = labelled if self.kept is None else labelled[self.kept]
        return hinges.level - labelled - x[hinges.t :] @ hinges.tail

    def reach(self, x: Array) -> float:
        """The norm of x's movable weights, which a true classifier has for its t."""
        movable = self.hinges.movable
        return float(np.linalg.norm(x[:movable], self.q)) if movable else 0.0

    def certificate(self, alpha: Array) -> MarginCertificate:
        """The certificate of one α for all directions."""
        certificate = MarginCertificate.from_dual(alpha)
        return replace(certificate, rows=self.problem_rows(certificate.rows))

    def problem_rows(self, rows: Array) -> Array:
        """The problem's indices of some of the program's rows."""
        return rows if self.kept is None else self.kept[rows].astype(rows.dtype)


def _plain_features(problem: MarginProblem, kept: Array | None) -> tuple[Matrix, Array | None]:
    """The centred features in plain coordinates, and a mixing where that would fill them in."""
    geometry, features = problem._geometry, problem._centred.whole()
    features = features if kept is None else features[kept]
    if sp.issparse(features) and geometry.factor.ndim == 2:
        return features, geometry.to_user_matrix().toarray()
    features = geometry.plain_features(features)
    is_ready = sp.issparse(features) or features.flags.forc
    return (features if is_ready else np.ascontiguousarray(features)), None
