"""Whether a model beats its alternatives, when all get their cut-off by the same rule."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation import measures
from gsc_cvx.evaluation.cutoff import Cutoff, cutoff_for_share
from gsc_cvx.evaluation.measures import Difference, Measure
from gsc_cvx.evaluation.rates import mean
from gsc_cvx.evaluation.sample import Sample
from gsc_cvx.evaluation.samples import sample_of
from gsc_cvx.evaluation.setting import is_ours, setting_of
from gsc_cvx.evaluation.text import amount, percent, printable
from gsc_cvx.problem import NormCost
from gsc_cvx.problem.display import html_table

ERROR_COST, ACCURACY, BALANCED, AUC = "error cost", "accuracy", "balanced accuracy", "AUC"
_RARE = 1 / 3  # where one label is rarer than this, accuracy mostly counts the other


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Models on the same held-out users, who respond to each.

    Attributes:
        ours: The name of the model in question.
        measure: The measure that decides: `"error cost"`, `"accuracy"` or `"balanced accuracy"`.
        reason: Why it is that measure, in a sentence.
        cutoffs: Each model's cut-off on its own score, chosen on the training rows.
        values: For each model, its value of each measure, and of `"AUC"`.
        differences: For each other model and each measure, ours less that model's, with a paired
            95% interval.
        approval_rates: The share that each model approves.
        inexact: The models against which users may have better moves than were found.
        samples: Each model's held-out users, at its cut-off.
    """

    ours: str
    measure: str
    reason: str
    cutoffs: Mapping[str, float]
    values: Mapping[str, Mapping[str, float]]
    differences: Mapping[str, Mapping[str, Difference]]
    approval_rates: Mapping[str, float]
    inexact: tuple[str, ...]
    samples: Mapping[str, Sample] = field(default_factory=dict, repr=False)

    @property
    def best_alternative(self) -> str:
        """The name of the other model that does best on `measure`."""
        return max(self.differences, key=lambda name: self._side * self.values[name][self.measure])

    @property
    def outcome(self) -> str:
        """Ours against the best alternative: `"better"`, `"worse"`, or `"unclear"` for chance."""
        difference = self.differences[self.best_alternative][self.measure]
        if not (difference.low > 0 or difference.high < 0):
            return "unclear"
        return "better" if self._side * difference.value > 0 else "worse"

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        rival, measure = self.best_alternative, self.measure
        difference = self.differences[rival][measure]
        ours, theirs = (_shown(measure, self.values[name][measure]) for name in (self.ours, rival))
        relation = {"better": "beats", "worse": "loses to", "unclear": "cannot be told apart from"}
        chance = "could be chance" if self.outcome == "unclear" else "is unlikely to be chance"
        text = (
            f"{self.reason} On it, “{self.ours}” {relation[self.outcome]} the best alternative, "
            f"“{rival}”: {ours} against {theirs} once users respond. The difference, "
            f"{_shown_difference(measure, difference)}, {chance}."
        )
        if names := [f"“{name}”" for name in (self.ours, rival) if name in self.inexact]:
            text += f" Users may have better moves against {' and '.join(names)} than were found."
        return text

    def to_frame(self) -> Any:
        """A data frame with a row for each model.

        It has the cut-off, the approval rate, each measure, and the `difference` of ours from
        that model in the deciding measure, with its interval from `low` to `high`.
        """
        import pandas as pd

        records = {}
        for name, values in self.values.items():
            own = {"cutoff": self.cutoffs[name], "approval rate": self.approval_rates[name]}
            found = self.differences.get(name, {}).get(self.measure, Difference(*[math.nan] * 3))
            gap = {"difference": found.value, "low": found.low, "high": found.high}
            records[name] = own | dict(values) | gap
        return pd.DataFrame.from_dict(records, orient="index").rename_axis("model")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the figures, and neither the rows nor the models."""
        return vars(self) | {"samples": {}}

    def __str__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self._table()]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
        ]
        return "\n".join([*lines, printable(self.verdict)])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        return html_table(rows, header) + html_table([[self.verdict]])

    @property
    def _side(self) -> int:
        return -1 if self.measure == ERROR_COST else 1

    def _table(self) -> list[list[str]]:
        titles = [name[0].upper() + name[1:] for name in self.values[self.ours]]
        return [["Once users respond", "Approved", *titles]] + [
            [name, percent(self.approval_rates[name]), *map(_shown, values, values.values())]
            for name, values in self.values.items()
        ]


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    z: Any,
    *,
    train: tuple[Any, ...],
    budget: Any = None,
    cost: Any = None,
    cutoff: Cutoff | None = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Comparison:
    """Whether the first of several classifiers beats the others, once users respond to each.

    Every model gets its cut-off by the same rule on the training rows, and is then measured on
    the held-out rows, so that none wins by a better placed threshold.

    Args:
        models: Names, and classifiers of any kind that `evaluate` takes.
        X: The features of held-out users, before they move.
        y: Their true labels.
        z: The label that each wants, or one for all.
        train: The training rows, `(X, y)`, then their z if it differs by row, and then any weights.
        budget: The most that a user spends on moving: one number, or `Budgets`. If the first model
            is one of this package's estimators, its budget and cost serve for all.
        cost: What moving costs, in the units of X.
        cutoff: A `Cutoff` with the costs of the two errors, or the share to approve. Without one,
            each cut-off has the best accuracy, or balanced accuracy if a label is rarer than ⅓.
        sample_weight: The weights of the held-out rows.
        positive: The label that counts as approval. The default is z if everyone wants the same.
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InvalidInput("models must map names to at least two classifiers, ours first")
    if not isinstance(train, tuple | list) or len(train) not in (2, 3, 4):
        raise InvalidInput("train must be (X, y), (X, y, z) or (X, y, z, sample_weight)")
    if len(train) == 2 and np.ndim(z):
        raise InvalidInput("z differs by row, so train needs its own: (X, y, z)")
    if cutoff is not None and check.require_kind("cutoff", cutoff, Cutoff).score is not None:
        raise InvalidInput("each model has its own scale, so cutoff needs error_costs or approve")
    train_z = train[2] if len(train) > 2 else z
    train_weights = train[3] if len(train) > 3 else None
    first = next(iter(models.values()))
    if is_ours(first):
        setting = setting_of(first, X, cost, budget)
        if setting.model is not first:
            raise InvalidInput("give cost in the units of X, so that it serves every model")
        budget, cost = setting.budget, setting.cost or NormCost()
    users = {"budget": budget, "cost": cost, "positive": positive}
    samples = {
        str(name): (
            sample_of(model, train[0], train[1], train_z, sample_weight=train_weights, **users),
            sample_of(model, X, y, z, sample_weight=sample_weight, **users),
        )
        for name, model in models.items()
    }
    return compare_samples(samples, next(iter(samples)), cutoff)


def compare_samples(
    samples: Mapping[str, tuple[Sample, Sample]],
    ours: str,
    rule: Cutoff | None = None,
    balanced: bool = False,
) -> Comparison:
    """`compare` for each model's training and held-out users.

    Args:
        samples: For each model, the training users and the held-out ones.
        ours: The name of the model in question.
        rule: How each cut-off is chosen. A given score is for our model, and the others then
            approve the same share of the training users as it does.
        balanced: Whether the two classes were given equal weight in the fit.
    """
    training = samples[ours][0]
    measure, reason = _deciding_measure(training, rule, balanced)
    cutoffs = {name: _cutoff(pair[0], rule, measure, training) for name, pair in samples.items()}
    tested = {name: pair[1].at_cutoff(cutoffs[name]) for name, pair in samples.items()}
    found = {name: _measures(sample, rule) for name, sample in tested.items()}
    return Comparison(
        ours=ours,
        measure=measure,
        reason=reason,
        cutoffs=cutoffs,
        values={name: {k: each.value for k, each in own.items()} for name, own in found.items()},
        differences={
            name: {key: found[ours][key].less(each) for key, each in own.items()}
            for name, own in found.items()
            if name != ours
        },
        approval_rates={name: sample.approval_rate() for name, sample in tested.items()},
        inexact=tuple(name for name, sample in tested.items() if not sample.is_exact),
        samples=tested,
    )


def _deciding_measure(training: Sample, rule: Cutoff | None, balanced: bool) -> tuple[str, str]:
    if rule and rule.error_costs:
        false_approval, false_refusal = map(amount, rule.error_costs)
        return ERROR_COST, (
            "What matters here is the mean cost of errors per user, since a false approval costs "
            f"{false_approval} and a false refusal costs {false_refusal}."
        )
    share = mean(training.y > 0, training.weights)
    rarer, start = min(share, 1 - share), "What matters here is balanced accuracy"
    meaning = "the mean of the shares of each true label that are decided rightly"
    if balanced:
        return BALANCED, f"{start}, {meaning}, since the fit gave the two labels equal weight."
    if rarer < _RARE:
        return BALANCED, f"{start}, {meaning}, since only {rarer:.0%} have the rarer label."
    return ACCURACY, (
        "What matters here is accuracy, the share who are decided rightly, since both labels are "
        "common and no costs of errors were given."
    )


def _cutoff(sample: Sample, rule: Cutoff | None, measure: str, ours: Sample) -> float:
    if rule is None:
        share = mean(sample.y > 0, sample.weights)
        costs = np.where(sample.y > 0, 1 - share, share) if measure == BALANCED else 1.0
        return sample.best_cutoff(costs)
    if rule.score is None or sample is ours:
        return rule.choose(sample)
    return cutoff_for_share(sample, ours.at_cutoff(rule.score).approval_rate())


def _measures(sample: Sample, rule: Cutoff | None) -> dict[str, Measure]:
    found = {}
    if rule and rule.error_costs:
        found[ERROR_COST] = measures.error_cost(sample, rule.costs_of_errors(sample))
    found[ACCURACY], found[BALANCED] = measures.accuracy(sample), measures.balanced_accuracy(sample)
    return found | {AUC: measures.auc(sample)}


def _shown(measure: str, value: float) -> str:
    return amount(value) if measure == ERROR_COST else percent(value)


def _shown_difference(measure: str, difference: Difference) -> str:
    numbers = difference.value, difference.low, difference.high
    if measure == ERROR_COST:
        value, low, high = (amount(each, "+") for each in numbers)
    else:
        value, low, high = (f"{100 * each:+.1f}" for each in numbers)
        value += " points"
    return f"{value} with a 95% interval from {low} to {high}"
