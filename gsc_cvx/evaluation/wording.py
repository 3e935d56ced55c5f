"""A classifier's evaluation as a table and sentences, for a terminal or a notebook."""

import math
from dataclasses import astuple
from typing import Any

from gsc_cvx.evaluation.text import amount, label_name, percent, printable
from gsc_cvx.problem.display import html_table

_MOST_SHOWN = 5  # features


def as_text(evaluation: Any) -> str:
    """An `Evaluation` for a terminal."""
    rows = _rates_table(evaluation)
    width = max(28, *(len(row[0]) for row in rows))
    table = [f"{title:<{width}}{before:>8}{after:>8}" for title, before, after in rows]
    return "\n".join(map(printable, [*table, *_sentences(evaluation)]))


def as_html(evaluation: Any) -> str:
    """An `Evaluation` for a notebook."""
    header, *rows = _rates_table(evaluation)
    return html_table(rows, header) + html_table([each] for each in _sentences(evaluation))


def _rates_table(evaluation: Any) -> list[tuple[str, str, str]]:
    titles = "Accuracy", "Balanced accuracy", "AUC", f"Labelled {_approval(evaluation)}"
    figures = zip(titles, astuple(evaluation.before), astuple(evaluation.after), strict=True)
    rows = [(title, percent(before), percent(after)) for title, before, after in figures]
    kind = "weighted" if evaluation.weighted else "unweighted"
    return [(f"{evaluation.rows:,} rows, {kind}", "Before", "After"), *rows]


def _approval(evaluation: Any) -> str:
    return label_name(evaluation.classes[1], evaluation.classes)


def _sentences(evaluation: Any) -> list[str]:
    share, approval = evaluation.majority_accuracy, _approval(evaluation)
    lines = [f"Always giving the commoner label has an accuracy of {share:.1%}."]
    lines += _moves(evaluation)
    if not evaluation.exact:
        lines.append("These are the moves that a search found for this model. Others may exist.")
    lines += [f"Group {name}: {_group(each, approval)}" for name, each in evaluation.groups.items()]
    return lines + [f"Warning: {each}" for each in evaluation.warnings]


def _moves(evaluation: Any) -> list[str]:
    if not evaluation.moved:
        return ["Nobody moves." if evaluation.exact else "No move was found that changes a label."]
    share = f"{'' if evaluation.exact else 'At least '}{evaluation.moved:.1%}"
    movers = f"{share} of users move, and spend {amount(evaluation.mean_cost)} on average."
    changed = [each for each in evaluation.features if each.changed]
    changed.sort(key=lambda each: (-each.changed, -abs(each.mean_change)))
    shown = ", ".join(map(_change, changed[:_MOST_SHOWN]))
    more = f" and {len(changed) - _MOST_SHOWN} more" if len(changed) > _MOST_SHOWN else ""
    return [movers, f"They change {shown}{more}."] if changed else [movers]


def _change(change: Any) -> str:
    name = change.name if isinstance(change.name, str) else f"column {change.name}"
    if not math.isnan(change.mean_change):
        how = f"by {amount(change.mean_change, '+')}"
    elif isinstance(change.claimed, str | int) or _is_number(change.claimed):
        how = f"to {change.claimed!r}"
    else:
        how = "to an empty cell"
    return f"{name} {how} ({change.changed:.0%} of them)"


def _is_number(value: Any) -> bool:
    return isinstance(value, float) and not math.isnan(value)


def _group(group: Any, approval: str) -> str:
    text = f"{group.rows:,} rows, {percent(group.after.approval_rate)} labelled {approval}"
    text += " after moving"
    if group.approval_ratio < 1:
        text += f", which is {group.approval_ratio:.2f} times the highest group's share"
    text += "."
    if not math.isnan(group.burden):
        text += f" Those who deserve that label must spend {amount(group.burden)} on average."
    if group.unreachable > 0:
        text += f" No budget is enough for {group.unreachable:.1%} of those who deserve it."
    return text
