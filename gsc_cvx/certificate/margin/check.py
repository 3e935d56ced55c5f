"""The checker of margin problems. docs/certificates.md derives every formula in this folder."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..errors import require
from ..findings import Findings, Status
from ..rounding import EPS, SUM_DEPTH, TINY, Array, exact_dot, total
from .costs import Leaves, skew_of
from .duals import sum_duals
from .format import MISSES_SPHERE, MarginCertificate
from .levels import ceiling_of, floor_of
from .problem import problem_of
from .scope import in_scope
from .statement import LinearStatement, Statement
from .validation import validated

CONSTRAINT_TOLERANCE = 1e-9  # as a share of the magnitude of a constraint's left side
_WEIGHT_DEPTH = SUM_DEPTH + 16  # of a weight C, which is a share of a share
OBJECTIVE_DEPTH = _WEIGHT_DEPTH + SUM_DEPTH + 32  # given the margins, and but for the model's size

# An overflow gives a useless result, never a wrong one: NaN and infinity lose every comparison.
_QUIETLY = np.errstate(over="ignore", invalid="ignore", divide="ignore")


class MarginChecker:
    """Checks certificates and models against one statement."""

    def __init__(self, statement: Statement) -> None:
        self.statement = in_scope(statement)
        self.problem = problem_of(self.statement)

    def proven_bound(self, certificate: MarginCertificate) -> float:
        """The bound of the worst leaf: below the soft objective, or above the hard margin."""
        return self._worst(self.leaf_bounds(certificate))

    @_QUIETLY
    def leaf_bounds(self, certificate: MarginCertificate) -> Array:
        """The bound over each leaf's models. It is infinite for a leaf that holds none."""
        problem, cost = self.problem, self.problem.cost
        certificate = validated(problem, certificate)
        all_boxes, skew = cost.boxes(certificate), skew_of(certificate.basis)
        sums, errors, transfer_loss = sum_duals(problem, certificate)
        bounds = np.full(len(certificate.leaf_dual), -np.inf if problem.is_hard else np.inf)
        for boxes in all_boxes:
            is_empty = certificate.leaf_dual[boxes.nodes] == MISSES_SPHERE
            if is_empty.any():
                is_true = cost.is_empty(boxes.lower[is_empty], boxes.upper[is_empty])
                require(is_true.all(), "a leaf without a dual holds models that need one")
                boxes = boxes.take(np.flatnonzero(~is_empty))
            duals, mu = certificate.leaf_dual[boxes.nodes], certificate.leaf_mu[boxes.nodes]
            own, error = sums.take(duals, 0), errors.take(duals, 0)
            # From here on, the error also covers two changes of coordinates and a sum or a norm.
            error += (3 * cost.width + 16) * EPS * (np.abs(own) + error)
            frame = certificate.basis, skew, certificate.radius
            leaves = Leaves(boxes.lower, boxes.upper, mu, own[:, :-1], error[:, :-1], *frame)
            (offset, slope), value, value_error = cost.support(leaves), own[:, -1], error[:, -1]
            bounds[boxes.nodes] = (
                self._hard_bounds(value, value_error, slope)
                if problem.is_hard
                else self._soft_bounds(value - value_error + offset, slope, transfer_loss[duals])
            )
        require((certificate.leaf_dual != MISSES_SPHERE).any(), "no leaf has a dual")
        if certificate.radius.size:  # the tree leaves out the larger models
            bounds = np.minimum(bounds, self._least_penalty(certificate.radius[0] * (1 - skew)))
        # The weights C are rounded as well.
        return bounds if problem.is_hard else bounds * (1 - _WEIGHT_DEPTH * EPS)

    def examine(self, coef: Array, intercept: float, certificate: MarginCertificate) -> Findings:
        """A classifier's objective beside the certificate's bound."""
        by_leaf = self.leaf_bounds(certificate)
        bound, (objective, error, margins) = self._worst(by_leaf), self.evaluate(coef, intercept)
        found = Findings(objective, bound, self.floor, error, margins=margins, leaf_bounds=by_leaf)
        if not self.problem.is_hard or bound > self.floor or objective > error:
            return found
        classifier = "classifier that meets the constraints" if self.problem.terms else "classifier"
        explanation = (
            f"Proven not separable: no {classifier} labels every user rightly with a positive "
            "s-margin. The soft-margin problem has an answer for such data."
        )
        return replace(found, outcome=Status.NOT_SEPARABLE, explanation=explanation)

    @_QUIETLY
    def evaluate(self, coef: Array, intercept: float) -> tuple[float, float, Array | None]:
        """A classifier's objective, how much worse rounding lets that be, and the users' margins.

        A classifier that the problem does not allow has the worst possible objective.
        """
        problem, cost = self.problem, self.problem.cost
        point = cost.point(coef, intercept)
        if point is None or (intercept and not problem.has_intercept):
            return -math.inf if problem.is_hard else math.inf, 0.0, None
        centred = point.copy()
        if problem.centre.any():
            centred[len(coef)] = exact_dot(np.append(problem.centre, 1), point[: len(coef) + 1])
        margins, magnitudes = problem.matrix.margins_and_magnitudes(centred)
        worst = margins - ((cost.width + 8) * EPS + cost.distortion) * magnitudes - TINY
        size = cost.size(coef)
        share = (OBJECTIVE_DEPTH + cost.width) * EPS + 3 * cost.distortion
        if problem.is_hard:
            objective, lowest = margins.min() / size, worst.min() / size
            if self._penalty(point) == math.inf or not size:
                return -math.inf, 0.0, margins
            return float(objective), float(objective - lowest + share * abs(lowest)), margins
        penalty = problem.lam * size * size + problem.lasso * np.abs(coef).sum()
        penalty += self._penalty(point)
        if penalty == math.inf:
            return math.inf, 0.0, margins
        objective, highest = (penalty + self._mean_loss(each) for each in (margins, worst))
        error = abs(highest - objective) + share * highest + TINY**2
        return float(objective), float(error), margins

    @cached_property
    def floor(self) -> float:
        """A distance between objective and bound that counts as none; 0 for a soft problem."""
        if self.problem.is_hard and isinstance(self.statement, LinearStatement):
            return floor_of(self.statement, self.problem)
        return 0.0

    @cached_property
    def _ceiling(self) -> float:
        return ceiling_of(self.problem)

    def _worst(self, bounds: Array) -> float:
        return float(bounds.max() if self.problem.is_hard else bounds.min())

    def _hard_bounds(self, value: Array, error: Array, slope: Array) -> Array:
        """L/D for each leaf. D is the users' Σα, which is 1 but for rounding."""
        bounds = np.maximum(slope / (value - error), slope / (value + error))
        return np.fmin(np.where(value > error, bounds, np.inf), self._ceiling)

    def _soft_bounds(self, value: Array, slope: Array, transfer_loss: Array) -> Array:
        """Each leaf's bound, from D + K and L."""
        slope = np.maximum(slope, 0) * (1 + 8 * EPS)
        bounds = value - (slope**2 + TINY**2) / (4 * self.problem.lam)
        if transfer := self.problem.transfer:
            lam = self.problem.lam + transfer.lam
            bounds = np.fmax(bounds, value - transfer_loss - (slope**2 + TINY**2) / (4 * lam))
        linear, square = self.problem.growth
        if linear or square:
            # A model is larger than `size`, and so pays a penalty, or else has a small L·r.
            # Any size is right. This one makes the two cases equal.
            rate, square = slope + linear, square + self.problem.lam
            size = 2 * value / (rate + np.sqrt(rate**2 + 4 * square * value))
            by_size = np.minimum(self._least_penalty(size), value - slope * size - TINY)
            bounds = np.fmax(bounds, np.where(value > 0, by_size, 0))
        return np.fmax(bounds, 0)  # no objective is negative

    def _least_penalty(self, size: Array) -> Array:
        """What the regulariser and the penalties add to any model of this size or more."""
        linear, square = self.problem.growth
        return np.maximum((linear + (square + self.problem.lam) * size) * size - TINY, 0)

    def _penalty(self, point: Array) -> float:
        """What the terms add at a point. It is infinite if a constraint is broken."""
        penalty = 0.0
        for term in self.problem.terms:
            residuals = term.levels - term.matrix @ point
            if term.weight < math.inf:
                penalty += term.weight * float(total(term.loss.value(residuals)))
            elif not (residuals <= CONSTRAINT_TOLERANCE * (abs(term.matrix) @ abs(point))).all():
                return math.inf
        return penalty

    def _mean_loss(self, margins: Array) -> float:
        """The users' mean loss, or the largest of the budgets' under the rule "worst"."""
        users = self.problem.users
        losses = users.weights * users.loss.value(users.loss.level - margins)
        return float(total(losses.reshape(self.problem.mixed, -1).T).max())
