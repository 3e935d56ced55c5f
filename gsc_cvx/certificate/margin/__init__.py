"""The certificate of the strategic SVM, and its checker."""

from gsc_cvx.certificate.margin.format import MarginCertificate

__all__ = ["MarginCertificate"]
