"""A problem without its data: the settings in full, and a hash of each array."""

import hashlib
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, Literal

from msgspec.structs import asdict

from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files.results.bins import StoredColumn, binning_of, stored_columns
from gsc_cvx.files.results.container import Count, Record
from gsc_cvx.files.results.hashes import as_numbers, digest
from gsc_cvx.files.results.settings import (
    SETTINGS,
    Cost,
    Mixture,
    StoredBox,
    StoredConstraints,
    StoredPenalty,
    StoredQuadratic,
)
from gsc_cvx.problem import (
    Budgets,
    HardMarginProblem,
    MarginProblem,
    Problem,
    ScorecardProblem,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.problem.regression import shape_of

KINDS: dict[str, Any] = {
    "soft_margin": SoftMarginProblem,
    "hard_margin": HardMarginProblem,
    "scorecard": ScorecardProblem,
    "stackelberg": StackelbergProblem,
    "sphere": SphereProblem,
}
_ROW_ARRAYS = ("X", "y", "z", "budget", "sample_weight", "L", "b")
_ALWAYS_STATED = {"lam", "gamma", "radius", "fit_intercept", "cost"}  # by a kind that takes them
_CLASSIFIERS = MarginProblem, ScorecardProblem
_ALL = "all"  # the name of one hash for all the arrays


class Statement(Record, frozen=True):
    """Which problem a result is about. A setting that its kind does not have is `None`."""

    kind: Literal["soft_margin", "hard_margin", "scorecard", "stackelberg", "sphere"]
    rows: Count
    features: Count  # the number of weights
    lam: float | None
    gamma: float | None
    radius: float | None
    budget: float | None  # also None where it differs by row
    fit_intercept: bool | None
    cost: Cost | None
    hashes: dict[str, str | None]  # empty where they are sealed
    loss: str | None = None  # None is the hinge of a soft margin
    penalty: StoredPenalty | None = None
    constraints: StoredConstraints | None = None
    box: StoredBox | None = None  # in place of `cost`
    budgets: Mixture | None = None  # in place of `budget`
    prices: Mixture | None = None  # in place of `gamma`
    ridge: float | None = None
    quadratic: StoredQuadratic | None = None  # in place of `cost`
    columns: list[StoredColumn] | None = None  # a scorecard's

    @property
    def is_margin(self) -> bool:
        """Whether the problem is to find a classifier."""
        return self.kind not in ("stackelberg", "sphere")

    @property
    def width(self) -> int:
        """The number of columns of X, which for a scorecard is not the number of weights."""
        return self.features if self.columns is None else len(self.columns)

    def arguments(self) -> set[str]:
        """The names of the arguments that a problem of this kind takes."""
        return _arguments(self.kind)

    def settings(self) -> dict[str, Any]:
        """The keyword arguments of the problem, other than arrays with a value per row."""
        settings = {
            SETTINGS[name].argument: SETTINGS[name].restore(field)
            for name, field in self._stated().items()
        }
        settings |= binning_of(self.columns) if self.columns else {}
        return {name: value for name, value in settings.items() if value is not None}

    def require_consistent(self) -> None:
        """Refuse settings that no problem of this kind has."""
        self.settings()  # each of which checks its own values
        names, takes = [SETTINGS[name].argument for name in self._stated()], self.arguments()
        weights = sum(column.bins().weight_count for column in self.columns or ())
        if not (
            takes & _ALWAYS_STATED <= set(names) <= takes
            and len(set(names)) == len(names)
            and self.loss in (None, *(loss.name for loss in LOSSES))
            and (self.columns is not None) == (self.kind == "scorecard")
            and (self.columns is None or weights == self.features > 0)
        ):
            raise InvalidInput(f"its settings are not those of a {self.kind} problem")

    def _stated(self) -> dict[str, Any]:
        return {name: field for name in SETTINGS if (field := getattr(self, name)) is not None}

    def require_same(self, other: "Statement") -> None:
        """Refuse another kind, size or setting. The data is for `differing_arrays` to compare."""
        ours, theirs = asdict(self), asdict(other)
        changed = [name for name in ours if name != "hashes" and _differ(ours[name], theirs[name])]
        if changed:
            words = {name: each.argument for name, each in SETTINGS.items()} | {"columns": "bins"}
            raise other_problem(list(dict.fromkeys(words.get(name, name) for name in changed)))


def state(problem: Any) -> Statement:
    """The statement of a problem, without its hashes."""
    kind = _kind_of(problem)
    takes = _arguments(kind)
    fields = {
        name: setting.store(problem) if setting.argument in takes else None
        for name, setting in SETTINGS.items()
    }
    if isinstance(problem, ScorecardProblem):
        fields["columns"] = stored_columns(problem)
        rows, features = len(problem.y), sum(bins.weight_count for bins in problem.column_bins)
    else:
        is_margin = isinstance(problem, MarginProblem)
        rows, features = problem.X.shape if is_margin else shape_of(problem)
    statement = Statement(kind=kind, rows=int(rows), features=int(features), hashes={}, **fields)
    if "cost" in takes and "cost" not in statement.settings():
        name = type(problem.cost).__name__
        raise InvalidInput(f"a result file holds no code, so it cannot hold the cost {name}")
    return statement


def row_arrays(problem: Problem) -> dict[str, Any]:
    """The arguments of a problem that have a value for each row."""
    takes = _arguments(_kind_of(problem))
    arrays = {name: getattr(problem, name) for name in _ROW_ARRAYS if name in takes}
    if isinstance(budget := arrays.get("budget"), Budgets):
        del arrays["budget"]
        arrays |= {"budget": budget.values} if budget.values.ndim == 2 else {}
    if isinstance(problem, ScorecardProblem):
        arrays["X"] = as_numbers(problem.X)
    return arrays


def hashes_of(problem: Problem) -> dict[str, str | None]:
    """The hashes to save. A regression's are not sealed, so one hash covers all its arrays.

    A hash of y alone would confirm a guess of the labels by someone who has none of the data.
    """
    hashes = _each_hash(problem)
    return hashes if isinstance(problem, _CLASSIFIERS) else {_ALL: _joint_hash(hashes)}


def differing_arrays(saved: Mapping[str, str | None], problem: Problem) -> list[str]:
    """The arrays whose hashes differ. A difference that rounding cannot cause is refused."""
    hashes = _each_hash(problem)
    if _ALL in saved and not isinstance(problem, _CLASSIFIERS):
        return [] if saved[_ALL] == _joint_hash(hashes) else [" or ".join(hashes)]
    differing = [name for name, found in hashes.items() if saved.get(name) != found]
    if isinstance(problem, _CLASSIFIERS) and {"y", "z"} & set(differing):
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
