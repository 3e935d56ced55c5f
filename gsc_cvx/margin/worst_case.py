"""`Budgets.worst_of`: the largest of several budgets' mean losses, under any cost.

That is at least the loss under any mixture of the budgets, so a mixture's proof is a proof here.
The best shares are found by Kelley's cutting planes, each step of which solves a mixture. Where
users' moves make the problem nonconvex, no one mixture may be enough. Then a search follows in
which each box has its own shares.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # loads scipy.optimize on first use
from threadpoolctl import threadpool_limits

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.checking import margin as check_margin
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import EarlierSearch, Progress
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.effort import Effort
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.heuristics.intercept import best_offset
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.shares import SharesSolver, best_mixture
from gsc_cvx.margin.program import MOST_DENSE_FEATURES
from gsc_cvx.margin.scaling import scaling_for
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import Budgets, StandardForm
from gsc_cvx.problem.margin import at_budget
from gsc_cvx.problem.projection import nearest_feasible
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.strategy import search
from gsc_cvx.search.subtree import Subtree

_MOST_MIXTURES = 200
_CONVERGED = 0.05  # of the tolerance: what better shares could still add to the bound
_LIMITS = Reason.TIME_LIMIT, Reason.INTERRUPTED, Reason.MEMORY_LIMIT


class _WorstIncumbent(Incumbent):
    """Gives each weight vector the intercept that is best under the worst budget."""

    def offer(self, coef: Array, hint: float = math.nan) -> bool:
        form, before = self.form, self._cost
        if not np.abs(coef).max() < 1e100:
            return False
        if math.isnan(hint):
            hint = best_offset(form, coef, form.centred.times(coef))
        intercept = form.centred.intercept_for(coef, hint) if form.has_intercept else 0.0
        coef, intercept = nearest_feasible(form.constraints, coef, intercept, form.has_intercept)
        margins, changes = form.margins(coef, intercept), [0.0]

        def objective(change: float) -> float:
            return form.objective(coef, intercept + change, margins + change * form.labels)

        if form.has_intercept:
            # The budgets' own best intercepts differ by no more than their moves do.
            reach = 1 + 2 * np.abs(form.gains(coef)).max()
            found = scipy.optimize.minimize_scalar(
                objective, bounds=(-reach, reach), options={"xatol": 1e-10}
            )
            changes.append(found.x)
        for change in changes:
            model = coef, intercept + change
            self._consider(*model, *check_margin.evaluate(form, *model))
        return self._cost < before


class WorstState(MarginState):
    """The best classifier under the worst budget, and the best certificate."""

    incumbent = _WorstIncumbent

    def certificate_of(self, solver: SubtreeSolver, tree: Subtree) -> MarginCertificate:
        alphas, shares = np.split(tree.duals.duals, [self.scaling.program.count], axis=1)
        certificate = self.scaling.tree_certificate(tree, Multipliers.of_dense(alphas), None)
        return replace(certificate, shares=shares)


def solve(
    form: StandardForm, control: Control, effort: Effort, solve_mixture: Callable[..., Attempt]
) -> Attempt:
    """The best classifier under the worst of the budgets, and its proof.

    Args:
        form: The problem.
        control: The limits.
        effort: How far to go.
        solve_mixture: Gives the `Attempt` for a mixture's form, a control and an effort.
    """
    state = WorstState(scaling_for(form.cost, form), control)
    mixtures = _Mixtures(state, solve_mixture)

    def steps(executor: Executor) -> None:
        earlier = state.earlier_tree
        if earlier is None or not np.ptp(earlier.certificate.shares, axis=0).any():
            mixtures.run(effort, earlier)
            earlier = None
        if effort is Effort.PROVE and not state.is_closed:
            with threadpool_limits(1):  # jobs run side by side
                _search_with_own_shares(state, executor, mixtures.shares, earlier)

    return state.run(steps)


class _Mixtures:
    """Kelley's method over the shares. Each model found is a plane above the mixtures' optima."""

    def __init__(self, state: WorstState, solve_mixture: Callable[..., Attempt]) -> None:
        self._state, self._form, self._solve_mixture = state, state.scaling.form, solve_mixture
        self.shares = np.full(self._form.repeats, 1 / self._form.repeats)
        self._models: list[Array] = []
        self._values: list[Array] = []  # each model's objective under each budget
        self._start = state.control.settings.start

    def run(self, effort: Effort, earlier: EarlierSearch | None) -> None:
        """Settle the shares with quick solves, and only then pay for a search under them."""
        state, quick = self._state, min(effort, Effort.DESCEND)
        now = quick if earlier is None else effort
        if earlier is not None:
            self.shares = earlier.certificate.shares[0] / earlier.certificate.shares[0].sum()
        for _ in range(_MOST_MIXTURES):
            shares = self.shares
            self._try(now, earlier)
            reached, earlier = min(shares @ values for values in self._values), None
            self.shares, combination, ceiling = best_mixture(np.array(self._values))
            self._offer(combination @ self._models)
            state.report()
            if state.is_closed:
                return
            state.control.check()
            if ceiling - reached > _CONVERGED * state.control.settings.tol * ceiling:
                now = quick
            elif now is effort or ceiling < state.cutoff:
                return
            else:
                self.shares, now = shares, effort

    def _try(self, effort: Effort, earlier: EarlierSearch | None) -> None:
        """Solve the mixture with the present shares, and take its model and its proof."""
        state, form = self._state, self._form
        budgets = Budgets(list(form.problem.budget.values), self.shares)
        mixture, control = at_budget(form.problem, form, budgets), self._control(earlier)
        attempt = self._solve_mixture(mixture, control, effort=effort)
        self._start = model = attempt.coef, attempt.intercept
        margins = form.margins(*model)
        losses = form.mean_losses(margins)
        self._models.append(np.append(*model))
        self._values.append(form.objective(*model, margins) - losses.max() + losses)
        state.offer_start()
        self._offer(self._models[-1])
        state.nodes += attempt.details.get("nodes", 0)
        bound = check_margin.proven_bound(mixture, attempt.certificate)
        state.take(self._for_all_budgets(attempt.certificate), bound)
        if attempt.stop.reason in _LIMITS and not state.is_closed:
            raise attempt.stop

    def _control(self, earlier: EarlierSearch | None) -> Control:
        """The limits of a mixture's solve, which reports and saves as a part of the whole."""
        state, outer = self._state, self._state.control

        def report(progress: Progress) -> bool:
            bound = max(progress.bound, state.lower)
            return outer.report(state.upper, min(bound, state.upper), state.nodes + progress.nodes)

        def save(attempt: Attempt) -> None:
            coef, intercept = state.model()
            certificate = self._for_all_budgets(attempt.certificate)
            assert outer.save is not None
            outer.save(Attempt(coef, intercept, certificate, attempt.stop))

        if earlier is not None:
            earlier = replace(earlier, certificate=self._for_mixture(earlier.certificate))
        changes: dict[str, Any] = {"start": self._start, "resume": earlier, "callback": report}
        control = Control(replace(outer.settings, tol=outer.settings.tol / 2, **changes))
        control.started, control.stop_flag = outer.started, outer.stop_flag
        control.save = save if outer.save else None
        return control

    def _offer(self, model: Array) -> None:
        coef = model[:-1]
        self._state.best.offer(coef, self._form.centred.score_at_centre(coef, model[-1]))

    def _mixture_rows(self) -> Array:
        """The problem's rows that the mixture has: it leaves out budgets without a share."""
        users, terms = self._form.X.shape[0], sum(len(each.levels) for each in self._form.terms)
        return np.flatnonzero(np.append(np.repeat(self.shares, users), np.ones(terms)))

    def _for_all_budgets(self, certificate: Any) -> MarginCertificate:
        rows = self._mixture_rows()[certificate.rows].astype(np.int32)
        shares = np.tile(self.shares, (len(certificate.starts) - 1, 1))
        return replace(certificate, rows=rows, shares=shares)

    def _for_mixture(self, certificate: MarginCertificate) -> MarginCertificate:
        kept = self._mixture_rows()
        is_kept = np.isin(certificate.rows, kept)
        return replace(
            certificate,
            starts=np.append(0, np.cumsum(is_kept))[certificate.starts],
            rows=np.searchsorted(kept, certificate.rows[is_kept]).astype(np.int32),
            values=certificate.values[is_kept],
            shares=np.empty((0, 0)),
        )


def _search_with_own_shares(
    state: WorstState, executor: Executor, shares: Array, earlier: EarlierSearch | None
) -> None:
    scaling, control = state.scaling, state.control
    control.check()
    if not scaling.program.movable:
        return
    if scaling.program.t > MOST_DENSE_FEATURES:
        raise Stop(Reason.FEATURE_LIMIT, features=MOST_DENSE_FEATURES)
    scaling.regularise(state.best.objective, control.settings.tol / 50)
    scaling.prepare_search(state.best.objective, earlier.certificate if earlier else None)
    program, solver = scaling.program, SharesSolver(scaling)
    cube = np.outer([-1.0, 1.0], np.ones(program.movable))
    dual = np.append(np.zeros(program.count), shares)
    tree = solver.first_tree(cube, dual, 0.0, scaling.cost.first_splits())
    if earlier is not None:
        outline = scaling.outline(earlier.certificate, earlier.bounds)
        alphas = scaling.multipliers(earlier.certificate).dense(0, program.count)
        duals = solver.pack(np.hstack([alphas, earlier.certificate.shares])[outline.duals])
        tree = Subtree(cube, outline.kinds, outline.numbers, outline.bounds, duals)
    search(state, executor, solver, tree)
