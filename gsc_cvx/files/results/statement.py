"""A problem without its data: the settings in full, and a hash of each array."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, Literal

import numpy as np
from msgspec.structs import asdict

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.files.results.hashes import digest
from gsc_cvx.files.results.settings import (
    Cost,
    Mixture,
    StoredBox,
    StoredConstraints,
    StoredPenalty,
)
from gsc_cvx.problem import (
    BoxCost,
    Budgets,
    HardMarginProblem,
    MarginProblem,
    NormCost,
    Problem,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.prices import Prices
from gsc_cvx.problem.regression import shape_of

KINDS: dict[str, Any] = {
    "soft_margin": SoftMarginProblem,
    "hard_margin": HardMarginProblem,
    "stackelberg": StackelbergProblem,
    "sphere": SphereProblem,
}
_ROW_ARRAYS = ("X", "y", "z", "budget", "sample_weight", "L", "b")
_SETTINGS = {  # the fields that are required, and those that are optional
    "soft_margin": ("lam fit_intercept", "cost box budget budgets constraints loss penalty"),
    "hard_margin": ("fit_intercept", "cost box budget budgets constraints"),
    "stackelberg": ("fit_intercept cost", "gamma prices ridge"),
    "sphere": ("radius", ""),
}
_ARGUMENTS = {"box": "cost", "budgets": "budget", "prices": "gamma"}  # where a field's name is not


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
    loss: str | None = None  # None is the hinge
    penalty: StoredPenalty | None = None
    constraints: StoredConstraints | None = None
    box: StoredBox | None = None  # in place of `cost`
    budgets: Mixture | None = None  # in place of `budget`
    prices: Mixture | None = None  # in place of `gamma`
    ridge: float | None = None

    @property
    def is_margin(self) -> bool:
        """Whether the problem is to find a classifier."""
        return self.kind.endswith("margin")

    def settings(self) -> dict[str, Any]:
        """The keyword arguments of the problem, other than arrays with a value per row."""
        settings = {}
        for name, value in self._given().items():
            if isinstance(value, Mixture):
                value = value.budgets() if name == "budgets" else value.prices()
            elif hasattr(value, "setting"):
                value = value.setting()
            settings[_ARGUMENTS.get(name, name)] = value
        return settings

    def require_consistent(self) -> None:
        """Refuse settings that no problem of this kind has."""
        required, optional = (set(names.split()) for names in _SETTINGS[self.kind])
        given, settings = self._given(), self.settings()
        if (
            given.keys() - optional != required
            or len(settings) < len(given)
            or self.loss not in (None, *(loss.name for loss in LOSSES))
            or ("cost" in settings) == (self.kind == "sphere")
            or ("gamma" in settings) != (self.kind == "stackelberg")
        ):
            raise InvalidInput(f"its settings are not those of a {self.kind} problem")

    def _given(self) -> dict[str, Any]:
        others = "kind", "rows", "features", "hashes"
        return {k: v for k, v in asdict(self).items() if k not in others and v is not None}

    def differing_arrays(self, other: "Statement") -> list[str]:
        """The arrays whose hashes differ. A difference that rounding cannot cause is refused."""
        ours, theirs = asdict(self), asdict(other)
        changed = [name for name in ours if name != "hashes" and _differ(ours[name], theirs[name])]
        settings = [_ARGUMENTS.get(name, name) for name in changed]
        arrays = [name for name, digest in other.hashes.items() if self.hashes.get(name) != digest]
        if settings or (self.is_margin and {"y", "z"} & set(arrays)):
            raise other_problem(list(dict.fromkeys(settings + arrays)))
        return arrays


def _differ(ours: Any, theirs: Any) -> bool:
    return not ours.is_close(theirs) if isinstance(ours, Mixture) else ours != theirs


def other_problem(differences: Sequence[str], more: str = "") -> InvalidCertificate:
    """The error for a problem that is not the one that a file states."""
    return InvalidCertificate(
        f"the result is for other data or settings: there is a difference in "
        f"{', '.join(differences)}{more}"
    )


def state(problem: Problem) -> Statement:
    """The statement of a problem."""
    kind: Any = next(name for name, cls in KINDS.items() if isinstance(problem, cls))
    given = {name: getattr(problem, name) for name in signature(KINDS[kind]).parameters}
    arrays = {name: given[name] for name in _ROW_ARRAYS if name in given}
    budget, cost, loss, gamma = map(given.get, ("budget", "cost", "loss", "gamma"))
    if isinstance(budget, Budgets):
        del arrays["budget"]
    is_margin = isinstance(problem, MarginProblem)
    rows, features = problem.X.shape if isinstance(problem, MarginProblem) else shape_of(problem)
    return Statement(
        kind=kind,
        rows=int(rows),
        features=int(features),
        lam=given.get("lam"),
        gamma=None if isinstance(gamma, Prices) else gamma,
        radius=given.get("radius"),
        budget=float(budget[0]) if isinstance(budget, np.ndarray) and not np.ptp(budget) else None,
        fit_intercept=given.get("fit_intercept"),
        cost=Cost.of(problem) if isinstance(cost, NormCost) else None,
        hashes={name: digest(array) for name, array in arrays.items()},
        loss=None if loss == "hinge" else loss,
        penalty=StoredPenalty.of(given["penalty"]) if "penalty" in given else None,
        constraints=StoredConstraints.of(problem) if is_margin else None,
        box=StoredBox.of(problem) if isinstance(cost, BoxCost) else None,
        budgets=Mixture.of(budget) if isinstance(budget, Budgets) else None,
        prices=Mixture.of(gamma) if isinstance(gamma, Prices) else None,
        ridge=given.get("ridge") or None,
    )
