"""From the standard form to the solvers' scaled program, and back."""

import math
from dataclasses import replace
from functools import cached_property, singledispatch

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.factored import ArrayOrFactored, Factored, stacked
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.costs import search_cost
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.base import Root
from gsc_cvx.margin.nodes.interior import InteriorSolver
from gsc_cvx.margin.program import MOST_DENSE_FEATURES, Program, Solution
from gsc_cvx.margin.row_stack import RowStack
from gsc_cvx.problem import FittedCost, StandardForm
from gsc_cvx.problem.budgets import scenarios
from gsc_cvx.problem.losses import HINGE
from gsc_cvx.problem.penalty import Terms
from gsc_cvx.search.certificates import Outline
from gsc_cvx.search.nodes import NodeSolver
from gsc_cvx.search.subtree import Subtree

# A hard margin's α sums to 1, so this cap never binds.
_HARD_CAP = 2.0
_RIDGE_SHARE = 0.97  # of what could move from a ridge to λ; the checker assumes the same


class Scaling:
    """The problem in plain coordinates, centred, and divided by one common `scale`.

    A hard margin M becomes the value −½(M/scale + offset)²: minimising ½t² − s subject to
    nᵢ·x ≥ s picks the best direction, at the length t = M/scale + offset. The offset keeps that
    positive for directions that fail to separate, so that they too can be improved.
    """

    program: Program
    is_homogeneous = True  # whether φ grows in proportion to the weights

    def __init__(self, form: StandardForm, earlier: "Scaling | None" = None) -> None:
        """`earlier` shares its features; its problem may differ in λ and the budget only."""
        self.form, self.cost, self.is_hard = form, search_cost(form.cost), form.is_hard
        # The offset needs the weights' whole size in one variable, on which the rows are linear.
        has_one_norm = form.shift_matrix.shape[1] == 1 and not len(form.cost.immutable)
        self.offset = float(self.is_hard and has_one_norm)
        self.scale = form.unit
        self.data: tuple[Matrix, Array | None] = earlier.data if earlier else _plain_features(form)
        # Rows of no weight change nothing, and an interior method has no room in them.
        self.kept: Array | None = None
        if not (form.is_hard or form.weights.all()):
            count = sum(len(terms.levels) for terms in form.terms)
            self.kept = np.flatnonzero(np.append(form.weights, np.ones(count)))
        self._moved_ridge = self._lam_from_ridge()
        self.lam = form.lam + self._moved_ridge
        self.program = self._users()
        for terms in form.terms:
            self.program = self._with_terms(terms)
        self.regularise(1.0, 1e-9)

    @cached_property
    def is_convex(self) -> bool:
        """Whether the relaxation is the problem: a soft one in which no move helps a margin."""
        problem = self.form.problem
        budgets = [budget for _, budget in scenarios(problem.budget, problem.y * problem.z)]
        is_helped = any(budget[problem.y == problem.z].any() for budget in budgets)
        return not (self.is_hard or self.form.is_worst or is_helped)

    @property
    def may_search(self) -> bool:
        """Whether the search's solvers may be needed, for which the rows must be written out.

        Only they reach the many digits that the bound needs if a lasso stands in for λ.
        """
        is_easy = self.is_convex and (self.lam > 0 or self.form.penalty.ridge > 0)
        return len(self.form.cost.movable) <= MOST_DENSE_FEATURES and not is_easy

    def _lam_from_ridge(self) -> float:
        """The multiple of t² + ‖w_I‖² that a ridge's rows give up, under a scaled Euclidean cost.

        The objective is the same, but its relaxation is much tighter: the relaxation can make w
        shorter than t, and so pay less ridge, but it must pay λt² in full.
        """
        cost, ridge = self.form.cost, self.form.penalty.ridge
        if not ridge or cost.has_ridge_regulariser or cost.factor.ndim == 2:
            return 0.0
        if not (self.is_homogeneous and self.cost.has_cone):
            return 0.0
        return _RIDGE_SHARE * ridge * float(self._column_scales().min()) ** 2

    def _column_scales(self) -> Array:
        scales = np.ones(self.form.features)
        scales[self.form.cost.movable] = self.form.cost.factor
        return scales

    def _users(self) -> Program:
        form, (features, mixing) = self.form, self.data
        kept = slice(None) if self.kept is None else self.kept[self.kept < len(form.labels)]
        y, shifts = form.labels[kept], form.shift_matrix[kept]
        if isinstance(shifts, Factored) and self.may_search:
            form.cost.require_rows_fit(len(y))
            shifts = np.asarray(shifts)
        shifts, of_weights = self.cost.shift_columns(shifts)
        if of_weights.size or form.repeats > 1:
            leading = of_weights * y[:, None]
            index = np.arange(len(form.labels))[kept] % features.shape[0]
            features = replace(RowStack.of(features), index=index, leading=leading)
        elif self.kept is not None:
            features = features[kept]
        shifts = (shifts * (1 / self.scale)).T
        columns: list[ArrayOrFactored] = [dense(shifts) + self.offset if self.offset else shifts]
        if form.has_intercept:
            columns.append(y[None])
        if self.is_hard:
            columns.append(np.full((1, len(y)), -1.0))
        tail = stacked(columns)
        linear = np.zeros(form.features + len(tail))
        if self.is_hard:
            linear[-1] = -1.0
        return Program(
            features=features,
            signs=y / self.scale,
            tail=tail,
            caps=np.full(len(y), _HARD_CAP) if self.is_hard else form.weights[kept],
            levels=np.full(len(y), 0.0 if self.is_hard else form.loss.level),
            curvature=1.0 if self.is_hard else 2 * self.lam / self.scale**2,
            linear=linear,
            movable=len(form.cost.movable),
            mixing=mixing,
            is_hard=self.is_hard,
            losses=np.ones(len(y), np.int8) if form.loss.is_smooth else None,
            loss_table=(HINGE, form.loss) if form.loss.is_smooth else (HINGE,),
            norms=self.cost.norms,
        )

    def _with_terms(self, terms: Terms) -> Program:
        program, d = self.program, self.form.features
        features, (intercept, shift) = terms.matrix[:, :d], terms.matrix[:, d:].toarray().T
        if program.mixing is None:
            features = self.form.cost.plain_features(features)
        places = [0, program.norms][: 1 + program.has_intercept]
        entries = np.array([shift / self.scale, intercept])[: len(places)]
        tail = sp.eye_array(len(program.tail), format="csc")[:, places] @ sp.csr_array(entries)
        sign, caps = 1 / self.scale, terms.weight
        is_ridge = terms.loss.is_smooth and not intercept.any()
        if is_ridge and self._moved_ridge:
            caps -= self._moved_ridge / np.tile(self._column_scales() ** 2, 2)
        return program.with_terms(features, sign, tail, caps, terms.levels, terms.loss)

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

    @property
    def is_regularised(self) -> bool:
        """Whether the program has more than the problem's λ, so that its bounds are estimates."""
        return self.program.curvature > 2 * self.lam / self.scale**2

    def value(self, objective: float) -> float:
        """The program's value for one of the problem's objectives; lower is better."""
        return float(self.values(np.array(objective)))

    def values(self, objectives: Array) -> Array:
        """The program's values for an array of objectives."""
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
        return self.form.cost.user_coef(x[: self.program.t] / self.scale)

    def point(self, coef: Array, intercept: float) -> Array:
        """The x of a user's model, with zero for a hard margin's last entry."""
        form, program = self.form, self.program
        x = np.zeros(program.size)
        x[: program.t] = form.cost.plain_coef(coef) * self.scale
        x[program.t : program.b] = self.cost.phi(x[: program.movable])
        if form.has_intercept:
            x[program.b] = form.centred.score_at_centre(coef, intercept)
        return x

    def model(self, x: Array) -> tuple[Array, float]:
        """The user's weights and intercept at x."""
        coef, offset = self.coef(x), x[self.program.b] if self.form.has_intercept else 0.0
        return coef, self.form.centred.intercept_for(coef, offset)

    def certificate(self, alpha: Array) -> MarginCertificate:
        """The certificate of one α for all directions."""
        certificate = MarginCertificate.from_dual(alpha)
        return replace(certificate, rows=self.form_rows(certificate.rows))

    def prepare_search(self, objective: float, earlier: MarginCertificate | None) -> None:
        """Fix what a tree's boxes mean, given the best objective or the tree that is resumed."""

    def plain_solver(self, program: Program) -> NodeSolver:
        """The plain node solver for this program with other caps. Its duals are α in full."""
        nowhere = Solution(np.zeros(program.size), np.zeros(program.count), -math.inf)
        return InteriorSolver(Root(program, self.cost, nowhere, -math.inf), None, None)

    def tree_certificate(
        self, tree: Subtree, multipliers: Multipliers, basis: Array | None
    ) -> MarginCertificate:
        """The certificate of a tree in the axes `basis`, with a dual for each LEAF in order."""
        fields = self.cost.certificate_fields(tree.kinds, _with_mu_times(tree, self.scale))
        if basis is not None:
            fields["basis"] = basis
        if multipliers.points.size:
            fields["points"] = self._form_points(multipliers.points)
        rows = self.form_rows(multipliers.rows)
        return MarginCertificate(multipliers.starts, rows, multipliers.values, **fields)

    def outline(self, certificate: MarginCertificate, leaf_bounds: Array) -> Outline:
        """The tree of a checked certificate whose leaves prove these objectives."""
        outline = self.cost.outline(certificate, self.values(leaf_bounds))
        return replace(outline, numbers=_with_mu_times(outline, 1 / self.scale))

    def multipliers(self, certificate: MarginCertificate) -> Multipliers:
        """The duals of a checked certificate."""
        starts, rows = (
            np.asarray(certificate.starts, np.int64),
            np.asarray(certificate.rows, np.int32),
        )
        values, points = (
            np.asarray(certificate.values, float),
            np.asarray(certificate.points, float),
        )
        if self.kept is not None:  # a row of no weight has α = 0, whatever the certificate says
            is_kept = np.isin(rows, self.kept)
            starts = np.append(0, np.cumsum(is_kept))[starts]
            rows, values = (
                np.searchsorted(self.kept, rows[is_kept]).astype(np.int32),
                values[is_kept],
            )
        return Multipliers(
            starts, rows, values, self._program_points(points) if points.size else points
        )

    def _form_points(self, points: Array) -> Array:
        """Rows (w, b, φ) in the user's terms."""
        program, form = self.program, self.form
        coefs = points[:, : program.t] @ form.cost.to_user_matrix().T / self.scale
        intercepts = points[:, program.b :].sum(axis=1) - coefs @ form.centred.centre
        phi = self.cost.form_phi(points[:, : program.movable], points[:, program.t : program.b])
        return np.column_stack([coefs, intercepts, phi / self.scale])

    def _program_points(self, points: Array) -> Array:
        """The inverse of `_form_points`."""
        form = self.form
        coefs, intercepts, phi = np.split(points, [form.features, form.features + 1], axis=1)
        norms = phi.reshape(len(points), -1, self.cost.norms).sum(axis=1)
        offsets = intercepts + coefs @ form.centred.centre[:, None]
        scaled = np.hstack([form.cost.plain_coef(coefs), norms]) * self.scale
        return np.hstack([scaled, offsets]) if form.has_intercept else scaled

    def form_rows(self, rows: Array) -> Array:
        """The standard form's indices of some of the program's rows."""
        return rows if self.kept is None else self.kept[rows].astype(rows.dtype)


@singledispatch
def scaling_for(cost: FittedCost, form: StandardForm) -> Scaling:
    """A form's scaling. A cost whose φ does not grow in proportion to w registers its own."""
    return Scaling(form)


def _with_mu_times(tree: Subtree | Outline, factor: float) -> Array:
    """The nodes' numbers, with each leaf's μ in other units."""
    return np.where(tree.kinds < 0, tree.numbers * factor, tree.numbers)


def _plain_features(form: StandardForm) -> tuple[Matrix, Array | None]:
    """The centred features in plain coordinates, and a mixing where that would fill them in."""
    cost, features = form.cost, form.centred.whole()
    if isinstance(features, ChunkedRows):
        return RowStack.of(features.mapped(cost.plain_features)), None
    if sp.issparse(features) and cost.factor.ndim == 2:
        return features, cost.to_user_matrix().toarray()
    features = cost.plain_features(features)
    if isinstance(features, np.ndarray) and not features.flags.forc:
        features = np.ascontiguousarray(features)
    return features, None
