"""Moved to `gsc_cvx.certificate.sphere.reduction`."""

from gsc_cvx.certificate.sphere.reduction import ReducedForm as ReducedForm
