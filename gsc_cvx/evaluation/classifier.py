"""What a reviewer asks of a classifier: how well it does, who moves and how, and who pays."""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field
from typing import Any

import numpy as np

from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.rates import Rates, mean
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.warnings import approval_name, scene_warnings
from gsc_cvx.problem import validation as check
from gsc_cvx.problem.display import html_table
from gsc_cvx.problem.labels import SIGNS, Classes
from gsc_cvx.problem.validation import Array
from gsc_cvx.responses.moves import moves_of

_MOST_SHOWN = 5  # features, in print


@dataclass(frozen=True)
class FeatureChange:
    """What those who move do to one column.

    Attributes:
        name: The column's name, or its index.
        changed: The share of movers who change it.
        mean_change: Their mean change, with its sign and in the column's units.
    """

    name: str | int
    changed: float
    mean_change: float


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupOutcome:
    """What becomes of some users. Shares and means are weighted, and NaN if they are of nobody.

    Attributes:
        rows: How many they are.
        before: The rates on their features as they stand.
        after: The rates once they have responded.
        moved: The share who move.
        burden: The mean of the least budget that gets a truly positive user approved, which is 0
            for one approved already: the social burden of Milli, Miller, Dragan and Hardt (2019).
        unreachable: The share of the truly positive whom no budget gets approved. They are left
            out of `burden`.
    """

    rows: int
    before: Rates
    after: Rates
    moved: float
    burden: float
    unreachable: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(GroupOutcome):
    """The `GroupOutcome` of all users, and more. Under several budgets, figures are expectations.

    Attributes:
        majority_accuracy: The accuracy of giving everyone the commoner label.
        mean_cost: What those who move spend, in the budget's units.
        weighted: Whether the rows' weights differ.
        classes: The negative label and the positive one, which counts as approval.
        groups: The outcome of each group.
        warnings: Signs that the model, or the model of its users, makes little sense.
    """

    majority_accuracy: float
    mean_cost: float
    weighted: bool
    classes: Classes
    groups: Mapping[Any, GroupOutcome]
    warnings: tuple[str, ...]
    _changes: tuple[Any, Array, Array] = field(repr=False)  # the fields of `features`

    @property
    def features(self) -> tuple[FeatureChange, ...]:
        """What those who move do to each column."""
        names, changed, amounts = self._changes
        return tuple(map(FeatureChange, names, changed.tolist(), amounts.tolist()))

    def to_frame(self, table: str = "summary") -> Any:
        """A data frame of the rates (`"summary"`), of `"features"` or of `"groups"`."""
        import pandas as pd

        if table == "summary":
            return pd.DataFrame([self.before, self.after], index=["before", "after"])
        if table == "features":
            return pd.DataFrame(self.features).set_index("name")
        if table != "groups":
            raise InvalidInput(f"table must be summary, features or groups, not {table!r}")
        records = [asdict(outcome) for outcome in self.groups.values()]
        return pd.json_normalize(records, sep="_").set_axis(pd.Index(self.groups, name="group"))

    def __str__(self) -> str:
        table = [f"{row[0]:<28}{row[1]:>8}{row[2]:>8}" for row in self._rates_table()]
        return "\n".join([*table, *self._sentences()])

    def _repr_html_(self) -> str:
        header, *rows = self._rates_table()
        return html_table(rows, header) + html_table([each] for each in self._sentences())

    def _rates_table(self) -> list[tuple[str, str, str]]:
        titles = "Accuracy", "Balanced accuracy", "AUC", f"Labelled {approval_name(self.classes)}"
        figures = zip(titles, astuple(self.before), astuple(self.after), strict=True)
        rows = [(title, _percent(before), _percent(after)) for title, before, after in figures]
        kind = "weighted" if self.weighted else "unweighted"
        return [(f"{self.rows:,} rows, {kind}", "Before", "After"), *rows]

    def _sentences(self) -> list[str]:
        share = self.majority_accuracy
        lines = [
            f"Always giving the commoner label has an accuracy of {share:.1%}.",
            *self._moves(),
        ]
        lines += [f"Group {name}: {self._describe(group)}" for name, group in self.groups.items()]
        return lines + [f"Warning: {each}" for each in self.warnings]

    def _moves(self) -> list[str]:
        if not self.moved:
            return ["Nobody moves."]
        movers = f"{self.moved:.1%} of users move, and spend {self.mean_cost:.3g} on average."
        changed = [each for each in self.features if each.changed]
        changed.sort(key=lambda each: (-each.changed, -abs(each.mean_change)))
        shown = ", ".join(
            f"{each.name} by {each.mean_change:+.3g} ({each.changed:.0%} of them)"
            for each in changed[:_MOST_SHOWN]
        )
        more = f" and {len(changed) - _MOST_SHOWN} more" if len(changed) > _MOST_SHOWN else ""
        return [movers, f"They change {shown}{more}."] if changed else [movers]

    def _describe(self, group: GroupOutcome) -> str:
        approved, name = _percent(group.after.approval_rate), approval_name(self.classes)
        text = f"{group.rows:,} rows, {approved} labelled {name} after moving."
        if not np.isnan(group.burden):
            text += f" Those who deserve that must spend {group.burden:.3g} on average."
        if group.unreachable > 0:
            text += f" No budget is enough for {group.unreachable:.1%} of those who deserve it."
        return text


def evaluate_sample(sample: Sample, groups: Any) -> Evaluation:
    """Everything about a sample, and about each group in it."""
    scene, weights = sample.scene, sample.weights
    deserving = np.flatnonzero((sample.y > 0) & (sample.labels < 0))
    burdens = np.zeros(scene.users)
    burdens[deserving] = moves_of(scene, 1.0).least_budgets(deserving)

    def outcome(rows: Any) -> GroupOutcome:
        positive, reachable = weights[rows] * (sample.y[rows] > 0), np.isfinite(burdens[rows])
        return GroupOutcome(
            rows=len(positive),
            before=sample.before(rows),
            after=sample.after(rows),
            moved=mean(sample.move_probability[rows], weights[rows]),
            burden=_spending(burdens[rows][reachable], positive[reachable]),
            unreachable=mean(~reachable, positive),
        )

    positive, (_, changers, totals) = mean(sample.y > 0, weights), sample.changes
    return Evaluation(
        **vars(outcome(slice(None))),
        majority_accuracy=max(positive, 1 - positive),
        mean_cost=_spending(sample.spent, sample.mover_weights),
        weighted=bool(np.ptp(weights)),
        classes=scene.classes or SIGNS,
        groups={name: outcome(rows) for name, rows in _split(groups, scene.users).items()},
        warnings=scene_warnings(scene, sample.y, sample.z),
        _changes=(
            scene.names or range(scene.columns),
            changers / (sample.mover_weights.sum() or 1),
            totals / np.where(changers, changers, 1),
        ),
    )


def _spending(budgets: Array, weights: Array) -> float:
    """The mean, in which a move at an infinite rate is free."""
    return mean(np.where(budgets < 1 / check.LARGEST_ENTRY, 0, budgets), weights)


def _split(groups: Any, users: int) -> dict[Any, Array]:
    """The rows of each group. Those whose group is missing form one too."""
    if groups is None:
        return {}
    import pandas as pd

    check.require_unmasked("groups", groups)
    values = np.asarray(groups, dtype=object)
    if values.shape not in ((users,), (users, 1)):
        raise InvalidInput(f"groups must have one label per row of X, {users}, not {values.shape}")
    codes, names = pd.factorize(values.ravel(), sort=True, use_na_sentinel=False)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(names.tolist(), members, strict=True))


def _percent(share: float) -> str:
    return "none" if np.isnan(share) else f"{share:.1%}"
