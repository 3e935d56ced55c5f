"""The Hessian of a reduction, with its rounding error, in a basis that is cheap to factorise."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gsc_cvx.data.design import ROUNDING
from gsc_cvx.problem.validation import Array


@dataclass(frozen=True, eq=False)
class Curvature:
    """The matrix [[diag(diagonal), border], [borderᵀ, corner]].

    Entry (i, j) is within error · norms[i] · norms[j] of the Hessian's in this basis. A leading
    basis vector j moves x by axes[:, j] and the free coefficients by free_axes[:, j]; the others
    are the plain coordinates. ‖axesᵀaxes − I‖ is at most `skew`.
    """

    diagonal: Array
    border: Array
    corner: Array
    norms: Array
    error: float
    axes: Array
    free_axes: Array
    skew: float = 0.0
    magnification: float = 1.0  # of a gradient's error, per unit of `norms`

    @classmethod
    def dense(cls, matrix: Array, norms: Array, error: float) -> "Curvature":
        """A matrix in the plain coordinates."""
        nothing = np.empty((0, 0))
        return cls(np.empty(0), np.empty((0, len(matrix))), matrix, norms, error, nothing, nothing)

    def copy(self) -> "Curvature":
        """The same, with a corner of its own."""
        return replace(self, corner=self.corner.copy())

    def coordinates(self, gradient: Array) -> Array:
        """A gradient in this basis."""
        count, first_free = len(self.axes), len(gradient) - len(self.free_axes)
        leading = gradient[:count] @ self.axes + gradient[first_free:] @ self.free_axes
        return np.append(leading, gradient[count:])

    def diagonalised(self, count: int) -> "Curvature":
        """A dense matrix over `count` coordinates, one more, and the free ones, as an arrowhead.

        Nothing rests on the eigenvectors' accuracy: what is left off the diagonal joins `error`.
        """
        matrix = self.corner
        axes, free_axes = self._eigenvectors(count, count + 1)
        basis = np.vstack([axes, np.zeros(count), free_axes])
        product = basis.T @ matrix
        leading, norms = product @ basis, self.norms @ np.abs(basis)
        diagonal = np.diag(leading).copy()
        np.fill_diagonal(leading, 0)
        neglected = np.abs(leading) / np.maximum(np.outer(norms, norms), np.finfo(float).tiny)
        return Curvature(
            diagonal,
            product[:, count:],
            matrix[count:, count:],
            np.append(norms, self.norms[count:]),
            self.error + (2 * len(matrix) + 16) * ROUNDING + 1.01 * neglected.max(initial=0),
            axes,
            free_axes,
            _skew(axes),
        )

    def refined(self, count: int, blocks: Iterable[Array]) -> "Curvature":
        """A dense matrix formed again, from the rows of its root turned to its eigenvectors.

        A large eigenvalue's rounding then stays in its own row and column, clear of the small.
        """
        axes, free_axes = self._eigenvectors(count, count)
        free = len(free_axes)
        basis = np.block([[axes, np.zeros((count, free))], [free_axes, np.eye(free)]])
        matrix, depth = np.zeros_like(basis), 0
        for number, block in enumerate(blocks):
            turned = block @ basis
            matrix += turned.T @ turned
            depth = max(depth, len(block) + number + 8)
        # Turning moves column j by up to slip · before[j]. Any `error` from depth · ROUNDING up
        # makes the norms below valid; this one costs the lowest eigenvalue least.
        slip, before = (3 * len(matrix) + 16) * ROUNDING, self.norms @ np.abs(basis)
        after = np.sqrt(np.diag(matrix))
        ideal = slip * before[0] / after[0] if after[0] else 0.0
        error = max(min(ideal, 1e-4 / len(matrix)), depth * ROUNDING, slip)
        norms = after + slip / error * before
        dense = replace(Curvature.dense(matrix, norms, error), magnification=error / slip)
        return replace(dense, axes=axes, free_axes=free_axes, skew=_skew(axes))

    def _eigenvectors(self, count: int, first_free: int) -> tuple[Array, Array]:
        """Those of the leading block with the free columns projected out, and their free parts."""
        matrix, free = self.corner, slice(first_free, None)
        cross = matrix[free, :count]
        free_axes = -np.linalg.solve(matrix[free, free], cross)
        axes = np.linalg.eigh(matrix[:count, :count] + cross.T @ free_axes)[1]
        return axes, free_axes @ axes

    def stretched(self, factor: float) -> "Curvature":
        """The Hessian once the columns of L that `axes` mixes are `factor` times as large."""
        norms = self.norms.copy()
        norms[: len(self.diagonal)] *= factor
        return replace(
            self,
            diagonal=factor**2 * self.diagonal,
            border=factor * self.border,
            norms=norms,
            free_axes=factor * self.free_axes,
        )


def _skew(axes: Array) -> float:
    departure = np.linalg.norm(axes.T @ axes - np.eye(len(axes)))
    return float(2 * departure + (len(axes) + 2) ** 2 * ROUNDING)
