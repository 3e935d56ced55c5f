"""Find the best scorecard, and the certificate that proves it."""

import math

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.scorecard.newton import NewtonSolver, objective
from gsc_cvx.margin.scorecard.nodes import CardNodes
from gsc_cvx.problem.scorecard.form import ScorecardForm
from gsc_cvx.search.certificates import outline_of, tree_fields
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.state import State
from gsc_cvx.search.strategy import search
from gsc_cvx.search.subtree import Subtree


def solve_scorecard(form: ScorecardForm, control: Control) -> Attempt:
    """Relax every choice of options at once, round that to a card, and branch if a gap is left."""
    state = CardState(form, control)
    return state.run(state.search)


class CardState(State):
    """The best card so far, and the translation between duals and certificates."""

    def __init__(self, form: ScorecardForm, control: Control) -> None:
        self._form, self._nodes = form, CardNodes(form, control.settings.tol)
        rows = self._nodes.rows
        super().__init__(control, len(form.columns), len(rows.labels) * form.loss.is_smooth)
        self._penalty = self._nodes.options.penalty(*self._nodes.options.root)
        self._point, self._upper = np.zeros(rows.size), math.inf
        self.offer(self._point)
        if control.settings.start is not None:
            self.offer(self._variables(*control.settings.start))

    @property
    def upper(self) -> float:
        return self._upper

    def offer(self, point: Array) -> bool:
        value = objective(self._nodes.rows, self._form.loss, self._penalty, point)
        if is_better := value < self._upper:
            self._point, self._upper = point, value
        return is_better

    def model(self) -> tuple[Array, float]:
        rest, falling = self._nodes.options.to_weights(self._point)
        return rest + falling, float(self._point[-1])

    def search(self, executor: Executor) -> None:
        """Start afresh or from an earlier search, and go on until the gap is closed."""
        first = self._resumed_tree() if self.control.settings.resume else self._solved_root()
        self.report()
        if not self.is_closed:
            self.control.check()
            search(self, executor, self._nodes, first)

    def certificate_of(self, solver: SubtreeSolver, tree: Subtree) -> MarginCertificate:
        duals, rows = tree.duals.duals, self._nodes.rows
        fields = tree_fields(tree.kinds, tree.numbers)
        if self._form.loss.is_smooth:
            parts = [(*self._nodes.options.to_weights(x), x[-1:]) for x in duals]
            points = np.array([np.concatenate([rest, b, falling]) for rest, falling, b in parts])
            starts = np.zeros(len(duals) + 1, int)
            return MarginCertificate(
                starts, np.empty(0, np.int32), np.empty(0), points=points, **fields
            )
        alphas = Multipliers.of_dense(duals[:, rows.size :] * rows.weights)
        return MarginCertificate(alphas.starts, alphas.rows, alphas.values, **fields)

    def _variables(self, coef: Array, intercept: float) -> Array:
        """A card as a point of the relaxation."""
        return np.append(
            self._penalty.feasible(self._nodes.options.from_weights(coef, coef)), intercept
        )

    def _solved_root(self) -> Subtree:
        nodes, box = self._nodes, self._nodes.options.root
        newton = NewtonSolver(nodes.rows, nodes.loss, self.control.should_stop)
        root = nodes.relax(newton, box, nodes.origin(), math.inf)
        tree = nodes.first_tree(box, root.dual, root.bound)
        self.take(self.certificate_of(nodes, tree), root.bound)
        if (card := nodes.round(newton, box, root, math.inf)) is not None:
            self.offer(card)
        return tree

    def _resumed_tree(self) -> Subtree:
        earlier = self.control.settings.resume
        assert earlier is not None
        self.take_earlier(float(earlier.bounds.min()))
        outline = outline_of(earlier.certificate, earlier.bounds)
        duals = self._nodes.pack(self._duals_of(earlier.certificate)[outline.duals])
        return Subtree(
            self._nodes.options.root, outline.kinds, outline.numbers, outline.bounds, duals
        )

    def _duals_of(self, certificate: MarginCertificate) -> Array:
        """The inverse of `certificate_of`. Where it has no point, the best card stands in."""
        options, rows, features = self._nodes.options, self._nodes.rows, self._form.features
        duals = np.tile(self._nodes.origin(), (len(certificate.starts) - 1, 1))
        duals[:, : rows.size] = self._point
        for dual, point in zip(duals, certificate.points, strict=False):
            rest, b, falling = np.split(point, [features, features + 1])
            dual[:] = np.append(options.from_weights(rest, falling), b)
        if not self._form.loss.is_smooth:
            given = Multipliers(certificate.starts, certificate.rows, certificate.values)
            alphas = given.dense(0, len(rows.labels))
            np.divide(alphas, rows.weights, out=duals[:, rows.size :], where=rows.weights > 0)
        return duals
