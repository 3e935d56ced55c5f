"""A problem without its data: the settings in full, and a hash of each array."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from msgspec.structs import asdict

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.problem import (
    HardMarginProblem,
    NormCost,
    Problem,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
    geometry_of,
)
from gsc_cvx.problem.cost import by_position
from gsc_cvx.problem.regression import shape_of
from gsc_cvx.problem.validation import Array, Matrix

_BLOCK_ENTRIES = 2**16
KINDS: dict[str, Any] = {
    "soft_margin": SoftMarginProblem,
    "hard_margin": HardMarginProblem,
    "stackelberg": StackelbergProblem,
    "sphere": SphereProblem,
}
_SETTINGS = {  # required, and optional
    "soft_margin": ({"lam", "cost", "fit_intercept"}, {"budget"}),
    "hard_margin": ({"cost", "fit_intercept"}, {"budget"}),
    "stackelberg": ({"gamma", "cost", "fit_intercept"}, set()),
    "sphere": ({"radius"}, set()),
}


class Cost(Record, frozen=True):
    """A `NormCost`, with columns by position."""

    p: Literal["1", "2", "inf"]
    immutable: list[Count]
    scale: list[float] | None
    metric: list[list[float]] | None

    def norm_cost(self) -> NormCost:
        """The cost itself."""
        return NormCost(
            float(self.p), scale=self.scale, metric=self.metric, immutable=self.immutable
        )


class Statement(Record, frozen=True):
    """Which problem a result is about. A setting that its kind does not have is `None`."""

    kind: Literal["soft_margin", "hard_margin", "stackelberg", "sphere"]
    rows: Count
    features: Count
    lam: float | None
    gamma: float | None
    radius: float | None
    budget: float | None  # also None where it differs by row
    fit_intercept: bool | None
    cost: Cost | None
    hashes: dict[str, str | None]

    @property
    def is_margin(self) -> bool:
        """Whether the problem is to find a classifier."""
        return self.kind.endswith("margin")

    def settings(self) -> dict[str, Any]:
        """The keyword arguments of the problem, other than arrays with a value per row."""
        names = ("lam", "gamma", "radius", "budget", "fit_intercept")
        settings = {name: getattr(self, name) for name in names}
        settings["cost"] = self.cost and self.cost.norm_cost()
        return {name: value for name, value in settings.items() if value is not None}

    def require_consistent(self) -> None:
        """Refuse settings that no problem of this kind has."""
        required, optional = _SETTINGS[self.kind]
        if set(self.settings()) - optional != required:
            raise InvalidInput(f"its settings are not those of a {self.kind} problem")

    def differing_arrays(self, other: "Statement") -> list[str]:
        """The arrays whose hashes differ. A difference that rounding cannot cause is refused."""
        ours, theirs = asdict(self), asdict(other)
        settings = [name for name in ours if name != "hashes" and ours[name] != theirs[name]]
        arrays = [name for name, digest in other.hashes.items() if self.hashes.get(name) != digest]
        if settings or (self.is_margin and {"y", "z"} & set(arrays)):
            raise other_problem(list(dict.fromkeys(settings + arrays)))
        return arrays


def other_problem(differences: Sequence[str], more: str = "") -> InvalidCertificate:
    """The error for a problem that is not the one that a file states."""
    return InvalidCertificate(
        f"the result is for other data or settings: there is a difference in "
        f"{', '.join(differences)}{more}"
    )


def state(problem: Problem) -> Statement:
    """The statement of a problem."""
    kind: Any = next(name for name, cls in KINDS.items() if isinstance(problem, cls))
    names = ("L", "b") if kind == "sphere" else ("X", "y", "z", "budget", "sample_weight")
    arrays = {name: getattr(problem, name) for name in names if hasattr(problem, name)}
    budget = arrays.get("budget")
    if isinstance(problem, SphereProblem | StackelbergProblem):
        rows, features = shape_of(problem)
    else:
        rows, features = problem.X.shape
    return Statement(
        kind=kind,
        rows=int(rows),
        features=int(features),
        lam=getattr(problem, "lam", None),
        gamma=getattr(problem, "gamma", None),
        radius=getattr(problem, "radius", None),
        budget=None if budget is None or np.ptp(budget) else float(budget[0]),
        fit_intercept=getattr(problem, "fit_intercept", None),
        cost=None if isinstance(problem, SphereProblem) else _state_cost(problem, features),
        hashes={name: digest(array) for name, array in arrays.items()},
    )


def digest(array: Matrix) -> str | None:
    """A hash of the nonzero entries and their places, the same for dense and sparse storage.

    An operator or a distributed array has none; only the certificate ties a result to it.
    """
    if not (isinstance(array, np.ndarray) or sp.issparse(array)):
        return None
    matrix = array[:, None] if array.ndim == 1 else array
    rows, columns = matrix.shape
    per_row = matrix.nnz // rows if sp.issparse(matrix) else columns
    height = max(1, _BLOCK_ENTRIES // max(per_row, 1))
    places, values = hashlib.sha256(), hashlib.sha256()
    for first in range(0, rows, height):
        positions, entries = _nonzeros(matrix[first : first + height])
        places.update((positions + first * columns).astype("<i8", copy=False).data)
        values.update(entries.astype("<f8", copy=False).data)
    return hashlib.sha256(places.digest() + values.digest()).hexdigest()


def _nonzeros(block: Matrix) -> tuple[Array, Array]:
    if not sp.issparse(block):
        flat = block.ravel()
        positions = np.flatnonzero(flat != 0)
        return positions, flat[positions]
    entries = block.tocoo()
    positions = entries.row.astype(np.int64) * block.shape[1] + entries.col
    return positions[entries.data != 0], entries.data[entries.data != 0]


def _state_cost(problem: Any, features: int) -> Cost:
    geometry = geometry_of(problem)
    metric = by_position(problem.cost, features, problem.feature_names).metric
    scale = np.ones(features)
    if geometry.factor.ndim == 1:
        scale[geometry.movable] = geometry.factor
    p: Any = f"{geometry.p:g}"
    return Cost(
        p=p,
        immutable=geometry.immutable.tolist(),
        scale=None if (scale == 1).all() else scale.tolist(),
        metric=None if metric is None else metric.tolist(),
    )
