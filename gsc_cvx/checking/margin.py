"""Hand a margin problem to its checker."""

from typing import Any

from gsc_cvx.certificate import Findings, MarginCertificate
from gsc_cvx.certificate.margin import check
from gsc_cvx.certificate.margin.check import evaluate, floor, leaf_bounds, margin_error
from gsc_cvx.certificate.margin.validation import well_formed
from gsc_cvx.checking.refusals import require_kind
from gsc_cvx.problem import StandardForm

__all__ = ["evaluate", "floor", "leaf_bounds", "margin_error", "well_formed"]


def proven_bound(form: StandardForm, certificate: Any) -> float:
    """The bound that `certificate` proves."""
    require_kind(certificate, MarginCertificate)
    return check.proven_bound(form, certificate)


def examine(form: StandardForm, coef: Any, intercept: Any, certificate: Any) -> Findings:
    """A classifier's objective beside the certificate's bound."""
    require_kind(certificate, MarginCertificate)
    return check.examine(form, coef, intercept, certificate)
