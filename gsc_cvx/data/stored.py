"""Check a dense array while it is reduced, which saves a pass over it."""

import math
from collections.abc import Sequence

import numpy as np

from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array


def checked_design(
    name: str, X: check.NamedMatrix, extras: Sequence[Array], weights: Array, intercept: bool
) -> InMemory:
    """The design of X, unless an entry is too large or not finite.

    The columns' norms rule such an entry out, but only among the rows that have weight.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        design = InMemory(X.matrix, extras, weights, intercept)
        sizes = design.norms / math.sqrt(design.weight_range[0]) + np.abs(design.shift)
    has_unseen_rows = design.weights is not None and not design.weights.all()
    if has_unseen_rows or not sizes.max() <= check.LARGEST_ENTRY:
        check.as_matrix(name, X)
    return design
