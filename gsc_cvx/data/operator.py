"""Check a `LinearOperator`, and each of its products as it comes."""

from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator

from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.validation import Array, as_floats


def is_operator(values: Any) -> bool:
    """Whether `values` is known by its products alone."""
    return isinstance(values, LinearOperator)


class CheckedOperator(LinearOperator):
    """An operator whose products are real and finite, and whose two directions agree.

    Vectors are copied both ways, as the operator may write to its argument, or reuse a buffer.
    """

    def __init__(self, name: str, operator: LinearOperator) -> None:
        super().__init__(np.float64, operator.shape)
        self._name, self._operator = name, operator
        if 0 in self.shape:
            raise InvalidInput(f"{name} has no {'columns' if self.shape[0] else 'rows'}")
        self.require_adjoint()

    def _matvec(self, vector: Array) -> Array:
        return self._checked("matvec", self._operator.matvec(vector.copy()))

    def _rmatvec(self, vector: Array) -> Array:
        try:
            return self._checked("rmatvec", self._operator.rmatvec(vector.copy()))
        except NotImplementedError:
            raise InvalidInput(f"{self._name} is a LinearOperator and needs rmatvec") from None

    def _checked(self, method: str, product: Array) -> Array:
        product = as_floats(f"{self._name}.{method}", product).copy()
        for entry in np.flatnonzero(~np.isfinite(product))[:1]:
            value = product.flat[entry]
            raise InvalidInput(
                f"{self._name}.{method} returned {'NaN' if np.isnan(value) else value} "
                f"in entry {entry}; it must be finite"
            )
        return product

    def require_adjoint(self) -> None:
        """Refuse an operator whose directions disagree, as when only one sees a change of data."""
        random = np.random.default_rng(0)
        left, right = (random.standard_normal(length) for length in self.shape)
        forward, backward = self.matvec(right), self.rmatvec(left)
        size = scipy.linalg.norm(forward) + scipy.linalg.norm(backward)
        if abs(left @ forward - right @ backward) > 1e-10 * size:
            raise InvalidInput(
                f"{self._name}.rmatvec is not the transpose of {self._name}.matvec "
                "to double precision"
            )
