"""The two ways in which the exact check ends without a bound."""


class Rejected(ValueError):
    """The certificate breaks a rule of the format."""


class OutOfScope(ValueError):
    """The check would be too large, or the problem has a part that only the first checker knows."""


def insist(holds: object, rule: str) -> None:
    """Reject the certificate unless `rule` holds."""
    if not holds:
        raise Rejected(rule)
