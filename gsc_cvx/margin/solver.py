"""The strategic SVM from start to end: relax, descend, then search."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial, singledispatch

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.checking import margin as check_margin
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.factored import Factored
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.margin import worst_case
from gsc_cvx.margin.costs import quadratic
from gsc_cvx.margin.effort import Effort
from gsc_cvx.margin.heuristics.subsample import subsample
from gsc_cvx.margin.lasso_slack import SlackTooLarge, lasso_slack
from gsc_cvx.margin.program import MOST_DENSE_FEATURES, Solution
from gsc_cvx.margin.relaxation.solvers import for_wide_solver, load_kernels, relax
from gsc_cvx.margin.scaling import Scaling, scaling_for
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import FittedCost, Quadratic, StandardForm

_NULL_NOTE = (
    "The classifier leans on users' own moves, not on their features: part of its weight lies "
    "along a direction in which the data does not vary."
)
_SLOW_ENTRIES = 2**18  # of a program whose relaxation a time limit may well cut short
_SAMPLE_SHARE, _SAMPLE_SECONDS = (
    1 / 3,
    60,
)  # of the time left, and at most, for descents on a sample


def solve_globally(form: StandardForm, control: Control, effort: Effort = Effort.PROVE) -> Attempt:
    """The best classifier and its proof, or as near to both as the limits and `effort` allow."""
    if form.is_worst:
        return worst_case.solve(form, control, effort, solve_globally)
    return solve_for_cost(form.cost, form, control, effort)


@singledispatch
def solve_for_cost(
    cost: FittedCost, form: StandardForm, control: Control, effort: Effort
) -> Attempt:
    """`solve_globally` for the costs in `margin.costs`. One of another shape registers its own."""
    state = MarginState(Scaling(form), control)

    def steps(executor: Executor) -> None:
        if isinstance(form.X, ChunkedRows) and not form.is_hard and effort > Effort.RELAX:
            _descend_on_sample(state)  # first, as the passes may use up the time
        _relax_and_search(state, executor, effort)

    return state.run(steps)


solve_for_cost.register(Quadratic, quadratic.solve)


def round_relaxation(
    form: StandardForm, control: Control, coef: Array, t: Array, alpha: Array, shares: Array
) -> Attempt:
    """Another solver's relaxed answer as a real classifier, with that solver's α as certificate."""
    scaling = scaling_for(form.cost, form)
    state = (worst_case.WorstState if form.is_worst else MarginState)(scaling, control)
    program = scaling.program

    def steps(executor: Executor) -> None:
        if form.is_worst or not scaling.is_homogeneous:
            _take_as_found(state, coef, alpha, shares)
            raise Stop(Reason.INTERRUPTED if control.stop_flag[0] else Reason.RELAXATION_ONLY)
        feasible = np.clip(
            alpha if scaling.kept is None else alpha[scaling.kept], 0, program.limits
        )
        value, x = _proven_value(state, feasible), scaling.point(coef, 0.0)
        is_inside = (x[program.t : program.b] < t * scaling.scale * (1 - 1e-6)).any()
        x[program.t : program.b] = t * scaling.scale
        if scaling.is_hard:
            # The cone program's weights have norm 1; this program's have the margin's size.
            x *= math.sqrt(-2 * value) / scaling.scale
        relaxed = Solution(x, feasible, value)
        _take_relaxed(state, relaxed)
        if not state.is_closed and is_inside:
            _search(state, executor, relaxed, prove=False)
        raise Stop(Reason.INTERRUPTED if control.stop_flag[0] else Reason.RELAXATION_ONLY)

    return state.run(steps)


def bound_by_relaxation(form: StandardForm, control: Control) -> MarginCertificate:
    """The certificate of the convex relaxation alone."""
    certificate = solve_globally(form, control, effort=Effort.RELAX).certificate
    assert isinstance(certificate, MarginCertificate)
    return certificate


def _take_as_found(state: MarginState, coef: Array, alpha: Array, shares: Array) -> None:
    """Take another solver's weights and α as they are, with no descent from them."""
    scaling = state.scaling
    state.best.offer(coef)
    scaling.prepare_search(state.best.objective, None)
    alpha = np.maximum(alpha if scaling.kept is None else alpha[scaling.kept], 0)
    certificate = scaling.certificate(alpha)
    if scaling.form.is_worst:
        certificate = replace(certificate, shares=shares[None])
    with suppress(InvalidCertificate):  # as when the solver has failed
        state.take(certificate, check_margin.proven_bound(scaling.form, certificate))


def _relax_and_search(state: MarginState, executor: Executor, effort: Effort) -> None:
    relaxed = _relax(state, executor)
    _take_relaxed(state, relaxed)
    scaling, stated = state.scaling, state.scaling.program
    while not state.is_closed:  # again whenever a better model calls for less slack in a lasso
        scaling.program = stated
        state.slack = lasso_slack(scaling, state.best, state.control.settings.tol)
        with suppress(SlackTooLarge):
            if state.slack is not None:
                scaling.program = state.slack.program
                relaxed = _relax(state, executor)
                _take_relaxed(state, relaxed)
            if not state.is_closed and effort > Effort.RELAX:
                _search(state, executor, relaxed, prove=effort is Effort.PROVE)
            return


def _relax(state: MarginState, executor: Executor) -> Solution:
    """The optimum with φ(w) ≤ t."""
    scaling, start = state.scaling, state.control.settings.start
    program, cost = scaling.program, scaling.cost
    if cost.has_cone:
        guess = scaling.point(*start) if start and start[0].any() else None
        load_kernels(program, state.control)
        return executor.run_anytime(partial(relax, program, guess), program.count * program.size**2)
    if wide := for_wide_solver(program, cost.cone, scaling.is_convex, state.control.settings.tol):
        found = executor.run_anytime(partial(relax, wide, None))
        _take_relaxed(state, found)
        if state.is_closed or program.is_very_wide:
            return found
    from gsc_cvx.margin.global_search import relax_by_active_set

    if (
        program.is_svm
        and not program.is_very_wide
        and (relaxed := relax_by_active_set(state, executor))
    ):
        return relaxed
    found = executor.run_anytime(partial(relax, cost.relaxation(program), None))
    return Solution(found.x[: program.size], found.alpha[: program.count], found.value)


def _take_relaxed(state: MarginState, relaxed: Solution) -> None:
    state.offer_start()
    state.offer(relaxed.x)
    if state.scaling.is_hard:
        _take_hard_dual(state, relaxed)
    elif state.scaling.form.penalty.lasso and state.scaling.is_regularised:
        is_enough = state.slack is None and relaxed.without_ridge >= state.cutoff
        value = relaxed.without_ridge if is_enough else _proven_value(state, relaxed.alpha)
        state.take_dual(relaxed.alpha, value)
    else:
        state.take_dual(relaxed.alpha, relaxed.value)
    if not state.is_closed and state.scaling.program.count * len(relaxed.x) > _SLOW_ENTRIES:
        for x in relaxed.iterates:  # or a shorter time limit could have given a better model
            state.offer(x)
    if not state.is_exact:
        free = state.scaling.cost.free_model(state.scaling.program, relaxed.x, state.control.check)
        if free is not None and state.offer(free):
            state.notes.append(_NULL_NOTE)
    state.report()


def _take_hard_dual(state: MarginState, relaxed: Solution) -> None:
    """For a margin that is small beside the data, only the checker can tell which α will do."""
    scaling, alpha = state.scaling, relaxed.alpha
    state.take_dual(alpha, _proven_value(state, alpha))
    is_small = scaling.objective(state.lower) < 1e-3 * scaling.scale
    if is_small and not state.is_closed and scaling.program.size <= MOST_DENSE_FEATURES:
        from gsc_cvx.margin.relaxation.dual_polish import sharper_duals

        for sharper in sharper_duals(scaling.program, relaxed.x, alpha, scaling.offset):
            state.take_dual(sharper, _proven_value(state, sharper))


def _proven_value(state: MarginState, alpha: Array) -> float:
    scaling = state.scaling
    return scaling.value(check_margin.proven_bound(scaling.form, scaling.certificate(alpha)))


def _descend_on_sample(state: MarginState, alpha: Array | None = None) -> None:
    """Offer the best model that local descents find for a sample of the rows."""
    form, settings = state.scaling.form, state.control.settings
    seconds = min(max(_SAMPLE_SHARE * state.control.remaining, 0), _SAMPLE_SECONDS)
    control = Control(replace(settings, time_limit=seconds, callback=None, resume=None))
    part = MarginState(Scaling(subsample(form, alpha, settings.seed)), control)
    found = part.run(partial(_relax_and_search, part, effort=Effort.DESCEND))
    state.best.offer(found.coef, form.centred.score_at_centre(found.coef, found.intercept))
    if found.stop.reason is Reason.INTERRUPTED:
        raise found.stop


def _search(state: MarginState, executor: Executor, relaxed: Solution, prove: bool) -> None:
    """Go beyond the relaxation, if the data allows that."""
    from gsc_cvx.margin import global_search

    scaling = state.scaling
    state.control.check()
    if isinstance(scaling.form.X, ChunkedRows):
        if scaling.is_hard:
            _descend_on_sample(state, relaxed.alpha)
        raise Stop(Reason.CHUNKED_DATA)
    is_too_wide = scaling.program.movable > MOST_DENSE_FEATURES
    if (is_too_wide or isinstance(scaling.program.tail, Factored)) and scaling.is_convex:
        return  # the relaxation is the problem, so a search would only meet the same rounding
    if is_too_wide:
        raise Stop(Reason.MOVABLE_LIMIT, features=MOST_DENSE_FEATURES)
    if scaling.program.movable:
        global_search.go_beyond(state, executor, relaxed, prove)
    elif exact := global_search.relax_by_active_set(state, executor, must_wait=True):
        _take_relaxed(state, exact)  # the problem is convex, and only its last digits were missing
