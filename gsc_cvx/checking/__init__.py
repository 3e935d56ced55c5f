"""The way from a problem to its checker in `certificate/`, which takes only plain statements."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from gsc_cvx.certificate import Certificate, Findings
from gsc_cvx.certificate.sphere.reduction import ReducedForm
from gsc_cvx.checking import margin, regression
from gsc_cvx.checking.refusals import public_errors
from gsc_cvx.problem import Form, MarginProblem, Problem, prepare


@public_errors()
def verify(
    problem: Problem,
    certificate: Certificate,
    *,
    exact: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> float:
    """The bound on the optimum that `certificate` proves for `problem`.

    It is an upper bound for the hard-margin problem, and a lower bound for the others.

    Args:
        problem: The problem, whose data is read as it now stands.
        certificate: The certificate of a `Result`, or of a result file.
        exact: Use the second checker, which works in exact arithmetic and shares no code with the
            first. It is for classifiers, and is many times slower. It takes up to 2²⁴
            entries of X and 2³⁰ products.
        progress: Called during an exact check with the steps done and the number of all steps.

    Raises:
        InvalidCertificate: The certificate is malformed or does not fit the problem.
        InvalidInput: An exact check is too large, or is asked for a regression or for a loss or
            a cost from outside the package.
    """
    if hasattr(certificate, "certificate_for"):  # a result file's, which only the data unseals
        certificate = certificate.certificate_for(problem)
    if exact:
        from gsc_cvx.checking import exactly

        return exactly.proven_bound(prepare(problem), certificate, progress)
    if isinstance(problem, MarginProblem):
        return margin.verify(problem, certificate)
    form = prepare(problem)
    return _checker(form).proven_bound(form, certificate)


@public_errors()
def examine(
    problem: Problem | Form,
    coef: Any,
    intercept: Any,
    certificate: Certificate,
    *,
    exact: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Findings:
    """Evaluate a model, and set it against the bound that `certificate` proves.

    Args:
        problem: A problem, or its form.
        coef: The model's weights.
        intercept: Its intercept.
        certificate: The evidence for the bound.
        exact: Find both the objective and the bound in exact arithmetic, as `verify` can.
        progress: Called during an exact check with the steps done and the number of all steps.
    """
    form = prepare(problem)
    if exact:
        from gsc_cvx.checking import exactly

        return exactly.examine(form, coef, intercept, certificate, progress)
    return _checker(form).examine(form, coef, intercept, certificate)


def _checker(form: Form) -> ModuleType:
    return regression if isinstance(form, ReducedForm) else margin
