"""The relaxation's penalty: λ(‖x_rising‖ + ‖x_falling‖)² for each column, a lasso, and the signs.

Where a column uses only one of its two blocks, that is the card's own λ‖w‖².
"""

from dataclasses import dataclass

import numpy as np

from gsc_cvx.data.validation import Array


@dataclass(frozen=True, eq=False)
class GroupPenalty:
    """A convex function of the variables but the intercept, under the options of one node."""

    lam: float
    lasso: float
    block_of: Array  # each variable's block
    rival: Array  # each block's other direction; one past the last block if it has none
    is_signed: Array  # by variable
    is_allowed: Array  # by variable; the others are 0

    def norms(self, x: Array) -> tuple[Array, Array]:
        """Each block's norm, and its rival's."""
        norms = np.sqrt(np.bincount(self.block_of, x * x, minlength=len(self.rival) + 1))
        return norms[:-1], norms[self.rival]

    def feasible(self, x: Array) -> Array:
        """The nearest point that has the right signs."""
        return self._thresholded(x, 0.0)

    def value(self, x: Array) -> float:
        """At a point that has the right signs."""
        own, rival = self.norms(x)
        return float(self.lam * (own @ (own + rival)) + self.lasso * np.abs(x).sum())

    def conjugate(self, g: Array) -> float:
        """The largest g·x less the penalty, which puts each column on its better block."""
        own, rival = self.norms(self._thresholded(g, self.lasso))
        shares = np.where(self.rival < len(self.rival), 0.5, 1.0)  # a pair is met twice
        return float(shares @ np.maximum(own, rival) ** 2 / (4 * self.lam))

    def proximal(self, v: Array, rho: float) -> Array:
        """The x that minimises the penalty plus ρ‖x − v‖²/2."""
        x = self._thresholded(v, self.lasso / rho)
        return x * self._factors(*self.norms(x), rho)[self.block_of]

    def envelope_gradient(self, v: Array, rho: float) -> Array:
        """The gradient in v of that minimum, which is called the Moreau envelope."""
        return rho * (v - self.proximal(v, rho))

    def add_envelope_hessian(self, matrix: Array, v: Array, rho: float) -> None:
        """Add the envelope's Hessian, ρ(I − the derivative of `proximal`), to `matrix`."""
        x = self._thresholded(v, self.lasso / rho)
        own, rival = self.norms(x)
        factors = self._factors(own, rival, rho)
        has_no_kink = self.is_allowed & ~self.is_signed & (self.lasso == 0)
        diagonal = np.diag_indices(len(v))
        matrix[diagonal] += rho * (1 - ((x != 0) | has_no_kink) * factors[self.block_of])
        coupling = 2 * self.lam / (rho + 4 * self.lam)
        is_used = np.append(factors * own > 0, False)
        for block in np.flatnonzero(is_used[:-1] & is_used[self.rival]):
            mine, theirs = (np.flatnonzero(self.block_of == b) for b in (block, self.rival[block]))
            unit, other = x[mine] / own[block], x[theirs] / rival[block]
            radial = 1 - factors[block] - coupling
            matrix[np.ix_(mine, mine)] -= rho * radial * np.outer(unit, unit)
            matrix[np.ix_(mine, theirs)] += rho * coupling * np.outer(unit, other)

    def _thresholded(self, v: Array, threshold: float) -> Array:
        sizes = np.where(self.is_signed, v, np.abs(v))
        return np.sign(v) * np.maximum(sizes - threshold, 0) * self.is_allowed

    def _factors(self, own: Array, rival: Array, rho: float) -> Array:
        """Both of a column's norms fall by 2λ/ρ times the sum of what remains of them."""
        kappa = 2 * self.lam / rho
        fall = kappa * np.maximum(
            (own + rival) / (1 + 2 * kappa), np.maximum(own, rival) / (1 + kappa)
        )
        shrunk = np.maximum(own - fall, 0) / np.where(own > 0, own, 1)
        return np.where(rival > 0, shrunk, 1 / (1 + kappa))
