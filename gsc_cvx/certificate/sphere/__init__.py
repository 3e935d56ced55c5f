"""The certificate of both regressions, and its checker."""

from gsc_cvx.certificate.sphere.format import SphereCertificate as SphereCertificate
