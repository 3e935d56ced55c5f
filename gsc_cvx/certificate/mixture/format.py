"""The certificate of a mixture; docs/certificates-sphere.md is its specification."""

from dataclasses import dataclass

from ..rounding import Array

MOST_KNOTS = 500
MOST_EDGES = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class MixtureCertificate:
    """Intervals of s = ‖w‖², for a regression with `Prices` or a ridge.

    Attributes:
        knots: The values of s at which the checker factorises a matrix, in increasing order.
        multipliers: The multiplier μ at each knot. An interval uses the knots on either side.
        edges: Further values that split s, from 0 to infinity, into intervals.
    """

    knots: Array
    multipliers: Array
    edges: Array

    def __repr__(self) -> str:
        return f"<MixtureCertificate: {len(self.knots)} knots, {len(self.edges)} more edges>"
