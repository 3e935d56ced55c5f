"""The way from a problem to its checker in `certificate/`, which takes only plain statements."""

from types import ModuleType
from typing import Any

from gsc_cvx.certificate import Certificate, Findings
from gsc_cvx.checking import margin, regression
from gsc_cvx.checking.refusals import public_errors
from gsc_cvx.problem import Form, Problem, prepare
from gsc_cvx.problem.reduction.base import ReducedForm


@public_errors()
def verify(problem: Problem, certificate: Certificate) -> float:
    """The bound on the optimum that `certificate` proves for `problem`.

    It is an upper bound for the hard-margin problem, and a lower bound for the others.

    Raises:
        InvalidCertificate: The certificate is malformed or does not fit the problem.
    """
    form = prepare(problem)
    return _checker(form).proven_bound(form, certificate)


@public_errors()
def examine(
    problem: Problem | Form, coef: Any, intercept: Any, certificate: Certificate
) -> Findings:
    """Evaluate a model, and set it against the bound that `certificate` proves."""
    form = prepare(problem)
    return _checker(form).examine(form, coef, intercept, certificate)


def _checker(form: Form) -> ModuleType:
    return regression if isinstance(form, ReducedForm) else margin
