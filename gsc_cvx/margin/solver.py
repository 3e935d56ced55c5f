"""The strategic SVM from start to end: relax, descend, then search."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gsc_cvx.certificate import MarginCertificate, Status
from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.control.attempt import Attempt, Settings
from gsc_cvx.control.executor import Crew, Halt
from gsc_cvx.margin.heuristics.spectral_starts import MOST_DENSE_FEATURES, null_direction
from gsc_cvx.margin.relaxation.continuation import Trail
from gsc_cvx.margin.relaxation.interior_point import Relaxed
from gsc_cvx.margin.relaxation.working_set import compile_kernels, relax
from gsc_cvx.margin.scaling import Translation
from gsc_cvx.margin.state import Standing
from gsc_cvx.problem import HardMarginProblem, SoftMarginProblem
from gsc_cvx.problem.validation import Array

_NULL_NOTE = (
    "The classifier leans on users' own moves, not on their features: part of its weight lies "
    "along a direction in which the data does not vary."
)
_LOOSE_ADVICE = 'This method bounds by the convex relaxation only; method="auto" closes the gap.'
_ROUNDING_ADVICE = "Rounding limits what can be proven here; raise tol."
_UNSEPARATED_ADVICE = (
    "The search found no positive margin, and rounding keeps it from proving that there is none. "
    "The soft-margin problem has an answer for such data."
)
_UNEVEN = 1e3  # a ratio of the features' sizes that is worth naming


def solve_globally(
    problem: HardMarginProblem | SoftMarginProblem, settings: Settings, trail: Trail | None = None
) -> Attempt:
    """The best classifier and its proof, or as near to both as the limits allow."""
    trail = trail or Trail(1)

    def steps(standing: Standing, crew: Crew) -> None:
        if trail.extend(standing, crew):
            standing.report()
            return
        relaxed = _relax(standing, crew)
        if not standing.is_closed:
            _beyond_relaxation(standing, crew, relaxed, prove=True)

    standing = Standing(Translation(problem, trail.translation), settings)
    attempt = _run(standing, steps)
    trail.note(standing)
    return attempt


def round_relaxation(
    problem: HardMarginProblem | SoftMarginProblem,
    settings: Settings,
    coef: Array,
    reach: float,
    alpha: Array,
) -> Attempt:
    """Another solver's relaxed answer as a real classifier, with that solver's α as certificate."""

    def steps(standing: Standing, crew: Crew) -> None:
        translation = standing.translation
        kept = alpha if translation.kept is None else alpha[translation.kept]
        feasible = np.clip(kept, 0, translation.hinges.caps)
        value = _proven_value(standing, feasible)
        x = translation.point(coef, 0.0)
        x[translation.hinges.t] = reach * translation.scale
        if translation.is_hard:
            # The cone program's weights have norm 1; this program's have the margin's size.
            x *= math.sqrt(-2 * value) / translation.scale
        relaxed = Relaxed(x, feasible, value)
        _take_relaxed(standing, crew, relaxed)
        if not standing.is_closed and translation.reach(x) < x[translation.hinges.t] * (1 - 1e-6):
            _beyond_relaxation(standing, crew, relaxed, prove=False)
        raise Halt(Status.UNPROVEN, _LOOSE_ADVICE)

    return _run(Standing(Translation(problem), settings), steps)


def bound_by_relaxation(
    problem: HardMarginProblem | SoftMarginProblem, settings: Settings
) -> MarginCertificate:
    """The certificate of the convex relaxation alone."""
    attempt = _run(Standing(Translation(problem), settings), _relax)
    assert isinstance(attempt.certificate, MarginCertificate)
    return attempt.certificate


def _run(standing: Standing, steps: Callable[[Standing, Crew], object]) -> Attempt:
    try:
        with Crew(standing.settings) as crew:
            steps(standing, crew)
    except Halt as halt:
        return standing.attempt(halt.ending, halt.advice)
    except KeyboardInterrupt:
        return standing.attempt(Status.INTERRUPTED)
    return standing.attempt(advice=_rounding_advice(standing))


def _rounding_advice(standing: Standing) -> str:
    problem = standing.translation.problem
    is_unseparated = standing.translation.is_hard and standing.best.objective <= 0
    advice = _UNSEPARATED_ADVICE if is_unseparated else _ROUNDING_ADVICE
    sizes = problem._geometry.plain_sizes(problem._centred.radius)
    if (spread := sizes.max() / sizes[sizes > 0].min(initial=np.inf)) > _UNEVEN:
        advice += (
            f" The widest feature spans {spread:.0e} times the narrowest. Standardised features"
            " are easier to prove, though they change what a move costs."
        )
    return advice


def _relax(standing: Standing, crew: Crew) -> Relaxed:
    translation, start = standing.translation, standing.settings.start
    hinges = translation.hinges
    if translation.q != 2 and hinges.movable > 1:
        from gsc_cvx.margin.bnb.nonconvex import relax_polyhedral

        relaxed = relax_polyhedral(standing, crew)
    else:
        guess = translation.point(*start) if start and start[0].any() else None
        crew.off_the_clock(partial(compile_kernels, hinges))
        relaxed = crew.run_anytime(partial(relax, hinges, guess))
    _take_relaxed(standing, crew, relaxed)
    return relaxed


def _take_relaxed(standing: Standing, crew: Crew, relaxed: Relaxed) -> None:
    standing.offer_start()
    standing.offer(relaxed.x)
    if standing.translation.is_hard:
        _take_hard_dual(standing, relaxed.alpha)
    else:
        standing.take_dual(relaxed.alpha, relaxed.value)
    if not standing.is_exact:
        _fill_null_direction(standing, crew, relaxed.x)
    standing.report()


def _take_hard_dual(standing: Standing, alpha: Array) -> None:
    """Near a margin of zero, only the checker can tell which α is good enough."""
    translation = standing.translation
    standing.take_dual(alpha, _proven_value(standing, alpha))
    nearly_zero = translation.objective(standing.lower) < 1e-5 * translation.scale
    if nearly_zero and not standing.is_closed and translation.hinges.size <= MOST_DENSE_FEATURES:
        from gsc_cvx.margin.relaxation.dual_polish import sharper_duals

        for sharper in sharper_duals(translation.hinges, alpha, translation.shift):
            standing.take_dual(sharper, _proven_value(standing, sharper))


def _proven_value(standing: Standing, alpha: Array) -> float:
    translation = standing.translation
    return translation.value(
        check_margin.proven_bound(translation.problem, translation.certificate(alpha))
    )


def _fill_null_direction(standing: Standing, crew: Crew, x: Array) -> None:
    """Bring ‖w‖₂ up to t along a direction that changes no row's score."""
    translation, hinges = standing.translation, standing.translation.hinges
    weights, t = x[: hinges.movable], x[hinges.t]
    if translation.q != 2 or not hinges.movable or translation.reach(x) > t * (1 - 1e-6):
        return
    if (direction := null_direction(hinges, crew.check_clock)) is not None:
        along = weights @ direction
        filled = x.copy()
        filled[: hinges.movable] += direction * (
            math.sqrt(t**2 - weights @ weights + along**2) - along
        )
        if standing.offer(filled):
            standing.notes.append(_NULL_NOTE)


def _beyond_relaxation(standing: Standing, crew: Crew, relaxed: Relaxed, prove: bool) -> None:
    crew.check_clock()
    # numba takes half a second to import, which a convex problem can do without.
    from gsc_cvx.margin.bnb.nonconvex import solve_nonconvex

    solve_nonconvex(standing, crew, relaxed, prove)
