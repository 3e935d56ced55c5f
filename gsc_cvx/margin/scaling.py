"""From the standard form to the solvers' scaled program, and back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.margin.format import MISSES_SPHERE
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.margin.program import Program
from gsc_cvx.margin.row_stack import RowStack
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.penalty import Terms
from gsc_cvx.problem.validation import Array, Matrix

# A hard margin's α sums to 1, so this cap never binds.
_HARD_CAP = 2.0


class Scaling:
    """The problem in plain coordinates, centred, and divided by one common `scale`.

    A hard margin M becomes the value −½(M/scale + offset)²: minimising ½t² − s subject to
    nᵢ·x ≥ s picks the best direction, at the length t = M/scale + offset. The offset keeps that
    positive for directions that fail to separate, so that they too can be improved.

    Under a box cost, w⁺ and w⁻ become (t ± w)/2, with an entry tⱼ for each |wⱼ|.
    """

    program: Program

    def __init__(self, form: StandardForm, earlier: "Scaling | None" = None) -> None:
        """`earlier` lends its features; its problem may differ in λ and the budget only."""
        self.form, self.q, self.is_hard = form, form.geometry.q, form.is_hard
        self.is_box = form.box_shifts is not None
        self.offset = float(self.is_hard and not (len(form.geometry.immutable) or self.is_box))
        self.scale = form.unit
        self.data: tuple[Matrix, Array | None] = earlier.data if earlier else _plain_features(form)
        # Rows of no weight change nothing, and an interior method has no room in them.
        self.kept: Array | None = None
        if not (form.is_hard or form.weights.all()):
            count = sum(len(terms.levels) for terms in form.terms)
            self.kept = np.flatnonzero(np.append(form.weights, np.ones(count)))
        self.program = self._users()
        for terms in form.terms:
            self.program = self._with_terms(terms)
        self.regularise(1.0, 1e-9)

    def _users(self) -> Program:
        form, (features, mixing) = self.form, self.data
        kept = slice(None) if self.kept is None else self.kept[self.kept < len(form.labels)]
        y, shifts = form.labels[kept], form.shift_matrix[kept].T
        leading = np.empty((len(y), 0))
        if self.is_box:
            positive, negative = np.split(shifts, 2)
            shifts, leading = (positive + negative) / 2, (y * (positive - negative) / 2).T
        if self.is_box or form.repeats > 1:
            index = np.arange(len(form.labels))[kept] % features.shape[0]
            features = replace(RowStack.of(features), index=index, leading=leading)
        elif self.kept is not None:
            features = features[kept]
        free = [y] * form.has_intercept + [np.full(len(y), -1.0)] * self.is_hard
        tail = np.vstack([shifts / self.scale + self.offset, *free])
        linear = np.zeros(form.features + len(tail))
        linear[-1] -= self.is_hard
        losses = np.full(len(y), LOSSES.index(form.loss), np.int8)
        return Program(
            features=features,
            signs=y / self.scale,
            tail=tail,
            caps=np.full(len(y), _HARD_CAP) if self.is_hard else form.weights[kept],
            levels=np.full(len(y), 0.0 if self.is_hard else form.loss.level),
            curvature=1.0 if self.is_hard else 2 * form.lam / self.scale**2,
            linear=linear,
            movable=len(form.geometry.movable),
            mixing=mixing,
            is_hard=self.is_hard,
            losses=losses if form.loss.is_smooth else None,
            norms=len(shifts),
        )

    def _with_terms(self, terms: Terms) -> Program:
        program, count, d = self.program, len(terms.levels), self.form.features
        features, (intercept, shift) = terms.matrix[:, :d], terms.matrix[:, d:].toarray().T
        if program.mixing is None:
            features = self.form.geometry.plain_features(features)
        tail = np.zeros((len(program.tail), count))
        tail[0] = shift / self.scale
        tail[program.norms : program.norms + program.has_intercept] = intercept
        sign = 1 / self.scale
        return program.with_terms(features, sign, tail, terms.weight, terms.levels, terms.loss)

    def regularise(self, objective: float, share: float) -> None:
        """Where λ is 0 or tiny, raise it by what costs at most `share` of `objective`.

        Then t has a least value, and the checker's bound is within that share of the program's.
        """
        if not self.form.terms:
            return
        largest = float(self.form.size_limit(np.array(objective))) * self.scale
        if 0 < largest < math.inf:
            curvature = max(self.program.curvature, 2 * share * objective / largest**2)
            self.program = replace(self.program, curvature=curvature, largest_t=largest)

    def value(self, objective: float) -> float:
        """The program's value for one of the problem's objectives; lower is better."""
        return float(self.values(np.array(objective)))

    def values(self, objectives: Array) -> Array:
        """The same for many."""
        if not self.is_hard:
            return objectives
        return -(np.maximum(objectives / self.scale + self.offset, 0.0) ** 2) / 2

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
        form, program = self.form, self.program
        x = np.zeros(program.size)
        x[: program.t] = form.geometry.plain_coef(coef) * self.scale
        norms = np.abs(x[: program.movable]) if self.is_box else self.dual_norm(x)
        x[program.t : program.b] = norms
        if form.has_intercept:
            x[program.b] = form.centred.score_at_centre(coef, intercept)
        return x

    def residuals(self, x: Array, scores: Array) -> Array:
        """An SVM's residuals at x, from the scores that its weights give the centred data."""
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

    def tree_certificate(self, alphas: Array, has_dual: Array, **tree: Any) -> MarginCertificate:
        """That of a tree, in which each leaf that `has_dual` has its own α for the last rows."""
        duals, places = np.nonzero(np.diff(alphas, axis=0, prepend=0))
        rows = (self.program.count - alphas.shape[1] + places).astype(np.int32)
        starts, values = np.searchsorted(duals, np.arange(len(alphas) + 1)), alphas[duals, places]
        leaf_dual = np.where(has_dual, np.cumsum(has_dual) - 1, MISSES_SPHERE).astype(np.int32)
        return MarginCertificate(starts, self.form_rows(rows), values, leaf_dual=leaf_dual, **tree)

    def form_rows(self, rows: Array) -> Array:
        """The standard form's indices of some of the program's rows."""
        return rows if self.kept is None else self.kept[rows].astype(rows.dtype)


def _plain_features(form: StandardForm) -> tuple[Matrix, Array | None]:
    """The centred features in plain coordinates, and a mixing where that would fill them in."""
    geometry, features = form.geometry, form.centred.whole()
    if isinstance(features, ChunkedRows):
        return RowStack.of(features.mapped(geometry.plain_features)), None
    if sp.issparse(features) and geometry.factor.ndim == 2:
        return features, geometry.to_user_matrix().toarray()
    features = geometry.plain_features(features)
    is_ready = sp.issparse(features) or features.flags.forc
    return (features if is_ready else np.ascontiguousarray(features)), None
