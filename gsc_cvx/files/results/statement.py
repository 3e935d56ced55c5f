"""A problem without its data: the settings in full, and a hash of each array."""

import hashlib
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, Literal

from msgspec.structs import asdict

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.files.results.hashes import digest
from gsc_cvx.files.results.settings import (
    SETTINGS,
    Cost,
    Mixture,
    StoredBox,
    StoredConstraints,
    StoredPenalty,
)
from gsc_cvx.problem import (
    Budgets,
    HardMarginProblem,
    MarginProblem,
    Problem,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.regression import shape_of

KINDS: dict[str, Any] = {
    "soft_margin": SoftMarginProblem,
    "hard_margin": HardMarginProblem,
    "stackelberg": StackelbergProblem,
    "sphere": SphereProblem,
}
_ROW_ARRAYS = ("X", "y", "z", "budget", "sample_weight", "L", "b")
_ALWAYS_STATED = {"lam", "gamma", "radius", "fit_intercept", "cost"}  # by a kind that takes them
_ALL = "all"  # the name of one hash for all the arrays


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
    hashes: dict[str, str | None]  # empty where they are sealed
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

    def arguments(self) -> set[str]:
        """The names of the arguments that a problem of this kind takes."""
        return _arguments(self.kind)

    def settings(self) -> dict[str, Any]:
        """The keyword arguments of the problem, other than arrays with a value per row."""
        return {
            setting.argument: setting.restore(getattr(self, name))
            for name, setting in SETTINGS.items()
            if getattr(self, name) is not None
        }

    def require_consistent(self) -> None:
        """Refuse settings that no problem of this kind has."""
        stated, takes = self.settings().keys(), self.arguments()
        fields = sum(getattr(self, name) is not None for name in SETTINGS)
        is_known_loss = self.loss in (None, *(loss.name for loss in LOSSES))
        is_complete = takes & _ALWAYS_STATED <= stated <= takes
        if not (is_complete and fields == len(stated) and is_known_loss):
            raise InvalidInput(f"its settings are not those of a {self.kind} problem")

    def require_same(self, other: "Statement") -> None:
        """Refuse another kind, size or setting. The data is for `differing_arrays` to compare."""
        ours, theirs = asdict(self), asdict(other)
        changed = [name for name in ours if name != "hashes" and _differ(ours[name], theirs[name])]
        if changed:
            names = (SETTINGS[name].argument if name in SETTINGS else name for name in changed)
            raise other_problem(list(dict.fromkeys(names)))


def state(problem: Problem) -> Statement:
    """The statement of a problem, without its hashes."""
    kind = _kind_of(problem)
    rows, features = problem.X.shape if isinstance(problem, MarginProblem) else shape_of(problem)
    takes = _arguments(kind)
    fields = {
        name: setting.store(problem) if setting.argument in takes else None
        for name, setting in SETTINGS.items()
    }
    return Statement(kind=kind, rows=int(rows), features=int(features), hashes={}, **fields)


def row_arrays(problem: Problem) -> dict[str, Any]:
    """The arguments of a problem that have a value for each row."""
    takes = _arguments(_kind_of(problem))
    arrays = {name: getattr(problem, name) for name in _ROW_ARRAYS if name in takes}
    if isinstance(arrays.get("budget"), Budgets):
        del arrays["budget"]
    return arrays


def hashes_of(problem: Problem) -> dict[str, str | None]:
    """The hashes to save. A regression's are not sealed, so one hash covers all its arrays.

    A hash of y alone would confirm a guess of the labels by someone who has none of the data.
    """
    hashes = _each_hash(problem)
    return hashes if isinstance(problem, MarginProblem) else {_ALL: _joint_hash(hashes)}


def differing_arrays(saved: Mapping[str, str | None], problem: Problem) -> list[str]:
    """The arrays whose hashes differ. A difference that rounding cannot cause is refused."""
    hashes = _each_hash(problem)
    if _ALL in saved and not isinstance(problem, MarginProblem):
        return [] if saved[_ALL] == _joint_hash(hashes) else [" or ".join(hashes)]
    differing = [name for name, found in hashes.items() if saved.get(name) != found]
    if isinstance(problem, MarginProblem) and {"y", "z"} & set(differing):
        raise other_problem(differing)
    return differing


def other_problem(differences: Sequence[str], more: str = "") -> InvalidCertificate:
    """The error for a problem that is not the one that a file states."""
    return InvalidCertificate(
        f"the result is for other data or settings: there is a difference in "
        f"{', '.join(differences)}{more}"
    )


def _kind_of(problem: Problem) -> Any:
    return next(name for name, cls in KINDS.items() if isinstance(problem, cls))


def _arguments(kind: str) -> set[str]:
    return set(signature(KINDS[kind]).parameters)


def _differ(ours: Any, theirs: Any) -> bool:
    return not ours.is_close(theirs) if isinstance(ours, Mixture) else bool(ours != theirs)


def _each_hash(problem: Problem) -> dict[str, str | None]:
    return {name: digest(array) for name, array in row_arrays(problem).items()}


def _joint_hash(hashes: Mapping[str, str | None]) -> str | None:
    if None in hashes.values():
        return None
    return hashlib.sha256("".join(map(str, hashes.values())).encode()).hexdigest()
