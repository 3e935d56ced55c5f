"""The certificate of both regressions; docs/certificates-sphere.md is its specification."""

from dataclasses import dataclass

from ..rounding import Array


@dataclass(frozen=True, eq=False, repr=False)
class SphereCertificate:
    """A point x of the unit sphere and the multiplier μ of ‖x‖² = 1, which may be negative.

    For a `SphereProblem`, x is the solution divided by the radius. For a `StackelbergProblem` it
    is (w̃, α̃): one entry for each movable feature, and one more.

    Attributes:
        point: x.
        multiplier: μ.
    """

    point: Array
    multiplier: float

    def __repr__(self) -> str:
        return f"<SphereCertificate: multiplier {self.multiplier}>"
