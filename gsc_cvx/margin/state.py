"""Where the solve of a margin problem stands, in the program's values and in the user's terms."""

import math
from collections.abc import Callable

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.margin.format import MAX_DENSE_ENTRIES, MAX_DUAL_ENTRIES
from gsc_cvx.checking import margin as check_margin
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import EarlierSearch
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.lasso_slack import LassoSlack
from gsc_cvx.margin.nodes.base import MarginSolver
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.state import SHARE_OF_TOL, State
from gsc_cvx.search.subtree import Subtree

_UNEVEN = 1e3  # a ratio of the features' sizes that is worth naming


class MarginState(State):
    """The best classifier and the best certificate, starting from any that is being resumed."""

    incumbent = Incumbent

    def __init__(self, scaling: Scaling, control: Control) -> None:
        form, program = scaling.form, scaling.program
        smooth_rows = len(form.labels) if form.loss.is_smooth else 0
        dense_rows = max(smooth_rows + program.terms, 1)
        most_leaves = min(MAX_DUAL_ENTRIES / program.size, MAX_DENSE_ENTRIES / dense_rows)
        super().__init__(control, program.size, smooth_rows, most_leaves)
        self.scaling, self.best = scaling, self.incumbent(form)
        self.after_report: Callable[[], None] | None = None  # may raise, to leave a search
        self.slack: LassoSlack | None = None
        self._floor = check_margin.floor(form) if form.is_hard else 0.0
        self._untried_start = control.settings.start
        if (earlier := control.settings.resume) is not None:
            self.take_earlier(float(scaling.values(earlier.bounds).min()))
            self.offer_start()

    @property
    def earlier_tree(self) -> EarlierSearch | None:
        """The search that is being resumed, if it had got beyond its root."""
        earlier = self.control.settings.resume
        return earlier if earlier is not None and len(earlier.bounds) > 1 else None

    @property
    def upper(self) -> float:
        return self.scaling.value(self.best.objective)

    @property
    def cutoff(self) -> float:
        if not self.scaling.is_hard:
            return super().cutoff
        # Aiming just below zero leaves the checker room to show that no margin is positive.
        margin, allowed = self.best.objective, SHARE_OF_TOL * self.control.settings.tol
        aim = margin * (1 + allowed) if margin > 0 else margin * 1e-2
        return self.scaling.value(aim + self._floor / 2)

    @property
    def is_closed(self) -> bool:
        not_separable = self._floor and self.lower >= self.scaling.value(0.9 * self._floor)
        return bool(not_separable or self.lower >= self.cutoff)

    def offer(self, point: Array) -> bool:
        scaling = self.scaling
        offset = point[scaling.program.b] if scaling.form.has_intercept else 0.0
        return self.best.offer(scaling.coef(point), offset)

    def best_point(self) -> Array:
        """The program's x for the best classifier."""
        return self.scaling.point(self.best.coef, self.best.intercept)

    def offer_start(self) -> None:
        """Consider the user's start, once."""
        if self._untried_start is not None:
            coef, intercept = self._untried_start
            self.best.offer(coef, self.scaling.form.centred.score_at_centre(coef, intercept))
            self._untried_start = None

    def take_dual(self, alpha: Array, value: float) -> None:
        """Consider a certificate of one α for all directions."""
        self.take(self.scaling.certificate(alpha), value)

    def standing(self) -> tuple[float, float]:
        return self.best.objective, self.scaling.objective(self.lower)

    def report(self) -> None:
        super().report()
        if self.slack is not None and not self.is_closed:
            self.slack.require_small(self.best)
        if self.after_report is not None:
            self.after_report()

    def model(self) -> tuple[Array, float]:
        if not self.is_exact:
            self.offer_start()
        if not math.isfinite(self.best.objective):
            self.best.offer(np.ones(len(self.best.coef)))
        if self.scaling.form.terms:
            self.best.try_fewer_weights()
        return self.best.coef, self.best.intercept

    def certificate_of(self, solver: SubtreeSolver, tree: Subtree) -> MarginCertificate:
        assert isinstance(solver, MarginSolver)
        return self.scaling.tree_certificate(tree, solver.write(tree.duals), solver.basis)

    def stop_without_proof(self) -> Stop:
        form = self.scaling.form
        if form.is_hard and self.best.objective <= 0:
            return Stop(Reason.NO_POSITIVE_MARGIN)
        sizes = form.cost.plain_sizes(form.centred.radius)
        ends = [sizes.argmax(), np.where(sizes > 0, sizes, np.inf).argmin()]
        if sizes[ends[0]] <= _UNEVEN * sizes[ends[1]]:
            return Stop(Reason.ROUNDING)
        columns = np.append(form.cost.movable, form.cost.immutable)[ends].tolist()
        widest, narrowest = (form.feature_names[j] if form.feature_names else j for j in columns)
        ratio = sizes[ends[0]] / sizes[ends[1]]
        return Stop(Reason.UNEVEN_FEATURES, widest=widest, narrowest=narrowest, ratio=ratio)
