"""Figures and users' words as a terminal should show them."""

import math


def printable(text: object) -> str:
    """The text with its control characters spelt out, so that a terminal does not obey them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def percent(share: float) -> str:
    """A share, or "n/a" if there are too few for one."""
    return "n/a" if math.isnan(share) else f"{share:.1%}"


def amount(value: float, sign: str = "") -> str:
    """A number to three digits, with whole thousands written out."""
    return format(value, f"{sign},.0f" if 1e3 <= abs(value) < 1e15 else f"{sign}.3g")


def label_name(label: object, classes: tuple[object, object]) -> str:
    """One of two labels, as a sentence names it."""
    return f"{label:+g}" if set(classes) == {-1, 1} else repr(label)
