"""A checker's refusals as the package's own error."""

from collections.abc import Iterator
from contextlib import contextmanager

from gsc_cvx.certificate import Refusal
from gsc_cvx.errors import InvalidCertificate


@contextmanager
def public_errors() -> Iterator[None]:
    """Raise `InvalidCertificate` for a `Refusal`, which knows nothing of the package's errors."""
    try:
        yield
    except Refusal as refusal:
        raise InvalidCertificate(str(refusal)) from None


def require_kind(certificate: object, expected: type) -> None:
    """Refuse the certificate of another kind of problem."""
    if not isinstance(certificate, expected):
        raise InvalidCertificate(
            f"this problem needs a {expected.__name__}, not a {type(certificate).__name__}"
        )
