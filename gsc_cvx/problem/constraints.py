"""Linear rules on a classifier's weights and intercept."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.matrix import is_sparse
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.immutable import Immutable
from gsc_cvx.problem.names import Names, as_keys, by_column, column_index, column_title, snapshot
from gsc_cvx.problem.penalty import Terms

TOLERANCE = 1e-9  # of a constraint, relative to the sum of its terms' sizes
MOST_ENTRIES = 2**24  # of a sparse matrix, which is held in full


class Constraints(Immutable):
    """Signs of weights, and lower ≤ matrix·(w, b) ≤ upper.

    Args:
        nonnegative: The columns whose weights may not be negative, by index or by name.
        nonpositive: Those whose weights may not be positive.
        matrix: A row for each rule: a number for each column of X and a last for the intercept.
            A data frame, or a list of mappings, is matched by name, with `"intercept"` for the
            last and 0 for those left out.
        lower: One number, or one for each row of `matrix`; no limit by default.
        upper: Likewise.
    """

    nonnegative: tuple[int | str, ...]
    nonpositive: tuple[int | str, ...]
    matrix: Any
    lower: Array
    upper: Array

    def __init__(
        self,
        *,
        nonnegative: Iterable[int | str] = (),
        nonpositive: Iterable[int | str] = (),
        matrix: Any = None,
        lower: Any = None,
        upper: Any = None,
    ) -> None:
        if (matrix is None) != (lower is None and upper is None):
            raise InvalidInput("Constraints takes a matrix together with lower, upper or both")
        # A Series for the matrix is one rule, whose labels are columns.
        rules = matrix if getattr(matrix, "ndim", 0) == 2 else None
        require_same_rows(matrix=rules, lower=lower, upper=upper)
        matrix = _copy_rows(matrix)
        rows = 0 if matrix is None else len(matrix)
        self._set(
            nonnegative=as_keys(nonnegative),
            nonpositive=as_keys(nonpositive),
            matrix=matrix,
            lower=_as_limits("lower", lower, rows, -math.inf),
            upper=_as_limits("upper", upper, rows, math.inf),
        )

    def __repr__(self) -> str:
        rules = ("matrix", "lower", "upper") if self.lower.size else ()
        shown = "nonnegative", "nonpositive", *rules
        return f"Constraints({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """Constraints fitted to the columns of one data set. `matrix` has d + 1 columns."""

    nonnegative: Array
    nonpositive: Array
    matrix: Array
    lower: Array
    upper: Array
    names: Names

    def terms(self, has_intercept: bool) -> Terms:
        """As rows G·(w, b) ≥ h: the signs, then the finite lower limits, then the upper ones."""
        width = self.matrix.shape[1]
        units = sp.eye_array(width, width + 1, format="csr")
        rules = np.pad(self.matrix, ((0, 0), (0, 1)))
        rules[:, -2] *= has_intercept
        rules, levels = np.vstack([rules, -rules]), np.append(self.lower, -self.upper)
        finite = np.isfinite(levels)
        parts = [units[self.nonnegative], -units[self.nonpositive], sp.csr_array(rules[finite])]
        signs = np.zeros(len(self.nonnegative) + len(self.nonpositive))
        return Terms(sp.vstack(parts, format="csr"), np.append(signs, levels[finite]), math.inf)

    def violation(self, coef: Array, intercept: float) -> str:
        """The first constraint that a model breaks, in words; empty if it breaks none."""
        for columns, sign, side in (
            (self.nonnegative, 1, "negative"),
            (self.nonpositive, -1, "positive"),
        ):
            wrong = columns[sign * coef[columns] < 0]
            if len(wrong):
                name, weight = column_title(wrong[0], self.names), coef[wrong[0]]
                return f"the weight of the column {name} may not be {side}, but is {weight:g}"
        model = np.append(coef, intercept)
        values, slack = self.matrix @ model, TOLERANCE * (np.abs(self.matrix) @ np.abs(model))
        for i in np.flatnonzero(~((self.lower - slack <= values) & (values <= self.upper + slack))):
            rule = f"must give from {self.lower[i]:g} to {self.upper[i]:g}"
            return f"row {i} of the constraints' matrix {rule}, but gives {values[i]:.10g}"
        return ""


def fit_constraints(constraints: Constraints | None, columns: int, names: Names) -> Polyhedron:
    """Check `constraints` against the data's columns."""
    matrix = np.empty((0, columns + 1))
    if constraints is None:
        return Polyhedron(np.arange(0), np.arange(0), matrix, np.empty(0), np.empty(0), names)
    given = check.require_kind("constraints", constraints, Constraints)
    nonnegative, nonpositive = (
        np.unique(np.array([column_index(name, key, columns, names) for key in keys], dtype=int))
        for name, keys in (("nonnegative", given.nonnegative), ("nonpositive", given.nonpositive))
    )
    if given.matrix is not None:
        labels = (*(names or map(str, range(columns))), "intercept")
        parts = given.matrix if isinstance(given.matrix, list) else [given.matrix]
        if isinstance(given.matrix, np.ndarray) and given.matrix.shape[1] != columns + 1:
            raise InvalidInput(
                f"matrix has {given.matrix.shape[1]} columns but needs {columns + 1}: one for "
                "each column of X, and a last for the intercept"
            )
        rows = [by_column("matrix", part, columns + 1, labels, default=0.0) for part in parts]
        matrix = check.dense(check.as_matrix("matrix", np.vstack(rows)))
    return Polyhedron(nonnegative, nonpositive, matrix, given.lower, given.upper, names)


def _copy_rows(matrix: Any) -> Any:
    """An array or a frame with a row for each rule, or a list of labelled rows."""
    if isinstance(matrix, Mapping) or (check.is_pandas(matrix) and matrix.ndim == 1):
        matrix = [matrix]
    if isinstance(matrix, list | tuple) and any(hasattr(row, "keys") for row in matrix):
        return [snapshot("matrix", row) for row in matrix]
    if sp.issparse(matrix) and math.prod(matrix.shape) > MOST_ENTRIES:
        raise InvalidInput(
            f"a sparse matrix of constraints is held in full, and its shape {matrix.shape} is "
            f"above the limit of {MOST_ENTRIES:,} entries; signs need no matrix"
        )
    matrix = snapshot("matrix", matrix.toarray() if is_sparse(matrix) else matrix)
    return np.atleast_2d(matrix) if isinstance(matrix, np.ndarray) else matrix


def _as_limits(name: str, values: Any, rows: int, none: float) -> Array:
    limits = check.as_floats(name, none if values is None else values)
    limits = np.full(rows, limits) if limits.ndim == 0 else limits
    finite = check.as_vector(name, np.where(limits == none, 0, limits), rows, per="row of matrix")
    return check.read_only(np.where(limits.ravel() == none, none, finite))
