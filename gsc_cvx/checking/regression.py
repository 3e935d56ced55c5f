"""Hand a regression or a sphere problem to its checker."""

from types import ModuleType
from typing import Any

from gsc_cvx.certificate import Certificate, Findings, MixtureCertificate, SphereCertificate
from gsc_cvx.certificate.mixture import check as check_mixture
from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.sphere import check as check_sphere
from gsc_cvx.certificate.sphere.reduction import ReducedForm
from gsc_cvx.checking.refusals import require_kind
from gsc_cvx.data.validation import as_model


def proven_bound(form: ReducedForm, certificate: Certificate) -> float:
    """The lower bound that `certificate` proves."""
    return _checker(form, certificate).proven_bound(form, certificate)


def examine(form: ReducedForm, coef: Any, intercept: Any, certificate: Certificate) -> Findings:
    """A model's objective beside the certificate's bound."""
    checker = _checker(form, certificate)
    model = as_model(coef, intercept, form.features, form.has_intercept)
    return checker.examine(form, *model, certificate)


def _checker(form: ReducedForm, certificate: Certificate) -> ModuleType:
    is_mixture = isinstance(form, Mixture)
    require_kind(certificate, MixtureCertificate if is_mixture else SphereCertificate)
    return check_mixture if is_mixture else check_sphere
