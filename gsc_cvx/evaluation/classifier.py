"""What a reviewer asks of a classifier: how well it does, who moves and how, and who pays."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation import wording
from gsc_cvx.evaluation.groups import SMALLEST_GROUP, Partition, partitions
from gsc_cvx.evaluation.rates import Outcomes, Rates, mean
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.warnings import sample_warnings
from gsc_cvx.problem.labels import Classes


@dataclass(frozen=True)
class FeatureChange:
    """What those who move do to one column.

    Attributes:
        name: The column's name, or its index.
        changed: The share of movers who change it.
        mean_change: Their mean change, with its sign and in the column's units. It is NaN for a
            category that someone switches.
        claimed: The category that most of them switch to, if this is a column of categories.
    """

    name: str | int
    changed: float
    mean_change: float
    claimed: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupOutcome:
    """What becomes of some users. Shares and means are weighted, and NaN if they are of nobody.

    A user is deserving if their true label is the one that counts as approval. A group's figures
    about its deserving, or its undeserving, are NaN too if those are fewer than `smallest_group`.

    Attributes:
        rows: How many they are.
        before: The rates on their features as they stand.
        after: The rates once they have responded.
        moved: The share who move.
        gained: The share who are refused as they stand, and approved once they have moved.
        false_approval_rate: The share of the undeserving who end up approved.
        false_refusal_rate: The share of the deserving who end up refused.
        approval_ratio: A group's approval rate once users have responded, divided by the highest
            among the groups of the same column.
        burden: The mean of the least budget that gets a deserving user approved, which is 0 for
            one approved already: the social burden of Milli, Miller, Dragan and Hardt (2019). It
            is NaN unless the model is linear, or a sum of step functions such as a scorecard.
        unreachable: The share of the deserving whom no budget gets approved. They are left out
            of `burden`, and this is NaN where that is.
    """

    rows: int
    before: Rates
    after: Rates
    moved: float
    burden: float
    unreachable: float
    gained: float = math.nan
    false_approval_rate: float = math.nan
    false_refusal_rate: float = math.nan
    approval_ratio: float = math.nan


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(GroupOutcome):
    """The `GroupOutcome` of all users, and more. Under several budgets, figures are expectations.

    Attributes:
        majority_accuracy: The accuracy of giving everyone the commoner label.
        mean_cost: What those who move spend, in the budget's units.
        weighted: Whether the rows' weights differ.
        classes: The label that counts as refusal, and the one that counts as approval.
        groups: The outcome of each group.
        warnings: Signs that the model, or the model of its users, makes little sense.
        exact: Whether everyone's best move is known. If it is False, at least as many users get
            what they want as this evaluation says.
    """

    majority_accuracy: float
    mean_cost: float
    weighted: bool
    classes: Classes
    groups: Mapping[Any, GroupOutcome]
    warnings: tuple[str, ...]
    exact: bool = True
    _changes: tuple[Any, Array, Array] = field(repr=False)  # the fields of `features`
    _claims: Mapping[int, Any] | None = field(default=None, repr=False)

    @property
    def features(self) -> tuple[FeatureChange, ...]:
        """What those who move do to each column."""
        names, changed, amounts = self._changes
        claimed = map((self._claims or {}).get, range(len(names)))
        return tuple(map(FeatureChange, names, changed.tolist(), amounts.tolist(), claimed))

    def to_frame(self, table: str = "summary") -> Any:
        """The evaluation as a data frame.

        Args:
            table: `"summary"` for the rates, `"features"` or `"groups"`.
        """
        import pandas as pd

        if table == "summary":
            return pd.DataFrame([self.before, self.after], index=["before", "after"])
        if table == "features":
            features = pd.DataFrame(self.features).set_index("name")
            return features if self._claims else features.drop(columns="claimed")
        if table != "groups":
            raise InvalidInput(f"table must be summary, features or groups, not {table!r}")
        records = [asdict(outcome) for outcome in self.groups.values()]
        return pd.json_normalize(records, sep="_").set_axis(pd.Index(self.groups, name="group"))

    def __str__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        return wording.as_html(self)


def evaluate_sample(
    sample: Sample, groups: Any = None, smallest_group: int = SMALLEST_GROUP
) -> Evaluation:
    """Everything about a sample, and about each of the groups that `partitions` makes."""
    splits = partitions(groups, len(sample.y), smallest_group)
    moved, burdens = sample.moved, sample.burdens()
    mover_weights = sample.weights[moved.rows] * moved.chance
    share = mean(sample.y > 0, sample.weights)
    return Evaluation(
        **vars(_outcome(sample, sample.unmoved, sample.outcomes, burdens)),
        majority_accuracy=max(share, 1 - share),
        mean_cost=_spending(moved.cost, mover_weights),
        weighted=bool(np.ptp(sample.weights)),
        classes=(sample.users.classes[sample.positive < 0], sample.users.approval),
        groups={
            name: outcome
            for split in splits
            for name, outcome in _group_outcomes(sample, split, burdens, smallest_group).items()
        },
        warnings=sample_warnings(sample),
        exact=sample.is_exact,
        _changes=(
            sample.names or range(len(moved.changers)),
            moved.changers / (mover_weights.sum() or 1),
            moved.totals / np.where(moved.changers, moved.changers, 1),
        ),
        _claims=moved.claims,
    )


def _group_outcomes(
    sample: Sample, split: Partition, burdens: Array | None, smallest: int
) -> dict[Any, GroupOutcome]:
    group_of = np.empty(len(sample.y), dtype=np.intp)
    for number, rows in enumerate(split.values()):
        group_of[rows] = number
    numbers = group_of[sample.outcomes.rows]
    entries = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    found = {
        name: _outcome(sample, sample.unmoved.take(rows), sample.outcomes.take(after), burdens)
        for (name, rows), after in zip(split.items(), entries, strict=True)
    }
    highest = float(np.nanmax([group.after.approval_rate for group in found.values()])) or math.nan
    return {
        name: replace(
            group,
            approval_ratio=group.after.approval_rate / highest,
            **_withheld(sample.y[split[name]] == sample.positive, smallest),
        )
        for name, group in found.items()
    }


def _withheld(is_deserving: Array, smallest: int) -> dict[str, Any]:
    """NaN for a group's figures that would be about only a few of its members."""
    fields = ["false_approval_rate"] if (~is_deserving).sum() < smallest else []
    if is_deserving.sum() < smallest:
        fields += ["false_refusal_rate", "burden", "unreachable"]
    return dict.fromkeys(fields, math.nan)


def _outcome(
    sample: Sample, before: Outcomes, after: Outcomes, burdens: Array | None
) -> GroupOutcome:
    positive, burden, unreachable = sample.positive, math.nan, math.nan
    if burdens is not None:
        own, deserving = burdens[before.rows], before.weights * (before.y == positive)
        reachable = np.isfinite(own)
        burden = _spending(own[reachable], deserving[reachable])
        unreachable = mean(~reachable, deserving)
    is_gain = (after.labels == positive) & (sample.labels[after.rows] != positive)
    return GroupOutcome(
        rows=len(before.rows),
        before=before.rates(positive),
        after=after.rates(positive),
        moved=mean(sample.move_probability[before.rows], before.weights),
        gained=mean(is_gain, after.weights),
        false_approval_rate=after.error_rate(-positive),
        false_refusal_rate=after.error_rate(positive),
        burden=burden,
        unreachable=unreachable,
    )


def _spending(budgets: Array, weights: Array) -> float:
    """The mean, in which a move at an infinite rate is free."""
    return mean(np.where(budgets < 1 / check.LARGEST_ENTRY, 0, budgets), weights)
