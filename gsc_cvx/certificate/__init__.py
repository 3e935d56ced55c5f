"""The checker: data and a certificate in, a bound that holds despite rounding out."""

from types import ModuleType
from typing import Any, TypeAlias

from gsc_cvx.certificate.findings import Findings, Status
from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.certificate.mixture import check as check_mixture
from gsc_cvx.certificate.mixture.format import MixtureCertificate
from gsc_cvx.certificate.sphere import check as check_sphere
from gsc_cvx.certificate.sphere.format import SphereCertificate
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.problem import Form, Problem, StandardForm, prepare
from gsc_cvx.problem.reduction.base import Reduction
from gsc_cvx.problem.reduction.mixture import Mixture

Certificate: TypeAlias = MarginCertificate | MixtureCertificate | SphereCertificate

_CHECKERS: dict[type, tuple[type, ModuleType]] = {
    StandardForm: (MarginCertificate, check_margin),
    Reduction: (SphereCertificate, check_sphere),
    Mixture: (MixtureCertificate, check_mixture),
}


def verify(problem: Problem, certificate: Certificate) -> float:
    """The bound on the optimum that `certificate` proves for `problem`.

    It is an upper bound for the hard-margin problem, and a lower bound for the others.

    Raises:
        InvalidCertificate: The certificate is malformed or does not fit the problem.
    """
    form = prepare(problem)
    return _checker(form, certificate).proven_bound(form, certificate)


def examine(
    problem: Problem | Form, coef: Any, intercept: Any, certificate: Certificate
) -> Findings:
    """Evaluate a model, and set it against the bound that `certificate` proves."""
    form = prepare(problem)
    return _checker(form, certificate).examine(form, coef, intercept, certificate)


def _checker(form: Form, certificate: Certificate) -> ModuleType:
    expected, checker = next(pair for kind, pair in _CHECKERS.items() if isinstance(form, kind))
    if not isinstance(certificate, expected):
        raise InvalidCertificate(
            f"this problem needs a {expected.__name__}, not a {type(certificate).__name__}"
        )
    return checker
