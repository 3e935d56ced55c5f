"""The checker of margin problems. Read `statement.py` and `format.py`, and then `check.py`."""

from .format import MarginCertificate

__all__ = ["MarginCertificate"]
