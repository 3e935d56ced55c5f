"""A classifier beside what a reviewer would otherwise use, on rows that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.driver.solve import solve_quietly
from gsc_cvx.evaluation.classifier import GroupOutcome
from gsc_cvx.evaluation.entry import evaluate_in, sample_in
from gsc_cvx.evaluation.rates import Rates
from gsc_cvx.problem import MarginProblem, standard_form
from gsc_cvx.problem.margin import at_budget
from gsc_cvx.problem.validation import Array
from gsc_cvx.report.context import FEWEST_PEOPLE, largest_budget, own_rows
from gsc_cvx.report.outcomes import amount, changes, percent, weighting
from gsc_cvx.report.summary import Summary

Model = tuple[Array, float]
_MOST_LISTED = 50  # features or groups
_AUDITED, _PLAIN = "Audited model", "Plain model"
_USUAL_SECONDS = 5.0  # for the plain model's fit


@dataclass(frozen=True)
class Table:
    """Cells for the page. A row of one cell is a heading, and `ours` is the column to highlight."""

    id: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    ours: int | None = None


class Comparison:
    """Our model, last, after a rival and that rival with its threshold tuned on the fit's rows.

    The rival is the audited model, or else the best one for users who never move.
    """

    def __init__(self, problem: MarginProblem, summary: Summary, seconds: float) -> None:
        self._problem, self._words = problem, summary.description
        self._is_audit = bool(summary.audit)
        self.sample = summary.sample or own_rows(problem)
        self.models = dict(_rivals(problem, summary, seconds))
        ours = "Best model" if self._is_audit else "This model"
        self.models[ours] = summary.result.coef, summary.result.intercept
        self._evaluations = {
            name: evaluate_in(problem, model, rows=self.sample, groups=self.sample.crossed)
            for name, model in self.models.items()
        }
        self._ours = self._evaluations[ours]
        # The others are yardsticks, and nobody's models, so they get no details.
        self._detailed = [one for k, one in self._evaluations.items() if k in (_AUDITED, ours)]

    def lead(self) -> str:
        """The main figures in words."""
        names = ["the audited model", "the best model"] if self._is_audit else ["this model"]
        found = (
            f"{name} has {'a weighted' if one.weighted else 'an'} accuracy of "
            f"{one.after.accuracy:.1%} (balanced, {percent(one.after.balanced_accuracy)})"
            for name, one in zip(names, self._detailed, strict=True)
        )
        return (
            f"On {self.sample.in_words()}, once users respond, {', and '.join(found)}. Always "
            f"giving the commoner label has {self._ours.majority_accuracy:.1%} (balanced, 50%)."
        )

    def rates(self) -> Table:
        """The rates of each model, and of the commoner label."""
        evaluations, sample = self._evaluations.values(), self.sample
        approves = np.average(sample.y, weights=sample.sample_weight) > 0
        constant = Rates(self._ours.majority_accuracy, 0.5, 0.5, float(approves))
        titles = "Accuracy", "Balanced accuracy", "AUC", f"Get {self._words.class_name(1)}"

        def block(title: str, columns: list[Rates]) -> list[list[str]]:
            figures = zip(titles, *map(astuple, [*columns, constant]), strict=True)
            return [[title], *([name, *map(percent, shares)] for name, *shares in figures)]

        rows = [
            *block("Once users respond", [one.after for one in evaluations]),
            ["Move", *(percent(one.moved) for one in evaluations), percent(0)],
            *block("If nobody moved", [one.before for one in evaluations]),
        ]
        note = f"Rows are {weighting(self._ours.weighted)}."
        if _PLAIN in self.models:
            note += " The plain model has the same settings, but is fitted as if nobody moved."
        if len(self.models) > 1:
            note += " The tuned threshold is the most accurate on the rows and weights of the fit."
        header = ["", *self.models, "Commoner label"]
        return Table("rates", "", header, rows, note, len(self.models))

    def tables(self) -> list[Table]:
        """What people change, what it costs each group, and who moves."""
        return [table for table in (self._changes(), self._burdens(), self._movers()) if table.rows]

    def _header(self, *titles: str) -> list[str]:
        prefixes = ["Audited: ", "Best: "] if self._is_audit else [""]
        return [prefix + title for prefix in prefixes for title in titles]

    def _changes(self) -> Table:
        cells: dict[str, list[str]] = {}
        for place, evaluation in reversed([*enumerate(self._detailed)]):
            for name, share, mean in changes(evaluation, self._words):
                if share * evaluation.moved * evaluation.rows < FEWEST_PEOPLE:
                    continue
                row = cells.setdefault(name, ["0%", ""] * len(self._detailed))
                row[2 * place : 2 * place + 2] = f"{share:.0%}", amount(mean, "+")
        header = ["Feature", *self._header("Share of movers", "Mean change")]
        note = "A mean change is in the feature's own units, among those who change it."
        rows = [[name, *row] for name, row in cells.items()]
        return _shortened(Table("changes", "What people change", header, rows, note))

    def _burdens(self) -> Table:
        def row(name: str, outcomes: Sequence[GroupOutcome]) -> list[str]:
            cells = [name, f"{outcomes[0].rows:,}"]
            for one in outcomes:
                approved = percent(one.after.approval_rate)
                cells += approved, amount(one.burden), percent(one.unreachable)
            return cells

        positive, models = self._words.class_name(1), self._detailed
        rows = [row("All", models)]
        rows += [row(str(name), [one.groups[name] for one in models]) for name in self._ours.groups]
        header = ["Group", "Rows", *self._header("Get it", "Burden", "Out of reach")]
        note = (
            f"The burden is the mean budget that those who truly have {positive} need in order to "
            "get it. It leaves out those of them whom no budget gets there, who are out of reach."
        )
        return _shortened(Table("burdens", f"What it takes to get {positive}", header, rows, note))

    def _movers(self) -> Table:
        name, kinds = self._words.class_name, 2 * self.sample.y + self.sample.z
        *_, ours = self.models.values()
        groups = evaluate_in(self._problem, ours, rows=self.sample, groups=kinds).groups
        rows = [
            [
                f"True {name(kind)}, wants {name(kind - 2 * np.sign(kind))}",
                f"{group.rows:,}",
                *map(percent, (group.moved, group.before.accuracy, group.after.accuracy)),
            ]
            for kind, group in reversed([*groups.items()])
            if not isinstance(kind, str) and group.rows >= FEWEST_PEOPLE
        ]
        header = ["Users", "Rows", "Move", "Right if nobody moved", "Right after moving"]
        return Table("movers", "Who moves" + " under the best model" * self._is_audit, header, rows)


def _rivals(
    problem: MarginProblem, summary: Summary, seconds: float
) -> Iterator[tuple[str, Model]]:
    if audit := summary.audit:
        name, model = _AUDITED, (audit.coef, audit.intercept)
    elif largest_budget(problem) and summary.result.status.is_proven:
        control = Control(
            Settings(time_limit=min(max(summary.result.seconds, _USUAL_SECONDS), max(seconds, 1)))
        )
        plain = solve_quietly(at_budget(problem, standard_form(problem), 0.0), "auto", control)
        if plain.status is not Status.OPTIMAL:
            return
        name, model = _PLAIN, (plain.coef, plain.intercept)
    else:
        return
    yield name, model
    yield "Its threshold tuned", (model[0], sample_in(problem, model).best_intercept())


def _shortened(table: Table) -> Table:
    if (more := len(table.rows) - _MOST_LISTED) <= 0:
        return table
    note = f"{table.note} {more:,} more are not listed."
    return replace(table, rows=table.rows[:_MOST_LISTED], note=note)
