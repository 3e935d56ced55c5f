"""Hand a margin problem to the second checker, which works in exact arithmetic."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from gsc_cvx.certificate import Findings, MarginCertificate
from gsc_cvx.certificate.exact.check import ExactChecker
from gsc_cvx.certificate.exact.errors import OutOfScope, Rejected
from gsc_cvx.certificate.sphere.reduction import ReducedForm
from gsc_cvx.checking import margin
from gsc_cvx.checking.refusals import require_kind
from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.problem import Form

Report = Callable[[int, int], object]


def proven_bound(form: Form, certificate: Any, progress: Report | None) -> float:
    """The bound that `certificate` proves, rounded to the safe side."""
    with _checker(form, certificate, progress) as checker:
        return checker.proven_bound(certificate)


def examine(
    form: Any, coef: Any, intercept: Any, certificate: Any, progress: Report | None
) -> Findings:
    """A classifier's objective beside the certificate's bound, each rounded to its safe side."""
    with _checker(form, certificate, progress) as checker:
        model = check.as_model(coef, intercept, form.features, checker.model.has_intercept)
        bound, objective = checker.proven_bound(certificate), checker.objective(*model)
    # The first checker gives only the floor, which is a tolerance, and the words for an outcome.
    first = margin.examine(form, *model, certificate)
    findings = Findings(objective, bound, first.floor, margins=first.margins)
    if first.outcome and bound <= first.floor:
        return replace(findings, outcome=first.outcome, explanation=first.explanation)
    return findings


@contextmanager
def _checker(form: Form, certificate: Any, progress: Report | None) -> Iterator[ExactChecker]:
    if isinstance(form, ReducedForm):
        raise InvalidInput(
            "the exact check is for classifiers' certificates, not for a regression's"
        )
    require_kind(certificate, MarginCertificate)
    try:
        yield ExactChecker(margin.statement_of(form), progress)
    except Rejected as rejection:
        raise InvalidCertificate(str(rejection)) from None
    except OutOfScope as reason:
        raise InvalidInput(str(reason)) from None
