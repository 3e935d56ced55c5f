"""The tables about a classifier and its users."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gsc_cvx.evaluation.calibration import calibration
from gsc_cvx.evaluation.classifier import GroupOutcome
from gsc_cvx.evaluation.comparison import ERROR_COST, Comparison
from gsc_cvx.evaluation.measures import Difference
from gsc_cvx.evaluation.proxies import find_proxies
from gsc_cvx.evaluation.text import amount, percent
from gsc_cvx.report.context import FEWEST_PEOPLE, Table
from gsc_cvx.report.outcomes import changes, weighting
from gsc_cvx.report.review import Review

_MOST_LISTED = 50  # features or groups
_MOST_PROXIES = 5


def capitalised(text: str) -> str:
    """The text as it starts a cell or a sentence."""
    return text[:1].upper() + text[1:]


def comparison_table(comparison: Comparison) -> Table:
    """Each model's deciding measure, and the difference of ours from it."""
    measure, rows = comparison.measure, []
    shown = amount if measure == ERROR_COST else percent
    for name, values in comparison.values.items():
        difference = comparison.differences.get(name, {}).get(measure)
        gap = "" if difference is None else _interval(difference, measure)
        approved = percent(comparison.approval_rates[name])
        rows.append([capitalised(name), shown(values[measure]), gap, approved])
    header = ["Once users respond", capitalised(measure), "Difference", "Approved"]
    better = "negative" if measure == ERROR_COST else "positive"
    note = (
        f"The difference is {comparison.ours} less the other, so a {better} one favours "
        f"{comparison.ours}. In brackets is its 95% interval, which pairs the two decisions on "
        "each user. Every model gets its cut-off by the same rule, on the rows of the fit. A plain "
        "model is fitted in the same way as this one, but as if nobody moved."
    )
    return Table("comparison", header, rows, note, ours=0)


def ranking_table(review: Review) -> Table:
    """Each model's AUC and accuracies once users respond, with the paired difference in AUC."""
    comparison, rows = review.comparison, []
    differences = comparison.differences if comparison else {}
    for name, sample in review.samples.items():
        after = sample.after()
        auc = comparison.values[name]["AUC"] if comparison else after.auc
        gap = _interval(differences[name]["AUC"], "AUC") if name in differences else ""
        figures = map(percent, (after.accuracy, after.balanced_accuracy))
        rows.append([capitalised(name), percent(auc), gap, *figures])
    ours = review.evaluations[review.ours]
    header = ["Once users respond", "AUC", "Difference in AUC", "Accuracy", "Balanced accuracy"]
    note = (
        "The AUC is the chance that a deserving user outscores an undeserving one. Balanced "
        "accuracy is the mean of the accuracies for those two kinds. Giving everyone the same "
        f"decision has an accuracy of {ours.majority_accuracy:.1%} at best, and 50% in the other "
        f"two. Rows are {weighting(ours.weighted)}."
    )
    return Table("rates", header, rows, note, ours=0)


def exposure_table(review: Review) -> Table:
    """How many each model approves before and after users move."""
    rows, samples = [], review.samples | {review.ours: review.deployed} | review.in_use
    for name, sample in samples.items():
        before, after = sample.before(), sample.after()
        moved = np.average(sample.move_probability, weights=sample.weights)
        bound = "" if sample.is_exact else "at least "
        shares = (f"{bound}{percent(share)}" for share in (after.approval_rate, float(moved)))
        rows.append([capitalised(name), percent(before.approval_rate), *shares])
    header = ["Model", "Approved if nobody moved", "Approved once they respond", "Users who move"]
    note = f"From here on, {review.ours} has the cut-off with which it is deployed."
    if review.in_use:
        note += " A model that is in use keeps the cut-off that it has today."
    return Table("exposure", header, rows, note, ours=0)


def change_tables(review: Review) -> Iterator[Table]:
    """What movers change under our model, and under any that is in use."""
    for name, evaluation in review.evaluations.items():
        words = review.summary.description if review.contenders[name].reads_own_features else None
        movers = evaluation.moved * evaluation.rows
        rows = [
            [feature, f"{share:.0%}", change]
            for feature, share, change in changes(evaluation, words)
            if share * movers >= FEWEST_PEOPLE
        ]
        note = (
            "Only the changes that a mover needs are counted, in the column's own units. One that "
            f"fewer than {FEWEST_PEOPLE} people make is not shown."
        )
        header = [f"Changed under {name}", "Share of movers", "Usual change"]
        if rows:
            yield _shortened(Table(_id("changes", name, review), header, rows, note))


def group_tables(review: Review) -> Iterator[Table]:
    """The outcome for everyone and for each group, under our model and any that is in use."""
    for name, evaluation in review.evaluations.items():
        has_burden = not np.isnan(evaluation.unreachable)
        groups = [("Everyone", evaluation), *evaluation.groups.items()]
        rows = [[str(group), *_group_cells(outcome, has_burden)] for group, outcome in groups]
        header = [f"Under {name}", "Rows", "Approved", "Approval ratio"]
        header += ["False approvals", "False refusals", *(["Burden"] if has_burden else [])]
        note = (
            "The approval ratio divides a group's approvals by those of the most approved group. "
            "False approvals are a share of the undeserving, and false refusals of the deserving. "
            f"Groups of fewer than {FEWEST_PEOPLE} are pooled, and a share of fewer is n/a."
        )
        if has_burden:
            note += (
                " The burden is the mean budget that the deserving need in order to be approved."
            )
        table = Table(
            _id("groups", name, review), header, rows, note if name == review.ours else ""
        )
        yield _shortened(table)


def proxy_sentences(review: Review) -> list[str]:
    """One for each feature that the model uses and that tells a group apart."""
    summary, rows = review.summary, review.judged
    if rows.groups is None:
        return []
    proxies = find_proxies(rows.X, rows.groups, tuple(summary.description.names))
    return [
        f"{proxy.feature} stands in for the group {proxy.group}: alone, it tells a member from "
        f"anyone else with an AUC of {proxy.auc:.0%}. The model uses it."
        for proxy in proxies
        if proxy.feature in summary.model.used
    ][:_MOST_PROXIES]


def calibration_table(review: Review) -> Table | None:
    """The model's probabilities beside what came true, if its scores are log-odds."""
    summary = review.summary
    if not summary.has_probabilities or len(review.judged.y) < 2 * FEWEST_PEOPLE:
        return None
    bins = calibration(review.deployed, -summary.log_odds_shift)
    rows = [[percent(one.predicted), percent(one.observed), f"{one.rows:,}"] for one in bins]
    note = (
        "Users are in bins by the probability, once they have responded, that they deserve "
        "approval. Where the two shares are close, the probabilities can be taken at their word."
    )
    if summary.log_odds_shift:
        note += " They are corrected for the equal weight that the fit gave the two classes."
    return Table("calibration", ["Predicted to deserve it", "Did deserve it", "Rows"], rows, note)


def _group_cells(outcome: GroupOutcome, has_burden: bool) -> Sequence[str]:
    ratio = "" if np.isnan(outcome.approval_ratio) else f"{outcome.approval_ratio:.2f}"
    errors = map(percent, (outcome.false_approval_rate, outcome.false_refusal_rate))
    cells = [f"{outcome.rows:,}", percent(outcome.after.approval_rate), ratio, *errors]
    burden = "n/a" if np.isnan(outcome.burden) else amount(outcome.burden)
    stuck = f"; no budget helps {outcome.unreachable:.0%}" if outcome.unreachable > 0 else ""
    return [*cells, burden + stuck] if has_burden else cells


def _interval(difference: Difference, measure: str) -> str:
    value, low, high = (
        amount(each, "+") if measure == ERROR_COST else f"{100 * each:+.1f}"
        for each in (difference.value, difference.low, difference.high)
    )
    return f"{value} ({low} to {high})"


def _id(kind: str, name: str, review: Review) -> str:
    return kind if name == review.ours else f"{kind}-{name.replace(' ', '-')}"


def _shortened(table: Table) -> Table:
    if (more := len(table.rows) - _MOST_LISTED) <= 0:
        return table
    note = f"{table.note} {more:,} more are not listed."
    return replace(table, rows=table.rows[:_MOST_LISTED], note=note)
