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
    `s = starts[j]:starts[j + 1]`, j = 0, …, k. The defaults are the tree of one leaf, which is all
    that a convex problem needs.

    Attributes:
        starts: Where each dual's assignments begin, and where the last ones end.
        rows: The row that each assignment sets.
        values: The value that it sets.
        basis: The axes of the boxes, by columns; empty for the identity.
        split_axis: The axis along which each split cuts its box. Split 0 cuts [−1, 1]ᵈ.
        split_value: Where it cuts.
        children: The parts below and above each split: a later split j as j, leaf j as −1 − j.
        leaf_dual: Each leaf's dual, or −1 if the leaf holds no model.
        leaf_mu: Each leaf's multiplier μ.
        points: Under a smooth loss, optionally a row (w, b, t) for each dual. The users' α is
            then the slope of their losses there, and `rows` names only terms.
        shares: Under `Budgets.worst_of`, each dual's mixture of the budgets.
        radius: Under the quadratic cost, optionally one number. The tree then divides weights, in
            units of it.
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
        """The certificate that bounds every direction with one α.

        Args:
            alpha: A multiplier for each row.
        """
        alpha = np.asarray(alpha, dtype=np.float64).ravel()
        rows = np.flatnonzero(alpha != 0)
        return cls(np.array([0, len(rows)]), rows.astype(np.int32), alpha[rows])

    def __setstate__(self, state: dict[str, Array]) -> None:
        # Older pickles lack the later fields, which then take their defaults.
        vars(self).update(vars(MarginCertificate(**state)))

    def __repr__(self) -> str:
        return f"<MarginCertificate: {np.size(self.leaf_dual)} leaves>"
