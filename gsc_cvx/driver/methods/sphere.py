"""The exact methods for least squares on a sphere, and so for Stackelberg regression."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import norm

from gsc_cvx.certificate import Certificate, Findings, Refusal, SphereCertificate, Status
from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.certificate.sphere.floor import is_near_limit, rounding_level
from gsc_cvx.certificate.sphere.free import FreeColumns
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.certificate.sphere.pole import sole_minimum_at_pole
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.checking import examine
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.methods import mixture
from gsc_cvx.driver.methods.unmoved import with_warning
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.problem.reduction.scls import model_at, point_of
from gsc_cvx.sphere import eigen, krylov

_CONIC = ("socp", "sdp", "bisection", "clarabel", "ecos", "scs")
_NEAR_POLE = 1 - 1e-5
_MOST_STEPS = 20_000
_SMALL_ORDER = 200
_SMALL_ENTRIES = 2**22


def names(form: object) -> tuple[str, ...]:
    """The methods that solve this problem."""
    if isinstance(form, Mixture):
        return "auto", "eigen"
    return ("auto", "eigen", "krylov", *_CONIC) if isinstance(form, Reduction) else ()


def run(form: Any, method: str, control: Control) -> Attempt:
    """Run one of `names(form)`. None of them needs a start, but a better one is kept."""
    form.deadline.set(control.remaining)
    is_mixture = isinstance(form, Mixture)
    attempt = mixture.search(form, control) if is_mixture else _search(form, method, control)
    if form.deadline.was_missed and attempt.stop.status is Status.UNPROVEN:
        attempt = replace(attempt, stop=Stop(Reason.TIME_LIMIT))
    if (start := control.settings.start) is not None:
        attempt = _no_worse_than(form, attempt, *start, tol=control.settings.tol)
    return with_warning(form, attempt)


def _search(form: Reduction, method: str, control: Control) -> Attempt:
    if method == "auto":
        return _solve_by_shape(form, control)
    if method == "eigen":
        return _solve_directly(form, control)
    if method == "krylov":
        return _solve_by_krylov(form, control, _MOST_STEPS)
    from gsc_cvx.conic import regression

    _require_room(form, method, gram_bytes(form), control)
    certificate, reason = regression.solve_conic(form, method, control)
    return attempt_from(form, certificate, Stop(reason))


def _no_worse_than(
    form: Reduction | Mixture, attempt: Attempt, coef: Array, intercept: float, *, tol: float
) -> Attempt:
    """`attempt` if it is proven or the better model; else this model, with the better bound."""
    found = _examine(form, attempt)
    if found.status(tol).is_proven:
        return attempt
    if not isinstance(form, Scls | Mixture):
        coef, intercept = model_at(form, point_of(form, coef))  # onto the sphere
    start = replace(attempt, coef=coef, intercept=intercept)
    at_start = _examine(form, start)
    if at_start.objective >= found.objective:
        return attempt
    if isinstance(form, Mixture):
        return start
    own = replace(start, certificate=certificate_at(form, coef))
    return own if _examine(form, own).bound > at_start.bound else start


def certificate_at(form: Reduction | Mixture, coef: Array) -> Certificate:
    """The certificate that follows from anyone's weights.

    The multiplier is the one that leaves the least of the gradient unexplained. A mixture's
    certificate does not follow from any model, so it is searched for.
    """
    if isinstance(form, Mixture):
        control = Control(Settings(time_limit=max(form.deadline.end - time.perf_counter(), 0.0)))
        return mixture.search(form, control).certificate
    point = point_of(form, coef)
    slope = form.lift_adjoint(form.residual(form.point_columns(point)[0]).gradient)
    return SphereCertificate(point, -float(slope @ point))


def attempt_from(
    form: Reduction, certificate: SphereCertificate, stop: Stop | None = None, **fields: Any
) -> Attempt:
    """The model for a solver's point of the sphere."""
    point = certificate.point
    if isinstance(form, Scls) and form.size > 1 and point[-1] > _NEAR_POLE:
        if found := sole_minimum_at_pole(form):
            certificate = SphereCertificate(form.pole, found[0])
            point = _near_limit(form, *found)
        elif norm(point[:-1]) < 1e-60:
            point = _beside_pole(form, certificate.multiplier, (ROUNDING * form.right_norm) ** 2)
    return Attempt(*model_at(form, point), certificate, stop or _rounding_stop(form), **fields)


def _near_limit(form: Scls, multiplier: float, limit: float) -> Array:
    """A point with a finite model that the checker finds as good as the pole."""
    excess = 1e-10 * limit
    if excess >= 1e-14 * form.right_norm**2:
        return _beside_pole(form, multiplier, excess)
    # The limit is all but 0. Labels of very unlike size need larger weights than others do.
    for share in 1e-14, 1e-20, 1e-26:
        excess = max(1e-10 * limit, share * form.right_norm**2)
        point = _beside_pole(form, multiplier, excess)
        prices = np.array([form.gamma])
        if is_near_limit(form, *model_at(form, point), prices, limit + 4 * excess, limit):
            break
    return point


def _beside_pole(form: Scls, multiplier: float, excess: float) -> Array:
    """A point whose objective is within about `excess` of the pole's."""
    curvature = form.norms[:-1] @ form.norms[:-1] + abs(multiplier)
    angle = min(math.sqrt(excess / curvature) if excess and curvature else 1, 1e-4)
    return np.append(np.full(form.size - 1, angle / math.sqrt(form.size - 1)), math.cos(angle))


def _rounding_stop(form: Reduction) -> Stop:
    free = form.free
    if len(free.dropped) and free.doubtful is not None:
        return Stop(Reason.DEPENDENT_COLUMN, column=mixture.column_name(form, free.doubtful))
    return Stop(Reason.ILL_CONDITIONED)


def _solve_by_shape(form: Reduction, control: Control) -> Attempt:
    """Directly where that is cheap. Otherwise by Krylov steps, and directly if those fail."""
    design, order = form.design, min(form.design.rows, form.size)
    is_dense = design.entries >= design.rows * design.width
    fits = _direct_bytes(form) <= control.max_memory
    if not is_dense and _is_wide(form):
        fits &= design.rows * design.width <= _SMALL_ENTRIES
    if fits and (design.is_tall or order <= _SMALL_ORDER):
        return _solve_directly(form, control)
    # By this many steps on dense data, a direct solve would have been done.
    most_steps = max(order // 4, 100) if fits and is_dense else _MOST_STEPS
    return _solve_by_krylov(form, control, most_steps, may_give_up=fits)


def _solve_directly(form: Reduction, control: Control) -> Attempt:
    _require_room(form, "eigen", _direct_bytes(form), control)
    if _is_wide(form):
        return attempt_from(form, eigen.solve_by_singular_vectors(form))
    certificate, is_accurate = eigen.solve_by_eigenvectors(form)
    first = attempt_from(form, certificate)
    if is_accurate or _is_sharp(form, first) or control.remaining <= 0:
        return first
    refined = attempt_from(form, eigen.solve_by_singular_vectors(form))
    best = min(refined, first, key=lambda attempt: _rank(form, attempt))
    if isinstance(form, Scls) and isinstance(form.design, InMemory):
        return _with_light_rows_fitted(form, form.design, best)
    return best


def _with_light_rows_fitted(form: Scls, design: InMemory, attempt: Attempt) -> Attempt:
    """An exact fit must fit every row, but those of tiny weight are lost in the others' rounding.

    Such a fit is the same at any positive weights, so it is sought again at equal ones.
    """
    if design.weights is None or _is_sharp(form, attempt):
        return attempt
    if _examine(form, attempt).objective > rounding_level(form) ** 2:
        return attempt
    X, *extras, weights = design.map_rows(lambda *given: given)[0]
    level = type(design)(X, extras, np.sign(weights), form.has_intercept)
    try:
        free = FreeColumns(level, form.geometry.immutable, form.has_intercept)
        equal = Scls(free, form.geometry, form.gamma)
    except Refusal:  # only its weights kept the data within range
        return attempt
    found = attempt_from(equal, eigen.solve_by_singular_vectors(equal))
    other = replace(attempt, coef=found.coef, intercept=found.intercept)
    return other if _is_sharp(form, other) else attempt


def _solve_by_krylov(
    form: Reduction, control: Control, most_steps: int, *, may_give_up: bool = False
) -> Attempt:
    for may_round in True, False:
        solver = krylov.KrylovSolver(form, control, most_steps, may_round)
        attempt = _krylov_attempt(form, solver, found := solver.solve())
        if not solver.is_rounded or solver.reason or not solver.is_converged:
            break
        if _is_sharp(form, attempt):
            return attempt
    if solver.reason or (solver.is_converged and not solver.may_be_hard):
        return attempt
    # On a point that is known to be poor, the checker would try all its factorisations in vain.
    if not solver.has_fit_inside and _is_sharp(form, attempt):
        return attempt
    # A tall problem's hard case is found sooner directly; a wide one's is only a null vector.
    is_worth_trying = not may_give_up or (solver.is_converged and _is_wide(form))
    if solver.may_be_hard and is_worth_trying:
        attempt = _krylov_attempt(form, solver, solver.solve_hard_case(found))
        if not may_give_up or solver.reason or _is_sharp(form, attempt):
            return attempt
    work = form.design.gram_flops + 10 * min(form.design.rows, form.size) * form.size**2
    return _solve_directly(form, control) if may_give_up and form.deadline.allows(work) else attempt


def _krylov_attempt(
    form: Reduction, solver: krylov.KrylovSolver, certificate: SphereCertificate
) -> Attempt:
    details: dict[str, float] = {"steps": solver.steps}
    stop = None
    if solver.reason:
        stop = Stop(solver.reason)
    elif not solver.is_converged:
        stop = Stop(Reason.KRYLOV_STALLED)
    elif certificate.multiplier < 0 and not form.design.has_gram:
        bound, chance = solver.probable_bound(), krylov.FAILURE_PROBABILITY
        details |= {"probable_bound": bound, "failure_probability": chance}
        stop = Stop(Reason.NEGATIVE_MULTIPLIER, chance=chance, bound=bound)
    return attempt_from(form, certificate, stop, details=details)


def _require_room(form: Reduction, method: str, needed: float, control: Control) -> None:
    """Refuse a dense method before it allocates more than it may."""
    if needed > control.max_memory:
        need = "too much memory" if math.isinf(needed) else f"about {needed / 2**30:.2g} GiB"
        other = "" if math.isinf(needed) else f", or raise {option('max_memory')}"
        raise InvalidInput(
            f"method {method!r} works on dense matrices, and needs {need} for {form.design.rows} "
            f"rows and {form.design.features} columns; use {option('method', 'krylov')}{other}"
        )


def _direct_bytes(form: Reduction) -> float:
    return 6 * 8 * form.design.rows * form.design.width if _is_wide(form) else gram_bytes(form)


def gram_bytes(form: Reduction) -> float:
    """The memory that it takes to form H and decompose it."""
    return 6 * 8 * form.design.width**2 if form.design.has_gram else math.inf


def _is_wide(form: Reduction) -> bool:
    return form.design.rows < form.size


def _is_sharp(form: Reduction, attempt: Attempt) -> bool:
    """Whether the checker finds the attempt as good as a solver here should make it."""
    return _rank(form, attempt)[0] == 0


def _rank(form: Reduction, attempt: Attempt) -> tuple[float, float]:
    found = _examine(form, attempt)
    is_sharp = found.outcome or found.gap <= 4 * form.precision
    return 0.0 if is_sharp else min(found.gap, 1e-4), found.objective


def _examine(form: Reduction | Mixture, attempt: Attempt) -> Findings:
    return examine(form, attempt.coef, attempt.intercept, attempt.certificate)
