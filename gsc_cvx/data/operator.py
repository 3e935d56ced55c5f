"""A `LinearOperator` as a matrix whose products are checked, and as the design of a regression."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator

from gsc_cvx.certificate.sphere.design import Moments
from gsc_cvx.certificate.sphere.memory import InMemory
from gsc_cvx.data.validation import Array, as_floats
from gsc_cvx.errors import InvalidInput

_PROBES = 8
_LARGEST_COPY = 2**26  # entries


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

    def __getitem__(self, key: Any) -> Array:
        """Some rows, or some columns of some rows. Each column takes a product."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        width = self.shape[1]
        products = [self @ np.eye(1, width, column)[0] for column in np.arange(width)[columns]]
        return np.reshape(products, (len(products), self.shape[0])).T[rows]

    def _matvec(self, vector: Array) -> Array:
        return self._checked("matvec", self._operator.matvec(vector.copy()))

    def _rmatvec(self, vector: Array) -> Array:
        try:
            return self._checked("rmatvec", self._operator.rmatvec(vector.copy()))
        except NotImplementedError:
            raise InvalidInput(f"{self._name} is a LinearOperator and needs rmatvec") from None

    def _checked(self, method: str, product: Array) -> Array:
        product = as_floats(f"{self._name}.{method}", product).copy()
        if not np.isfinite(product).all():
            entry = int(np.argmin(np.isfinite(product)))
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


class OperatorDesign(InMemory):
    """X is known by its products alone, which are taken to be as accurate as a matrix's."""

    def __init__(
        self, X: CheckedOperator, extras: Sequence[Array], weights: Array | None, intercept: bool
    ) -> None:
        super().__init__(X, extras, weights, intercept)
        self.is_tall, self.depth = False, self.rows  # the order of its sums is not known
        self.entries = min(self.entries, 64 * (self.rows + self.width))  # a guess

    @property
    def has_gram(self) -> bool:
        return super().has_gram and self.rows * self.features <= _LARGEST_COPY

    def _parts(self, height: int) -> Iterable[tuple[Any, Any, slice]]:
        return [(self.X, self.X.T, slice(None))]

    def _written_out(self) -> InMemory:
        return InMemory(self.X[:], list(self.extras), self.weights, intercept=False)

    def form_moments(self) -> Moments:
        return self._written_out().moments

    def blocks(self) -> Iterator[Array]:
        return self._written_out().blocks()

    @cached_property
    def norms(self) -> Array:
        """Exact for a narrow operator. Otherwise a generous estimate from random products."""
        if self.features <= 256 and self.has_gram:
            return self.moments.norms
        probes = np.random.default_rng(0).standard_normal((_PROBES, self.rows))
        products = [self.X.T @ probe for probe in self._weigh(probes, slice(None), 0.5)]
        extras = self._weigh(self.extras**2, slice(None)).sum(axis=1)
        return np.sqrt(np.append(9 * np.mean(np.square(products), axis=0), extras))
