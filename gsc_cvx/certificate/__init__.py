"""The checkers: a statement and a certificate in, a bound that holds despite rounding out.

This folder imports only NumPy, SciPy and itself, so a copy of it runs anywhere. `margin`, `sphere`
and `mixture` each check one kind of certificate. `exact` checks the first kind a second way.
"""

from typing import TypeAlias

from .errors import Refusal
from .findings import Findings, Status
from .margin.format import MarginCertificate
from .mixture.format import MixtureCertificate
from .sphere.format import SphereCertificate

Certificate: TypeAlias = MarginCertificate | MixtureCertificate | SphereCertificate

__all__ = [
    "Certificate",
    "Findings",
    "MarginCertificate",
    "MixtureCertificate",
    "Refusal",
    "SphereCertificate",
    "Status",
]
