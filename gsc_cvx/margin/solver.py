"""The strategic SVM from start to end: relax, descend, then search."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.jit.background import Family
from gsc_cvx.margin.bnb.handover import is_compiled, search_plainly
from gsc_cvx.margin.bnb.reference import ReferenceSearch
from gsc_cvx.margin.heuristics.spectral_starts import MOST_DENSE_FEATURES, null_direction
from gsc_cvx.margin.heuristics.subsample import subsample
from gsc_cvx.margin.program import Solution
from gsc_cvx.margin.relaxation.continuation import Continuation
from gsc_cvx.margin.relaxation.polyhedral import relax_by_rows
from gsc_cvx.margin.relaxation.solvers import load_kernels, relax
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import Array

_NULL_NOTE = (
    "The classifier leans on users' own moves, not on their features: part of its weight lies "
    "along a direction in which the data does not vary."
)
_SLOW_ENTRIES = 2**18  # of a program whose relaxation a time limit may well cut short
_UNEVEN = 1e3  # a ratio of the features' sizes that is worth naming


def solve_globally(
    form: StandardForm, control: Control, continuation: Continuation | None = None
) -> Attempt:
    """The best classifier and its proof, or as near to both as the limits allow."""
    continuation = continuation or Continuation(1)

    def steps(state: SolverState, executor: Executor) -> None:
        if continuation.extend(state, executor):
            state.report()
            return
        if isinstance(form.X, ChunkedRows) and not form.is_hard:
            _descend_on_sample(state)  # first, as the passes may use up the time
        relaxed = _relax(state, executor)
        if not state.is_closed:
            _beyond_relaxation(state, executor, relaxed, prove=True)

    state = SolverState(Scaling(form, continuation.scaling), control)
    attempt = _run(state, steps)
    continuation.note(state)
    return attempt


def round_relaxation(
    form: StandardForm, control: Control, coef: Array, t: Array, alpha: Array
) -> Attempt:
    """Another solver's relaxed answer as a real classifier, with that solver's α as certificate."""

    def steps(state: SolverState, executor: Executor) -> None:
        scaling = state.scaling
        kept = alpha if scaling.kept is None else alpha[scaling.kept]
        feasible = np.clip(kept, 0, scaling.program.limits)
        value = _proven_value(state, feasible)
        x = scaling.point(coef, 0.0)
        x[scaling.program.t : scaling.program.b] = t * scaling.scale
        if scaling.is_hard:
            # The cone program's weights have norm 1; this program's have the margin's size.
            x *= math.sqrt(-2 * value) / scaling.scale
        relaxed = Solution(x, feasible, value)
        _take_relaxed(state, executor, relaxed)
        is_inside = scaling.dual_norm(x) < x[scaling.program.t] * (1 - 1e-6)
        if not state.is_closed and (is_inside or scaling.is_box):
            _beyond_relaxation(state, executor, relaxed, prove=False)
        raise Stop(Reason.INTERRUPTED if control.stop_flag[0] else Reason.RELAXATION_ONLY)

    return _run(SolverState(Scaling(form), control), steps)


def bound_by_relaxation(form: StandardForm, control: Control) -> MarginCertificate:
    """The certificate of the convex relaxation alone."""
    attempt = _run(SolverState(Scaling(form), control), _relax)
    assert isinstance(attempt.certificate, MarginCertificate)
    return attempt.certificate


def _run(state: SolverState, steps: Callable[[SolverState, Executor], object]) -> Attempt:
    try:
        with Executor(state.control) as executor:
            steps(state, executor)
    except Stop as stop:
        return state.attempt(stop)
    except KeyboardInterrupt:
        return state.attempt(Stop(Reason.INTERRUPTED))
    return state.attempt(_rounding_stop(state))


def _rounding_stop(state: SolverState) -> Stop:
    form = state.scaling.form
    if form.is_hard and state.best.objective <= 0:
        return Stop(Reason.NO_POSITIVE_MARGIN)
    sizes = form.geometry.plain_sizes(form.centred.radius)
    ends = [sizes.argmax(), np.where(sizes > 0, sizes, np.inf).argmin()]
    if sizes[ends[0]] <= _UNEVEN * sizes[ends[1]]:
        return Stop(Reason.ROUNDING)
    columns = np.append(form.geometry.movable, form.geometry.immutable)[ends].tolist()
    widest, narrowest = (form.feature_names[j] if form.feature_names else j for j in columns)
    ratio = sizes[ends[0]] / sizes[ends[1]]
    return Stop(Reason.UNEVEN_FEATURES, widest=widest, narrowest=narrowest, ratio=ratio)


def _relax(state: SolverState, executor: Executor) -> Solution:
    scaling, start = state.scaling, state.control.settings.start
    program = scaling.program
    is_polyhedral = scaling.is_box or (scaling.q != 2 and program.movable > 1)
    if is_polyhedral and program.t > MOST_DENSE_FEATURES:
        raise Stop(Reason.FEATURE_LIMIT, features=MOST_DENSE_FEATURES)
    if is_polyhedral and program.is_svm and not scaling.is_box and is_compiled(state):
        from gsc_cvx.margin.bnb.nonconvex import relax_polyhedral

        relaxed = relax_polyhedral(state, executor)
    elif is_polyhedral:
        relaxed = executor.run_anytime(partial(relax_by_rows, program, scaling.q))
    else:
        guess = scaling.point(*start) if start and start[0].any() else None
        load_kernels(program, state.control)
        flops = program.count * program.size**2
        relaxed = executor.run_anytime(partial(relax, program, guess), flops)
    _take_relaxed(state, executor, relaxed)
    return relaxed


def _take_relaxed(state: SolverState, executor: Executor, relaxed: Solution) -> None:
    state.offer_start()
    state.offer(relaxed.x)
    if state.scaling.is_hard:
        _take_hard_dual(state, relaxed)
    else:
        state.take_dual(relaxed.alpha, relaxed.value)
    if not state.is_closed and state.scaling.program.count * len(relaxed.x) > _SLOW_ENTRIES:
        for x in relaxed.iterates:  # or a shorter time limit could have given a better model
            state.offer(x)
    if not (state.is_exact or state.scaling.is_box):
        _fill_null_direction(state, executor, relaxed.x)
    state.report()


def _take_hard_dual(state: SolverState, relaxed: Solution) -> None:
    """For a margin that is small beside the data, only the checker can tell which α will do."""
    scaling, alpha = state.scaling, relaxed.alpha
    state.take_dual(alpha, _proven_value(state, alpha))
    is_small = scaling.objective(state.lower) < 1e-3 * scaling.scale
    if is_small and not state.is_closed and scaling.program.size <= MOST_DENSE_FEATURES:
        from gsc_cvx.margin.relaxation.dual_polish import sharper_duals

        for sharper in sharper_duals(scaling.program, relaxed.x, alpha, scaling.offset):
            state.take_dual(sharper, _proven_value(state, sharper))


def _proven_value(state: SolverState, alpha: Array) -> float:
    scaling = state.scaling
    return scaling.value(check_margin.proven_bound(scaling.form, scaling.certificate(alpha)))


def _fill_null_direction(state: SolverState, executor: Executor, x: Array) -> None:
    """Bring ‖w‖₂ up to t along a direction that changes no row's score."""
    scaling, program = state.scaling, state.scaling.program
    weights, t = x[: program.movable], x[program.t]
    if scaling.q != 2 or not program.movable or scaling.dual_norm(x) > t * (1 - 1e-6):
        return
    if (direction := null_direction(program, executor.control.check)) is not None:
        along, filled = weights @ direction, x.copy()
        step = math.sqrt(t**2 - weights @ weights + along**2) - along
        filled[: program.movable] += direction * step
        if state.offer(filled):
            state.notes.append(_NULL_NOTE)


def _descend_on_sample(state: SolverState, alpha: Array | None = None) -> None:
    """Offer the best model that local descents find for a sample of the rows."""

    def steps(part: SolverState, executor: Executor) -> None:
        inside = _relax(part, executor)
        if not part.is_closed:
            _beyond_relaxation(part, executor, inside, prove=False)

    form, settings = state.scaling.form, state.control.settings
    sample, seconds = subsample(form, alpha, settings.seed), min(state.control.remaining / 3, 60)
    control = Control(replace(settings, time_limit=max(seconds, 0), callback=None, resume=None))
    found = _run(SolverState(Scaling(sample), control), steps)
    state.best.offer(found.coef, form.centred.score_at_centre(found.coef, found.intercept))
    if found.stop.reason is Reason.INTERRUPTED:
        raise found.stop


def _beyond_relaxation(
    state: SolverState, executor: Executor, relaxed: Solution, prove: bool
) -> None:
    """Hand over to the search that suits the loss and the cost."""
    scaling, control = state.scaling, state.control
    control.check()
    if isinstance(scaling.form.X, ChunkedRows):
        if scaling.is_hard:
            _descend_on_sample(state, relaxed.alpha)
        raise Stop(Reason.CHUNKED_DATA)
    if scaling.program.t > MOST_DENSE_FEATURES:
        raise Stop(Reason.FEATURE_LIMIT, features=MOST_DENSE_FEATURES)
    if scaling.is_box:
        from gsc_cvx.margin.bnb.signs import SignSearch

        return SignSearch(state, executor, relaxed).run(prove)
    if math.isfinite(state.best.objective):
        scaling.regularise(state.best.objective, control.settings.tol / 50)
    if scaling.program.losses is None:
        from gsc_cvx.margin.bnb.nonconvex import solve_nonconvex

        if not search_plainly(state, relaxed.x, prove):
            solve_nonconvex(state, executor, relaxed, prove)
    elif scaling.form.loss.is_smooth and scaling.q != np.inf and scaling.program.movable:
        from gsc_cvx.margin.smooth.search import search_smooth

        if not search_plainly(state, relaxed.x, prove, Family.SMOOTH):
            search_smooth(state, executor, relaxed.x, prove)
            if prove and not state.is_closed:  # Newton steps stall where a loss has no curvature
                ReferenceSearch(state, relaxed.x).run()
    else:
        ReferenceSearch(state, relaxed.x).run(prove=prove)
