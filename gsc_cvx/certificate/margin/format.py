"""The certificate of the strategic SVM; docs/certificates.md is its specification."""

from dataclasses import dataclass, field

import numpy as np

from ..rounding import Array

MISSES_SPHERE = -1  # in `leaf_dual`: the leaf's box holds no model that matters
MAX_DEPTH = 20_000
MAX_DUAL_ENTRIES = 2**28  # duals or leaves, times features: the checker holds that many numbers
MAX_DENSE_ENTRIES = 2**32  # duals, times the rows whose α is summed afresh for each


@dataclass(frozen=True, eq=False, repr=False)
class MarginCertificate:
    """A sequence of dual vectors α, and a tree that says which one bounds which directions.

    α starts at zero. Dual k is α after `α[rows[s]] = values[s]` for the slices
    `s = starts[j]:starts[j + 1]`, j = 0, …, k.

    Split 0 cuts the box [−1, 1]ᵈ, in the coordinates of `basis`, at `split_value[0]` along
    `split_axis[0]`. `children[i]` are the parts below and above cut i: a later split j as j,
    leaf j as −1 − j. Leaf j uses dual `leaf_dual[j]` and the multiplier `leaf_mu[j]`.
    Under a smooth loss, `points` may have a row (w, b, t) for each dual. The users' α is then
    the slope of their losses there, and `rows` names only terms.

    Under `Budgets.worst_of`, `shares` has each dual's mixture of the budgets. Under the quadratic
    cost, `radius` may hold one number: the tree then divides weights, in units of it.

    The defaults are the tree of one leaf, which is all that a convex problem needs.
    """

    starts: Array
    rows: Array
    values: Array
    basis: Array = field(default_factory=lambda: np.empty((0, 0)))  # empty for the identity
    split_axis: Array = field(default_factory=lambda: np.empty(0, np.int32))
    split_value: Array = field(default_factory=lambda: np.empty(0))
    children: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    leaf_dual: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    leaf_mu: Array = field(default_factory=lambda: np.zeros(1))
    points: Array = field(default_factory=lambda: np.empty((0, 0)))
    shares: Array = field(default_factory=lambda: np.empty((0, 0)))
    radius: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_dual(cls, alpha: Array) -> "MarginCertificate":
        """The certificate that bounds every direction with one α."""
        alpha = np.asarray(alpha, dtype=np.float64).ravel()
        rows = np.flatnonzero(alpha != 0)
        return cls(np.array([0, len(rows)]), rows.astype(np.int32), alpha[rows])

    def __setstate__(self, state: dict[str, Array]) -> None:
        # Older pickles lack the later fields, which then take their defaults.
        vars(self).update(vars(MarginCertificate(**state)))

    def __repr__(self) -> str:
        return f"<MarginCertificate: {np.size(self.leaf_dual)} leaves>"
