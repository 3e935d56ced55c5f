"""Solve for many values of γ: from one decomposition where that is accurate, else one by one."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from gsc_cvx.certificate import SphereCertificate, Status
from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.certificate.sphere.scls import Scls
from gsc_cvx.control.limits import Control
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.methods import sphere
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import judge, make_control, solve_quietly
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.problem.regression import reduced_form, refusals_as_invalid_input
from gsc_cvx.problem.stackelberg import at_gamma
from gsc_cvx.sphere.arrowhead import GammaFamily

_BATCH = 128
_LARGEST_SHARED = 3000  # columns; past this, Krylov steps for each γ are the cheaper


def sweep_gammas(
    problem: StackelbergProblem, gammas: Array, options: dict[str, Any]
) -> list[Result]:
    """A result for each γ, without warnings. An interrupted one is the last."""
    control = make_control(problem, **options)
    form = reduced_form(at_gamma(problem, float(gammas[0])))
    is_shared = not problem.ridge and _is_worth_sharing(form, control)
    shared = _solve_together(form, gammas, control) if is_shared else [None] * len(gammas)
    results = []
    with refusals_as_invalid_input():
        for gamma, result in zip(gammas.tolist(), shared, strict=True):
            results.append(result or solve_quietly(with_gamma(form, gamma), "auto", control))
            if results[-1].status is Status.INTERRUPTED:
                break
            control.started = time.perf_counter()
    return results


def with_gamma(form: Scls | Mixture, gamma: float) -> Scls | Mixture:
    """The same data and ridge at another γ, sharing all that has been computed from the data."""
    other: Scls | Mixture
    other = scls = Scls(form.free, form.geometry, gamma)
    if isinstance(form, Mixture):
        other = Mixture(scls, np.array([gamma]), np.ones(1), form.ridge)
    other.feature_names = form.feature_names
    return other


def _is_worth_sharing(form: Reduction, control: Control) -> bool:
    is_narrow = 1 < form.size <= 4 * form.design.rows and form.design.width <= _LARGEST_SHARED
    return is_narrow and sphere.gram_bytes(form) <= control.max_memory


def _solve_together(form: Scls, gammas: Array, control: Control) -> Iterator[Result | None]:
    family = GammaFamily(form)
    for first in range(0, len(gammas), _BATCH):
        batch = gammas[first : first + _BATCH].tolist()
        pairs = list(zip(map(family.form_at, batch), family.solve(batch), strict=True))
        _evaluate_together(pairs)
        for each, certificate in pairs:
            yield _judge_shared(each, certificate, control)


def _evaluate_together(pairs: list[tuple[Scls, SphereCertificate]]) -> None:
    """Give each form its point's residual. For a dense X, one pass over the data serves all."""
    design = pairs[0][0].design
    if not (isinstance(design, InMemory) and isinstance(design.X, np.ndarray)):
        return
    vectors = np.array([form.point_columns(found.point)[0] for form, found in pairs])
    values, gradients = design.normal(vectors.T)
    for (form, _), v, value, gradient in zip(pairs, vectors, values, gradients.T, strict=True):
        form.last_residual = v, design.with_errors(v, value, gradient)


def _judge_shared(form: Scls, certificate: SphereCertificate, control: Control) -> Result | None:
    """None where the shared decomposition is too coarse, or leaves a tie with the pole unbroken."""
    form.deadline.set(control.remaining)
    attempt = sphere.attempt_from(form, certificate)
    result = judge(form, attempt, "auto", control.settings.tol, control.started)
    if result.status is Status.UNATTAINED:
        return result
    is_sharp = result.gap <= min(10 * form.precision, control.settings.tol)
    return result if is_sharp and certificate.point[-1] < 1 - 1e-12 else None
