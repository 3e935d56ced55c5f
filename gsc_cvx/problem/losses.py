"""The losses ψ of a row's residual r = level − margin, with their Fenchel conjugates."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput


class Loss(ABC):
    """A convex, rising ψ ≥ 0 of a row's residual r = level − margin.

    A subclass that has every attribute and method works as `loss=` of a soft-margin problem.

    Attributes:
        name: What files and the command line call it.
        title: What a report calls it.
        level: The margin at which a user's residual is 0.
        limit: The largest slope of ψ, where its conjugate ends. The conjugate is 0 at 0.
        is_smooth: Whether ψ′ is continuous. Only the hinge is not smooth.
        model_title: What a report calls a model that is trained on it.
    """

    name: str
    title: str
    level: float
    limit: float
    is_smooth = True
    model_title = "SVM"

    @property
    def has_margin(self) -> bool:
        """Whether ψ is 0 beyond `level`, so that only some rows are support vectors."""
        return not self.value(np.zeros(1)).any()

    @abstractmethod
    def value(self, r: Array) -> Array:
        """ψ(r).

        Args:
            r: The residuals.
        """

    @abstractmethod
    def slope(self, r: Array) -> Array:
        """ψ′(r).

        Args:
            r: The residuals.
        """

    @abstractmethod
    def conjugate(self, s: Array) -> Array:
        """ψ*(s), to a few roundings.

        Args:
            s: Slopes of ψ, from 0 to `limit`.
        """

    @abstractmethod
    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        """ψ*′(s) and ψ*″(s). Only solvers use them.

        Args:
            s: Slopes of ψ, from 0 to `limit`.
            rest: `limit` − s, which keeps its digits where s is close to the limit.
        """

    @abstractmethod
    def curvature(self, r: Array) -> Array:
        """ψ″(r). Only solvers use it.

        Args:
            r: The residuals.
        """

    @abstractmethod
    def expression(self, r: Any) -> Any:
        """ψ(r) as a convex expression of cvxpy.

        Args:
            r: The residuals, as a cvxpy vector.
        """


class _Own(Loss):
    """One of the package's losses, which stays the same object when it is pickled or copied."""

    def __reduce__(self) -> tuple[Any, ...]:
        return as_loss, (self.name,)


class _Hinge(_Own):
    name, title, level, limit, is_smooth = "hinge", "hinge", 1.0, 1.0, False

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0)

    def slope(self, r: Array) -> Array:
        return r > 0

    def conjugate(self, s: Array) -> Array:
        return np.zeros_like(s)

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return np.zeros_like(s), np.zeros_like(s)

    def curvature(self, r: Array) -> Array:
        return np.zeros_like(r)

    def expression(self, r: Any) -> Any:
        import cvxpy as cp

        return r if r.is_nonneg() else cp.pos(r)


class _SquaredHinge(_Own):
    name, title, level, limit = "squared_hinge", "squared hinge", 1.0, math.inf

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0) ** 2

    def slope(self, r: Array) -> Array:
        return 2 * np.maximum(r, 0)

    def conjugate(self, s: Array) -> Array:
        return s * s / 4

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return s / 2, np.full_like(s, 0.5)

    def curvature(self, r: Array) -> Array:
        return 2.0 * (r > 0)

    def expression(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.square(HINGE.expression(r))


class _Logistic(_Own):
    name, title, level, limit = "logistic", "logistic", 0.0, 1.0
    model_title = "logistic regression"

    def value(self, r: Array) -> Array:
        return np.maximum(r, 0) + np.log1p(np.exp(-np.abs(r)))

    def slope(self, r: Array) -> Array:
        return 1 / (1 + np.exp(-np.maximum(r, -700)))

    def conjugate(self, s: Array) -> Array:
        # Both limits only raise the result, towards 0.
        return s * np.log(np.maximum(s, 1e-300)) + (1 - s) * np.log1p(-np.minimum(s, 1 - 2.0**-53))

    def conjugate_derivatives(self, s: Array, rest: Array) -> tuple[Array, Array]:
        return np.log(s / rest), 1 / (s * rest)

    def curvature(self, r: Array) -> Array:
        tail = np.exp(-np.abs(r))
        return tail / (1 + tail) ** 2

    def expression(self, r: Any) -> Any:
        import cvxpy as cp

        return cp.logistic(r)


LOSSES = HINGE, SQUARED_HINGE, LOGISTIC = _Hinge(), _SquaredHinge(), _Logistic()


def as_loss(loss: str | Loss) -> Loss:
    """The loss of this name, or a `Loss` that is checked to have all its parts."""
    if isinstance(loss, Loss):
        missing = [part for part in ("name", "title", "level", "limit") if not hasattr(loss, part)]
        if missing:
            raise InvalidInput(f"the loss {type(loss).__name__} has no {' and no '.join(missing)}")
        if loss not in LOSSES and not loss.is_smooth:
            raise InvalidInput(
                f"the loss {loss.name!r} must be smooth: the solvers know no kink but the hinge's"
            )
        return loss
    for own in LOSSES:
        if isinstance(loss, str) and own.name == loss:
            return own
    names = ", ".join(repr(own.name) for own in LOSSES)
    raise InvalidInput(f"loss must be {names}, not {loss!r}")
