"""A subtree's duals under the hinge, where each leaf's α differs from the last in a few rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gsc_cvx.data.validation import Array


@dataclass(frozen=True)
class DualChanges:
    """As `Multipliers`, but in the kernels' units and from an α that need not be zero."""

    capped: Array  # the rows whose α is at its cap before any change; the others' is 0
    starts: Array
    rows: Array
    values: Array

    @property
    def size(self) -> int:
        """The number of changes."""
        return len(self.rows)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return sum(array.nbytes for array in vars(self).values())

    def divided(self, count: int, caps: Array) -> tuple["DualChanges", "DualChanges"]:
        """The first `count` duals, and the others."""
        end = self.starts[count]
        alpha = self.alpha_after(end, caps)
        capped = alpha >= caps
        between = np.flatnonzero((alpha > 0) & ~capped).astype(np.int32)
        head = self.starts[: count + 1].copy(), self.rows[:end].copy(), self.values[:end].copy()
        starts = np.append(0, self.starts[count + 1 :] + (len(between) - end))
        tail = np.append(between, self.rows[end:]), np.append(alpha[between], self.values[end:])
        return DualChanges(self.capped, *head), DualChanges(capped, starts, *tail)

    @classmethod
    def joined(cls, parts: Sequence["DualChanges"], caps: Array) -> "DualChanges":
        """The duals of all parts, one after another, from an α of zero."""
        starts, rows, values = [np.zeros(1, np.int64)], [np.zeros(0, np.int32)], [np.zeros(0)]
        last = np.zeros(len(caps))
        for part in (part for part in parts if len(part.starts) > 1):
            first, end = part.starts[1], part.starts[-1]
            alpha = part.alpha_after(first, caps)
            changed = np.flatnonzero(alpha != last).astype(np.int32)
            rows += [changed, part.rows[first:end]]
            values += [alpha[changed], part.values[first:end]]
            starts.append(part.starts[1:] + (starts[-1][-1] + len(changed) - first))
            alpha[rows[-1]], last = values[-1], alpha
        none_capped = np.zeros(len(caps), bool)
        return cls(
            none_capped, np.concatenate(starts), np.concatenate(rows), np.concatenate(values)
        )

    def alpha_after(self, changes: int, caps: Array) -> Array:
        """α once so many changes have been made."""
        alpha = np.where(self.capped, caps, 0.0)
        alpha[self.rows[:changes]] = self.values[:changes]
        return alpha
