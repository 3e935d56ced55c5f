"""How a checker turns a certificate down."""


class Refusal(ValueError):
    """A certificate is malformed, does not fit the statement, or is too large to check."""


def require(condition: object, fault: str) -> None:
    """Raise a `Refusal` that says `fault`, unless `condition` holds."""
    if not condition:
        raise Refusal(fault)
